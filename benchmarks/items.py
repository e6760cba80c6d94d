"""Next-item prediction on a shop's baskets, beside co-occurrence and popularity."""

import firth_trainer
from firth.evaluation.sessions import score_sessions
from harness import DATA, WORK, record, seconds

SESSIONS = DATA / "tasks" / "sessions"

WORK.mkdir(exist_ok=True)
rows = []
for name in ("retail", "retail-sparse"):
    log = SESSIONS / f"{name}-train.csv.xz"
    taken, model = seconds(firth_trainer.train, log, WORK / f"{name}.firth", items=True)
    scores = score_sessions(model, SESSIONS / "retail-test.csv.xz").scores
    hits = {method: f"{score['hit@10']:.3f}" for method, score in scores.items()}
    rows.append({"log": name, "items": f"{len(model):,}", "training": f"{taken:.0f} s", **hits})
record(
    "items",
    "Similar items and recommendations",
    "hit@10: the share of steps in later baskets whose next item is among ten, as `firth evaluate` gives it. "
    "UCI Online Retail (Chen 2015), split by date; the sparse log has one training basket in twenty. "
    "Co-occurrence counts items within ten steps, by 1 / distance.",
    rows,
)
