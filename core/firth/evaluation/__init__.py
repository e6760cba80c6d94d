"""Scores a model on test sets, whose kind it tells from their shape and from the model."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from firth.documents.collection import DOCUMENTS
from firth.errors import InputError, option
from firth.evaluation.labels import score_labels
from firth.evaluation.retrieval import score_search
from firth.evaluation.scores import Comparison, Score, SectionScore, score_words, spearman
from firth.evaluation.sessions import holds_sessions, score_sessions
from firth.labels.classifier import CLASSIFIER
from firth.model import Model

__all__ = ["Comparison", "Score", "SectionScore", "evaluate", "spearman"]


def evaluate(
    model: Model,
    *paths: str | os.PathLike[str],
    limit: int | None = None,
    case_sensitive: bool = False,
    estimate: bool = False,
    session: str | None = None,
    field: str | Sequence[str] | None = None,
    label_field: str | None = None,
) -> list[Score | Comparison]:
    """Score `model` on each test set. Search, sessions and labels give a `Comparison` with baselines.

    `limit` keeps the most frequent words only. `estimate` scores pairs of words that the model lacks
    through their estimates, instead of leaving them out. The other options name a table's columns.
    """
    space, used = model.space, set[str]()
    fields = [field] if isinstance(field, str) else list(field or ())

    def job(path: Path) -> Callable[[], Comparison] | None:
        if CLASSIFIER in space.file:
            used.update(("field", "label_field"))
            return partial(score_labels, model, path, fields, label_field)
        if path.is_dir() and (DOCUMENTS in space.file or not space.items):
            return partial(score_search, model, path)
        if space.items and DOCUMENTS not in space.file and (session or field or holds_sessions(path)):
            used.update(("session", "field"))
            return partial(score_sessions, model, path, session, fields)
        used.update(("limit", "case_sensitive", "estimate"))
        return None

    jobs = [(path, job(path)) for path in map(Path, paths)]
    given = {"limit": limit, "case_sensitive": case_sensitive, "estimate": estimate}
    for name, value in (given | {"session": session, "field": field, "label_field": label_field}).items():
        if value is not None and value is not False and name not in used:
            raise InputError(f"{option(name)} has no effect with this model and these tests. Leave it out.")
    of_words = [path for path, run in jobs if run is None]
    scores = iter(score_words(model, of_words, limit, case_sensitive, estimate) if of_words else ())
    return [run() if run else next(scores) for _, run in jobs]
