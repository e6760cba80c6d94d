"""All that learns from data: text in, words and vectors out."""

from firth_trainer.corpus.sources import Document
from firth_trainer.distillation.api import distill
from firth_trainer.training import infer, train

__all__ = ["Document", "distill", "infer", "train"]
