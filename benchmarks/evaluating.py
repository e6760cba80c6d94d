"""`evaluate` beside gensim on the same vectors: the same scores, and the time for the Google analogies."""

from gensim.models import KeyedVectors

import firth
from firth.evaluation import evaluate
from harness import DATA, record, seconds
from inputs import large_model

model = firth.open(large_model())
peer = KeyedVectors(model.dim)
peer.add_vectors(list(model), model.space.vectors[:])
rows, ratios = [], {}
for name in ("google-analogies", "wordsim-353", "simlex-999", "men-3000", "rare-words-2034"):
    path = DATA / "eval" / f"{name}.txt"
    ours, (score,) = seconds(evaluate, model, path)
    if score.kind == "analogies":
        theirs, (expected, _) = seconds(peer.evaluate_word_analogies, str(path), restrict_vocab=len(model))
        ratios["Score the Google analogies"] = (theirs / ours, 10)
    else:
        theirs, (_, rho, _) = seconds(peer.evaluate_word_pairs, str(path), restrict_vocab=len(model))
        expected = rho.statistic
    rows.append(
        {
            "test": name,
            "coverage": f"{score.coverage:.1%}",
            "firth": f"{score.spearman or score.accuracy:.4f} in {ours:.2f} s",
            "gensim": f"{expected:.4f} in {theirs:.2f} s",
            "times as fast": f"{theirs / ours:.1f}",
        }
    )
method = (
    f"{len(model):,} × {model.dim}, in process, over the whole vocabulary. firth's time for the analogies "
    "covers 3CosAdd and 3CosMul, gensim's 3CosAdd alone; the goal there is 10 times."
)
record("evaluating", "Scoring a model", method, rows, ratios)
