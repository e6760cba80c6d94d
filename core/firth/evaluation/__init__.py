"""Scores a model on test sets: of words, of texts, and of jobs such as search."""

from firth.evaluation.dispatch import evaluate
from firth.evaluation.scores import Comparison, Score, SectionScore, spearman

__all__ = ["Comparison", "Score", "SectionScore", "evaluate", "spearman"]
