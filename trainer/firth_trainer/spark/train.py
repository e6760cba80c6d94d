"""`firth train --spark`."""

from collections.abc import Sequence
from dataclasses import replace

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth_trainer.corpus.loading import Needs
from firth_trainer.counting.settings import PRESETS, recipe_of
from firth_trainer.counting.train import needs_of, train_counting
from firth_trainer.predictive.plan import plan_for
from firth_trainer.settings import TrainSettings
from firth_trainer.spark.corpus import read_on_spark
from firth_trainer.spark.counter import SparkCounter
from firth_trainer.spark.rounds import learn_in_rounds
from firth_trainer.spark.session import spark_session


def train_on_spark(paths: Sequence[str], settings: TrainSettings) -> Contents:
    assert settings.spark
    _refuse_what_is_local(paths, settings)
    recipe = recipe_of(settings) if settings.method in PRESETS else None
    needs = needs_of(settings, recipe) if recipe else Needs()
    with spark_session(settings.spark) as spark:
        read = read_on_spark(spark, paths, settings, needs)
        try:
            if recipe:
                contents = train_counting(read.corpus, recipe, SparkCounter(read, recipe.memory))
            else:
                plan = plan_for(settings, read.corpus.summary["tokens"], len(read.corpus.vocabulary))
                contents = learn_in_rounds(read, plan, settings.partitions, settings.threads)
        finally:
            read.stored.unpersist()
    return replace(contents, made=[contents.made[-1] | {"spark": True}])


def _refuse_what_is_local(paths: Sequence[str], settings: TrainSettings) -> None:
    local = {
        option("method", settings.method): settings.method not in ("skipgram", "cbow", *PRESETS),
        option("context", "dependency"): settings.context == "dependency",
        "Standard input": "-" in paths,
    } | {
        option(name, True if getattr(settings, name) is True else None): getattr(settings, name)
        for name in ("items", "phrases", "phrases_file", "init", "checkpoint")
    }
    for what, asked in local.items():
        if asked:
            raise InputError(
                f"{what} works on one machine only. Leave it out, or leave out {option('spark')}."
            )
    if settings.method in PRESETS:
        settings.refuse(["partitions"], "on the counts, which are the same however the corpus is split")
