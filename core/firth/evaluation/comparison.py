"""The result of a test in which firth is scored beside its baselines."""

from dataclasses import dataclass


@dataclass
class Comparison:
    file: str
    kind: str
    total: int  # queries, steps or texts in the test set
    covered: int  # those that firth could answer; the rest count as wrong
    scores: dict[str, dict[str, float]]  # by method and then by measure, with firth's first
