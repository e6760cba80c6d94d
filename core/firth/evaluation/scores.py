"""A model's score on each test of words or texts, always beside the share of the set that it covers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from firth.errors import InputError, UnknownWordError, ZeroVectorError, option
from firth.evaluation.shapes import Kind, Questions, read_test_set
from firth.io.tables import number
from firth.model import Model
from firth.nearest.exact import nearest
from firth.numerics.arrays import Array, Floats, unit


@dataclass
class SectionScore:
    section: str
    total: int
    covered: int
    accuracy: float | None  # 3CosAdd
    accuracy_3cosmul: float | None


@dataclass
class Score:
    """A measure is None where it does not apply, or too little is covered to compute it."""

    file: str
    kind: Kind
    total: int
    covered: int
    coverage: float = field(init=False)
    accuracy: float | None = None  # of those covered; for analogies, by 3CosAdd
    accuracy_3cosmul: float | None = None
    spearman: float | None = None
    sections: list[SectionScore] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.coverage = self.covered / max(1, self.total)


@dataclass
class Comparison:
    """The result of a test in which firth is scored beside its baselines."""

    file: str
    kind: str
    total: int  # queries, steps or texts in the test set
    covered: int  # those that firth could answer; the rest count as wrong
    scores: dict[str, dict[str, float]]  # by method and then by measure, with firth's first


def score_words(
    model: Model, paths: Sequence[Path], limit: int | None, case_sensitive: bool, estimate: bool
) -> list[Score]:
    tests = [(path.name, read_test_set(path)) for path in paths]
    kinds = {test.kind for _, test in tests}
    if limit is not None and limit < 1:
        raise InputError(f"limit is {limit}. Keep at least one word.")
    if estimate and ("word pairs" not in kinds or limit or model.space.items):
        raise InputError(
            f"{option('estimate', True)} needs rated pairs of words, a model of words, and no "
            f"{option('limit')}."
        )
    if (limit or case_sensitive) and kinds == {"text pairs"}:
        raise InputError(
            f"{option('limit')} and {option('case_sensitive', True)} have no effect on pairs of texts. "
            "Leave them out."
        )
    scorer = Scorer(model, limit, case_sensitive, estimate)
    by_kind = {"analogies": scorer.analogies, "misspellings": scorer.misspellings}
    return [by_kind.get(test.kind, scorer.rated_pairs)(name, test) for name, test in tests]


def spearman(a: Sequence[float] | Array, b: Sequence[float] | Array) -> float | None:
    """The correlation of ranks, where ties share their mean rank. None if either side is constant."""
    ranks = []
    for values in (a, b):
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return None
        ranks.append((np.cumsum(counts) - counts / 2)[places])
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1])


class Scorer:
    """Matches a test's words as gensim matches them, so that scores can be compared."""

    def __init__(self, model: Model, limit: int | None, case_sensitive: bool, estimate: bool) -> None:
        self._model, self._estimating, space = model, estimate, model.space
        self._fold = str if case_sensitive or space.items else str.upper
        rows = space.frequency.most_frequent(limit or len(space.words))
        self._rows = rows[space.vectors.scales[rows] > 0]  # A zero vector has no cosine.
        self._first: dict[str, int] = {}
        # For each of the rows, this has the most frequent word that is spelled like it but for case.
        self._canonical = np.array(
            [self._first.setdefault(self._fold(space.words[row]), row) for row in self._rows.tolist()]
        )

    def analogies(self, name: str, test: Questions) -> Score:
        from firth.evaluation.analogies import solved  # numba is slow to import.

        rows = np.array([list(map(self._find, row[:4])) for row in test.rows], np.int64).reshape(-1, 4)
        sections, covered = np.array([row[4] for row in test.rows]), (rows >= 0).all(axis=1)
        right = solved(self._model.space.vectors, self._rows, self._canonical, rows[covered])

        def counted(chosen: Array) -> tuple[int, int, float | None, float | None]:
            add, mul = right[:, chosen[covered]]
            return int(chosen.sum()), len(add), _share(add), _share(mul)

        names = dict.fromkeys(sections.tolist() if any(sections) else ())
        parts = [SectionScore(section, *counted(sections == section)) for section in names]
        return Score(name, test.kind, *counted(np.ones(len(rows), bool)), sections=parts)

    def misspellings(self, name: str, test: Questions) -> Score:
        """Covered: the model has the intended word and lacks the misspelling. A refusal counts as wrong."""
        covered = [(a, self._find(b)) for a, b in test.rows if self._find(a) < 0 <= self._find(b)]
        space, right = self._model.space, np.zeros(len(covered), bool)
        if guesses := {n: v for n, (a, _) in enumerate(covered) if (v := self._estimate(a)) is not None}:
            found, _ = nearest(space.vectors, np.array(list(guesses.values())), 1, self._rows)
            for n, row in zip(guesses, found[:, 0].tolist(), strict=True):
                right[n] = self._find(space.words[row]) == covered[n][1]
        return Score(name, test.kind, len(test.rows), len(covered), _share(right))

    def rated_pairs(self, name: str, test: Questions) -> Score:
        compare = self._text_similarity if test.kind == "text pairs" else self._similarity
        scores = ((number(rating), compare(a, b)) for a, b, rating in test.rows)
        covered = np.array([pair for pair in scores if pair[1] is not None]).reshape(-1, 2)
        return Score(name, test.kind, len(test.rows), len(covered), spearman=spearman(*covered.T))

    def _find(self, word: str) -> int:
        return self._first.get(self._fold(word), -1)

    def _estimate(self, word: str) -> Floats | None:
        with suppress(UnknownWordError):
            if (vector := self._model.vector(word, unknown="estimate")).any():
                return unit(vector)
        return None

    def _direction(self, word: str) -> Floats | None:
        if (row := self._find(word)) >= 0:
            return self._model.space.vectors.unit(row)
        return self._estimate(word) if self._estimating else None

    def _similarity(self, first: str, second: str) -> float | None:
        a, b = self._direction(first), self._direction(second)
        return None if a is None or b is None else float(a @ b)

    def _text_similarity(self, a: str, b: str) -> float | None:
        with suppress(UnknownWordError, ZeroVectorError):
            return float(self._model.ask("text_similarity", a, b).value)
        return None


def _share(right: Array) -> float | None:
    return float(right.mean()) if len(right) else None
