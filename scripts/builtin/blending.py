"""Makes the model's rows from the views of its entries and from the teachers' sentences.

Words and texts compete for the few dimensions. Texts need what the sentence encoders make of ordinary words,
while names need what usage says of them: which country, which state. So there are two blends, turned to agree
as far as they can, and each entry takes its own. Where they differ, the same dimensions serve two purposes.

The constants were chosen on STS dev and on the tuning halves of benchmarks/builtin.py.
"""

import numpy as np
import snowballstemmer
from scipy import sparse

from corpus import tokenize
from evidence import Views, translated
from firth.numerics.arrays import Array, Floats, unit
from firth.numerics.pca import best_rotation, whitening
from firth.tokenization.phrases import Phrases
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.distillation.fitting import Examples, bags_of, examples_of, fit_rows
from firth_trainer.distillation.refining import fit_texts
from terms import novelty

DIM, TEACHERS_DIM = 208, 384
COMMON = 60_000  # Principal axes are those of this many entries, the most frequent.
USAGE_SHARE = 0.6  # of the two views
TEXT_SHARE = 0.52  # of an ordinary word's blend
STEM_WEIGHT = 0.4  # In texts, a word moves this far toward the others with its stem.
# A direction is divided by its variance to this power: among words, the teachers' sentences, and our texts.
WORD_WHITENING, TEACHER_WHITENING, TEXT_WHITENING = 0.27, 0.1, 0.28
LITERAL_NOVELTY = 0.25, 0.5  # Between these, a term goes from being the sum of its words to being a name.


def blended(
    vocabulary: Vocabulary,
    views: Views,
    ordinary: Array,
    sentences: list[str],
    taught: Floats,
    targets: Floats,
) -> tuple[Floats, Floats]:
    """The rows, and the gains that texts get. The teachers gave `taught` for the first entries, alone."""
    entries, tokens = vocabulary.words, list(map(tokenize, sentences))
    targets = targets - targets.mean(axis=0)
    axes = _whitener(targets, 0, TEACHERS_DIM)
    targets = targets @ axes
    # The sentence encoders judge rarer entries by their letters, so those are predicted from the views.
    asked = np.arange(len(entries)) < len(taught)
    alone = np.pad(unit((taught - taught.mean(axis=0)) @ axes), ((0, len(entries) - len(taught)), (0, 0)))
    alone[~asked] = translated(np.hstack(views), alone, asked)[~asked]
    examples = examples_of(vocabulary, alone, tokens, targets)
    full, literal = _text_rows(vocabulary, views, examples)

    texts = unit(full @ _whitener(unit(examples.bags[::3] @ full), TEACHER_WHITENING))
    both = np.hstack([views.usage * USAGE_SHARE**0.5, views.teacher * (1 - USAGE_SHARE) ** 0.5])
    for_words = _reduced(np.hstack([both * (1 - TEXT_SHARE) ** 0.5, texts * TEXT_SHARE**0.5]))
    for_names = _reduced(both)
    for_names = for_names @ best_rotation(for_names[:COMMON].T @ for_words[:COMMON])
    directions = unit(for_names + np.maximum(ordinary, literal)[:, None] * (for_words - for_names))

    phrases = Phrases([tuple(entry.split("_")) for entry in entries if "_" in entry])
    targets = targets @ _whitener(targets, TEACHER_WHITENING)
    examples = examples_of(vocabulary, alone, list(map(phrases.join, tokens)), targets)
    return fit_texts(directions, full, examples, TEXT_WHITENING)


def _text_rows(vocabulary: Vocabulary, views: Views, examples: Examples) -> tuple[Floats, Floats]:
    """Each entry's row in the teachers' space, and how far each term is the sum of its words."""
    entries, rows = vocabulary.words, fit_rows([examples.alone, views.usage], examples)
    stems = np.unique(snowballstemmer.stemmer("english").stemWords(entries), return_inverse=True)[1]
    members = sparse.csr_array((np.sqrt(vocabulary.counts, dtype="f"), (stems, range(len(entries)))))
    lengths, rows = np.linalg.norm(rows, axis=1, keepdims=True), unit(rows)
    rows = unit(rows + STEM_WEIGHT * unit(members @ rows)[stems]) * lengths

    terms, literal = np.flatnonzero(["_" in entry for entry in entries]), np.zeros(len(entries), "f")
    parts = bags_of([entries[term].split("_") for term in terms], entries, len(entries))
    sums, novelties = parts @ rows, novelty(views.teacher * examples.weights, terms, parts)
    literal[terms] = np.interp(novelties, LITERAL_NOVELTY, (1, 0))
    rows[terms] = unit(unit(rows[terms]) + literal[terms, None] * unit(sums))
    rows[terms] *= np.linalg.norm(sums, axis=1, keepdims=True)  # In a text, it replaces its words.
    return rows, literal


def _reduced(rows: Floats) -> Floats:
    return unit(rows @ _whitener(rows[:COMMON], WORD_WHITENING, DIM))


def _whitener(sample: Floats, power: float, dim: int = 0) -> Floats:
    axes, gains = whitening(sample.T @ sample, power, floor=0.1, dim=dim)
    return (axes * gains).astype(np.float32)
