"""Scores a model on test sets: analogies, rated pairs of words or texts, and misspellings."""

from firth.evaluation.scores import Score, SectionScore, evaluate, spearman

__all__ = ["Score", "SectionScore", "evaluate", "spearman"]
