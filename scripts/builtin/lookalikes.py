"""Parts words that are near each other only because they share letters."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import JaroWinkler, Postfix, Prefix

from firth.numerics.arrays import Floats, Ints, blocks, unit

COMMON_WORDS = 30_000  # what a clue means is learned from these
HALF_RARE = 22_000  # a word of this rank leans half as much on its evidence as the rarest do
CHECKED_WORDS, NEIGHBORS = 15_000, 12  # the commonest words, and how many neighbours of each are checked
FIXED_WORDS = 10_000  # the teacher knows these well, and texts depend on them
SUPPORTED = 0.42  # the cosine at which a word's evidence bears out a neighbour
REFUTED = 0.2  # and the one below which it parts them however they are spelled
PARTED = 0.35  # the cosine that a lookalike is left with


def evidence_of(directions: Floats, *clues: Floats) -> Floats:
    """What can be told of the directions from clues that know nothing of spelling; zeros without any."""
    features = np.hstack(clues)
    common = features[:COMMON_WORDS]
    gram = common.T @ common + np.eye(features.shape[1], dtype="f")
    return features @ np.linalg.solve(gram, common.T @ directions[:COMMON_WORDS])


def rarity(count: int) -> Floats:
    """A column, from 0 for the commonest word toward 1."""
    odds = (np.arange(count, dtype="f")[:, None] / HALF_RARE) ** 2
    return odds / (1 + odds)


def parted(directions: Floats, evidence: Floats, words: Sequence[str], stems: Ints) -> Floats:
    """Moves each rare word away from the commoner ones that it only looks like."""
    moved, strengths, evidence = directions.copy(), np.linalg.norm(evidence, axis=1), unit(evidence)
    for block in blocks(CHECKED_WORDS, len(words), 1 << 24):
        nearest = np.argpartition(directions[block] @ directions.T, -NEIGHBORS, axis=1)[:, -NEIGHBORS:]
        for row, others in enumerate(nearest.tolist(), block.start):
            for other in others:
                if other <= max(row, FIXED_WORDS) or stems[other] == stems[row]:
                    continue
                alike = _look_alike(words[row], words[other])
                if strengths[other] > 0.15:
                    false = evidence[other] @ evidence[row] < (SUPPORTED if alike else REFUTED)
                    false &= alike or strengths[row] > 0.15
                else:
                    false = alike and not _is_built_on(words[other], words[row])
                if false:
                    excess = max(0, moved[other] @ directions[row] - PARTED)
                    moved[other] = unit(moved[other] - 1.2 * excess * directions[row])
    return moved


def _look_alike(word: str, other: str) -> bool:
    shared = max(Prefix.similarity(word, other), Postfix.similarity(word, other))
    return shared >= 2 or word[:4] in other or JaroWinkler.similarity(word, other) > 0.75


def _is_built_on(other: str, word: str) -> bool:
    """With nothing else to go by, "smartwatch" is a watch, but "banka" is no bank."""
    return len(word) >= 4 and word in other and (len(other) >= len(word) + 3 or other == f"{word}'s")
