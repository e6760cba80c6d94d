"""Trains any predictive method on this machine."""

from pathlib import Path

from xxhash import xxh3_128

from firth.build.contents import Contents
from firth.runtime.threads import thread_limit
from firth.tokenization.phrases import stored_phrases
from firth_trainer.corpus.encoded import Corpus
from firth_trainer.corpus.inputs import Source
from firth_trainer.corpus.loading import Needs, read_corpus
from firth_trainer.predictive.checkpoint import Checkpoint, checkpoint_path
from firth_trainer.predictive.continuing import ContinuingLearner, Start
from firth_trainer.predictive.documents import DocumentLearner
from firth_trainer.predictive.epochs import Learner, run_epochs
from firth_trainer.predictive.language_model import LanguageModel, hold_out
from firth_trainer.predictive.plan import Plan, plan_for
from firth_trainer.predictive.words import (
    ArcLearner,
    SubwordLearner,
    WordLearner,
    isolated_words,
    standing_alone,
)
from firth_trainer.settings import CHECKPOINT_SECONDS, TrainSettings


def train_predictive(source: Source, output: Path, settings: TrainSettings, threads: int) -> Contents:
    start = Start(settings.init, settings) if settings.init else None
    needs = Needs(
        keys=settings.method == "doc2vec",
        arcs=settings.context == "dependency",
        known=start.rows if start else None,
        phrases=stored_phrases(start.space) if start else (),
        folder=output.parent,
        threads=threads,
    )
    settings = start.settings if start else settings
    corpus = read_corpus(source, settings, needs)
    plan = plan_for(settings, corpus.summary["tokens"], len(corpus.vocabulary))
    checkpoint = Checkpoint(checkpoint_path(output), _name_of_run(corpus, plan, start))
    learner, corpus = _learner(plan, corpus, start)
    interval = CHECKPOINT_SECONDS if settings.checkpoint is None else settings.checkpoint
    losses = run_epochs(learner, corpus.ids, plan, threads, checkpoint, interval)
    with thread_limit(threads):
        contents = learner.contents(corpus, plan.made() | losses)
    if corpus.items:
        from firth_trainer.items.model import with_companions  # scipy is slow to import.

        return with_companions(contents, corpus, settings, threads, start.space if start else None)
    return contents


def _learner(plan: Plan, corpus: Corpus, start: Start | None) -> tuple[Learner, Corpus]:
    """The method, and what it is to learn from."""
    vocabulary = corpus.vocabulary
    if plan.method == "nplm":
        corpus, held_out = hold_out(corpus)
        return LanguageModel(plan, vocabulary.counts, held_out), corpus
    if corpus.keys is not None:
        return DocumentLearner(plan, vocabulary, len(corpus.keys)), corpus
    if corpus.contexts is not None:
        return ArcLearner(plan, vocabulary, corpus.contexts), corpus
    isolated = isolated_words(corpus, map(standing_alone, corpus.ids.blocks()))
    if plan.method == "fasttext":
        return SubwordLearner(plan, vocabulary), corpus
    learner = ContinuingLearner(plan, vocabulary, start) if start else WordLearner(plan, vocabulary)
    learner.isolated = isolated
    learner.sampled &= not corpus.items
    return learner, corpus


def _name_of_run(corpus: Corpus, plan: Plan, start: Start | None) -> str:
    choices = plan, corpus.vocabulary.words, corpus.keys, start and start.space.file.version
    digest = xxh3_128(repr(choices).encode())
    for ids in corpus.ids.blocks():
        digest.update(ids.data)
    return digest.hexdigest()
