"""Fits `firth.text.typos.WEIGHTS` on the built-in model, and scores them on the other half of each list."""

import itertools
import lzma
import re

import numpy as np
from sklearn.linear_model import LogisticRegression

import firth
from firth.oov.dictionary import is_another_word
from firth.text import typos as corrector
from inputs import CORPUS
from oov_data import MISSPELLINGS_FOR_A_WORD, scored, typos, wikipedia

model = firth.open()
index = model.space.part(corrector.TypoIndex)
with lzma.open(CORPUS[-1], "rt") as lines:
    tokens = re.findall(r"\b[a-z]{3,}\b", "".join(itertools.islice(lines, 8000)).lower())
lists = {
    "real misspellings": [pair for pair in wikipedia() if pair[1] in model],
    "typing errors": list(typos([word for word in tokens[::150] if len(word) > 3 and word in model])),
    "unknown words, to be left alone": [(word, word) for word in sorted(set(tokens))],
}
lists = {name: [pair for pair in pairs if pair[0] not in model] for name, pairs in lists.items()}

typed, meant = zip(*(pair for pairs in lists.values() for pair in pairs if not scored(pair[1])), strict=True)
found = {
    (place, row): evidence
    for place, row, evidence in index.candidates(typed)
    if not is_another_word(model.space, typed[place], row)
}
right = [model.space.words[row] == meant[place] for place, row in found]
is_error = np.array(typed) != meant
weights = np.where(is_error, MISSPELLINGS_FOR_A_WORD * (~is_error).sum() / is_error.sum(), 1)
fitted = LogisticRegression(C=100, fit_intercept=False, max_iter=1000)
fitted.fit(list(found.values()), right, weights[[place for place, _ in found]])
corrector.WEIGHTS = tuple(fitted.coef_[0].round(1).tolist())
print("WEIGHTS =", corrector.WEIGHTS)
for name, pairs in lists.items():
    typed, meant = zip(*(pair for pair in pairs if scored(pair[1])), strict=True)
    read = [
        model.space.words[r] if r >= 0 else t for t, (r, _) in zip(typed, index.correct(typed), strict=True)
    ]
    print(f"{name}: {np.mean(np.array(read) == meant):.1%} right of {len(typed):,}")
