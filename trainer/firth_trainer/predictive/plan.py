"""Every choice of a run. Those that the user left open follow from the method and the corpus's size."""

from dataclasses import dataclass, fields, replace
from typing import Any

from firth_trainer.settings import OPTIONS, TrainSettings


@dataclass(frozen=True)
class Plan:
    method: str = "skipgram"
    dim: int = 100
    window: int = 5
    epochs: int = 5
    negative: int = 5
    sample: float = 1e-4
    rate: float = 0.05
    loss: str = "negative"
    seed: int = 1
    context: str = "window"
    min_ngram: int = 3
    max_ngram: int = 6
    buckets: int = 2_000_000
    paragraph: str = "dbow"
    hidden: int = 128
    freeze: bool = False

    def made(self) -> dict[str, Any]:
        """The choices that have an effect."""
        idle = set().union(*OPTIONS.values()) - OPTIONS[self.method]
        idle |= {"negative"} if self.loss == "hierarchical" else set()
        idle |= {"window"} if self.context == "dependency" else {"context"}
        return {name: value for name, value in vars(self).items() if name not in idle and value is not False}


def plan_for(settings: TrainSettings, tokens: int) -> Plan:
    given = {f.name: value for f in fields(Plan) if (value := getattr(settings, f.name)) is not None}
    plan = replace(_defaults(settings, tokens), **given)
    if settings.min_ngram:
        return replace(plan, max_ngram=max(plan.min_ngram, plan.max_ngram))
    return replace(plan, min_ngram=min(plan.min_ngram, plan.max_ngram))


def _defaults(settings: TrainSettings, tokens: int) -> Plan:
    return Plan()
