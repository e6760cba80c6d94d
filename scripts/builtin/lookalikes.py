"""Parts words that are near each other only because they share letters."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import JaroWinkler, Postfix, Prefix

from firth.numerics.arrays import Floats, Ints, blocks, unit

COMMON_WORDS = 30_000  # what a clue means is learned from these
HALF_RARE = 22_000  # a word of this rank leans half as much on its evidence as the rarest do
CHECKED_WORDS, NEIGHBORS = 15_000, 12  # the commonest words, and how many neighbours of each are checked
FIXED_WORDS = 10_000  # the teacher knows these well, and texts depend on them
LEAST_EVIDENCE = 0.25  # the length below which it says nothing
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
    moved, attested = directions.copy(), np.linalg.norm(evidence, axis=1) > LEAST_EVIDENCE
    evidence = unit(evidence)
    # A word that is newer than the dictionary and the encyclopedia, such as "covid", has only the teacher.
    meanings = np.where(attested[:, None], evidence, directions)
    for block in blocks(CHECKED_WORDS, len(words), 1 << 24):
        nearest = np.argpartition(directions[block] @ directions.T, -NEIGHBORS, axis=1)[:, -NEIGHBORS:]
        for row, others in enumerate(nearest.tolist(), block.start):
            for other in others:
                if other <= max(row, FIXED_WORDS) or stems[other] == stems[row]:
                    continue
                word, suspect, support = words[row], words[other], evidence[other] @ meanings[row]
                if attested[other]:
                    alike = _share(word, suspect, 2) or JaroWinkler.similarity(word, suspect) > 0.75
                    false = support < (SUPPORTED if alike else REFUTED)
                else:
                    false = (
                        support < SUPPORTED and _share(word, suspect, 3) and not _is_built_on(suspect, word)
                    )
                if false:
                    excess = max(0, moved[other] @ directions[row] - PARTED)
                    moved[other] = unit(moved[other] - 1.2 * excess * directions[row])
    return moved


def _share(word: str, other: str, letters: int) -> bool:
    """Whether they begin or end with that many letters in common, or `other` holds the start of `word`."""
    shared = max(Prefix.similarity(word, other), Postfix.similarity(word, other))
    return shared >= letters or word[:4] in other or other.endswith(word[:2])


def _is_built_on(other: str, word: str) -> bool:
    """With nothing else to go by, "smartwatch" is a watch, but "banka" is no bank."""
    return len(word) >= 4 and word in other and (len(other) >= len(word) + 3 or other == f"{word}'s")
