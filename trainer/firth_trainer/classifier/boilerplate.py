"""Takes greetings, sign-offs and disclaimers out of the examples, where those are whole emails.

Left in, they would make all emails resemble the examples, and a bare request resemble none.
"""

import re
from collections import defaultdict

import numpy as np
from scipy.stats import chisquare

from firth.numerics.arrays import Ints

CLAUSE_END = re.compile(r"(?<=[.!?,]\s)|(?<=[\n。！？，])")
LEAST_COUNT, SIGNIFICANCE = 5, 0.001  # These are the usual ones for Pearson's test, made many times.
LEAST_SHARE = 0.005  # Only greetings are in so many of banking77's questions, which are not emails.


def without_boilerplate(texts: list[str], labels: Ints) -> list[str]:
    """A clause is boilerplate if it recurs, and Pearson's χ² finds that it does so whatever the label."""
    split = [CLAUSE_END.split(text) for text in texts]
    found: dict[str, list[int]] = defaultdict(list)
    for clauses, label in zip(split, labels.tolist(), strict=True):
        for clause in set(map(_key, clauses)):
            found[clause].append(label)
    shares, least = np.bincount(labels) / max(1, len(labels)), max(LEAST_COUNT, LEAST_SHARE * len(texts))
    recurring = {clause: own for clause, own in found.items() if len(own) >= least and len(set(own)) > 1}
    counts = {clause: np.bincount(own, minlength=len(shares)) for clause, own in recurring.items()}
    common = {clause for clause, n in counts.items() if chisquare(n, n.sum() * shares).pvalue > SIGNIFICANCE}
    kept = ("".join(clause for clause in clauses if _key(clause) not in common) for clauses in split)
    return [rest if _key(rest) else text for rest, text in zip(kept, texts, strict=True)]


def _key(clause: str) -> str:
    return clause.strip(" \t\r\n.!?,").casefold()
