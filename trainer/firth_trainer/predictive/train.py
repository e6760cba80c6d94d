"""Trains any predictive method on this machine."""

from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from firth.contents import Contents
from firth.errors import InputError
from firth_trainer.corpus.encoded import Corpus
from firth_trainer.corpus.given import Source
from firth_trainer.corpus.reading import Needs, read_corpus
from firth_trainer.predictive.checkpoint import Checkpoint, checkpoint_path
from firth_trainer.predictive.epochs import run_epochs
from firth_trainer.predictive.plan import Plan, plan_for
from firth_trainer.predictive.subwords import SubwordLearner
from firth_trainer.predictive.words import ArcLearner, Learner, WordLearner
from firth_trainer.settings import CHECKPOINT_SECONDS, TrainSettings


def train_predictive(source: Source, output: Path, settings: TrainSettings, threads: int) -> Contents:
    needs = Needs(
        keys=settings.method == "doc2vec",
        arcs=settings.context == "dependency",
        folder=output.parent,
        threads=threads,
    )
    corpus = read_corpus(source, settings, needs)
    plan = plan_for(settings, corpus.summary["tokens"])
    _require_contexts(corpus, plan)
    learner = _learner(plan, corpus)
    checkpoint = Checkpoint(checkpoint_path(output), _name_of_run(corpus, plan))
    interval = CHECKPOINT_SECONDS if settings.checkpoint is None else settings.checkpoint
    losses = run_epochs(learner, corpus.ids, plan, threads, checkpoint, interval)
    return learner.contents(corpus, plan.made() | {"first_loss": losses[0], "last_loss": losses[-1]})


def _learner(plan: Plan, corpus: Corpus) -> Learner:
    if corpus.contexts is not None:
        return ArcLearner(plan, corpus.vocabulary, corpus.contexts)
    return (SubwordLearner if plan.method == "fasttext" else WordLearner)(plan, corpus.vocabulary)


def _require_contexts(corpus: Corpus, plan: Plan) -> None:
    if plan.method != "doc2vec" and not any(np.any((ids[1:] | ids[:-1]) >= 0) for ids in corpus.ids.blocks()):
        raise InputError(
            "No session holds two items, so there is nothing to learn. Put spaces or tabs between the ids."
            if corpus.items
            else "No line holds two words, so there is nothing to learn. Put a sentence or more on each line."
        )


def _name_of_run(corpus: Corpus, plan: Plan) -> str:
    digest = xxh3_128(repr((plan, corpus.vocabulary.words, corpus.keys)).encode())
    for ids in corpus.ids.blocks():
        digest.update(ids.data)
    return digest.hexdigest()
