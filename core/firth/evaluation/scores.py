"""A model's score on each test of words or texts, always beside the share of the set that it covers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from firth.errors import InputError, UnknownWordError, ZeroVectorError, option
from firth.evaluation.analogies import solved
from firth.evaluation.shapes import Analogies, Misspellings, RatedPairs, read_test_set
from firth.evaluation.vocabulary import ScoredWords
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
    kind: Literal["analogies", "word pairs", "text pairs", "misspellings"]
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
    of_texts = [test.texts for _, test in tests if isinstance(test, RatedPairs)]
    if limit is not None and limit < 1:
        raise InputError(f"limit is {limit}. Keep at least one word.")
    if estimate and (all(of_texts) or limit or model.space.items):
        raise InputError(
            f"{option('estimate', True)} needs rated pairs of words, a model of words, and no "
            f"{option('limit')}."
        )
    if (limit or case_sensitive) and sum(of_texts) == len(tests):
        raise InputError(
            f"{option('limit')} and {option('case_sensitive', True)} have no effect on pairs of texts. "
            "Leave them out."
        )
    vocabulary, scores = ScoredWords(model.space, limit, case_sensitive), []
    for name, test in tests:
        match test:
            case Analogies():
                scores.append(_analogies(model, vocabulary, name, test))
            case Misspellings():
                scores.append(_misspellings(model, vocabulary, name, test))
            case RatedPairs(texts=True):
                scores.append(_correlation(name, test, [_text_similarity(model, *p) for p in test.pairs]))
            case RatedPairs():
                cosines = [_similarity(model, vocabulary, pair, estimate) for pair in test.pairs]
                scores.append(_correlation(name, test, cosines))
    return scores


def spearman(a: Sequence[float] | Array, b: Sequence[float] | Array) -> float | None:
    """The correlation of ranks, where ties share their mean rank. None if either side is constant."""
    ranks = []
    for values in (a, b):
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return None
        ranks.append((np.cumsum(counts) - counts / 2)[places])
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1])


def _share(right: Array) -> float | None:
    return float(right.mean()) if len(right) else None


def _analogies(model: Model, vocabulary: ScoredWords, name: str, test: Analogies) -> Score:
    rows = np.array([[vocabulary.find(word) for word in words] for words in test.questions]).reshape(-1, 4)
    covered = (rows >= 0).all(axis=1)
    add, mul = solved(model.space.vectors, vocabulary, rows[covered]) if covered.any() else np.empty((2, 0))
    score, sections = Score(name, "analogies", len(rows), len(add), _share(add), _share(mul)), test.sections
    numbers = {section: number for number, section in enumerate(dict.fromkeys(sections))}
    section_of = np.array([numbers[section] for section in sections])
    for section, number in numbers.items() if any(numbers) else ():
        inside = section_of == number
        chosen = inside[covered]
        score.sections.append(
            SectionScore(
                section, int(inside.sum()), int(chosen.sum()), *(_share(r[chosen]) for r in (add, mul))
            )
        )
    return score


def _misspellings(model: Model, vocabulary: ScoredWords, name: str, test: Misspellings) -> Score:
    """Covered: the model has the intended word and lacks the misspelling. A refusal counts as wrong."""
    covered = [(a, b) for a, b in test.pairs if vocabulary.find(a) < 0 <= vocabulary.find(b)]
    guesses = [(guess, b) for a, b in covered if (guess := _estimate(model, a)) is not None]
    right = 0
    if guesses:
        found, _ = nearest(model.space.vectors, np.array([g for g, _ in guesses]), 1, vocabulary.rows)
        for row, (_, intended) in zip(found[:, 0].tolist(), guesses, strict=True):
            right += vocabulary.fold(model.space.words[row]) == vocabulary.fold(intended)
    accuracy = right / len(covered) if covered else None
    return Score(name, "misspellings", len(test.pairs), len(covered), accuracy)


def _estimate(model: Model, word: str) -> Floats | None:
    with suppress(UnknownWordError):
        if (vector := model.vector(word, unknown="estimate")).any():
            return unit(vector)
    return None


def _similarity(model: Model, vocabulary: ScoredWords, pair: tuple[str, str], estimate: bool) -> float | None:
    def direction(word: str) -> Floats | None:
        if (row := vocabulary.find(word)) >= 0:
            return model.space.vectors.unit(row)
        return _estimate(model, word) if estimate else None

    a, b = map(direction, pair)
    return None if a is None or b is None else float(a @ b)


def _text_similarity(model: Model, a: str, b: str) -> float | None:
    with suppress(UnknownWordError, ZeroVectorError):
        return float(model.ask("text_similarity", a, b).value)
    return None


def _correlation(name: str, test: RatedPairs, scores: list[float | None]) -> Score:
    covered = np.array([pair for pair in zip(test.ratings, scores, strict=True) if pair[1] is not None])
    rho = spearman(*covered.T) if len(covered) else None
    return Score(name, "text pairs" if test.texts else "word pairs", len(scores), len(covered), spearman=rho)
