"""Every choice of a run. Those that the user left open follow from the method and the corpus's size."""

from dataclasses import dataclass, fields, replace
from typing import Any

from firth_trainer.settings import TrainSettings, idle_options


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
        idle = [*idle_options(self.method, self.loss, self.context, self.paragraph)]
        idle += ["context"] if self.context == "window" else []
        return {name: value for name, value in vars(self).items() if name not in idle and value is not False}


def plan_for(settings: TrainSettings, tokens: int, words: int) -> Plan:
    """For a corpus of `tokens` running words, and a vocabulary of `words`."""
    given = {f.name: value for f in fields(Plan) if (value := getattr(settings, f.name)) is not None}
    plan = replace(_defaults(settings, tokens, words), **given)
    if settings.min_ngram:
        return replace(plan, max_ngram=max(plan.min_ngram, plan.max_ngram))
    return replace(plan, min_ngram=min(plan.min_ngram, plan.max_ngram))


def _defaults(settings: TrainSettings, tokens: int, words: int) -> Plan:
    """These were chosen on 100,000 to 17 million words of Wikipedia, by analogies and rated pairs."""
    small, hierarchical = tokens < 5_000_000, settings.loss == "hierarchical"
    enough = round(min(max(25 * (1e6 / tokens) ** (1 / 3), 3), 100))
    epochs, sample = settings.epochs or enough, _threshold(0.5, words)
    # A run with fewer epochs than that cannot spare so many of the words.
    sample = max(sample, min(sample * (enough / epochs) ** 1.5, 1e-3))
    plan = Plan(
        dim=100 if small else 200 if tokens < 200_000_000 else 300,
        window=10 if small else 5,
        epochs=epochs,
        sample=0 if settings.items else float(f"{sample:.1g}"),
        rate=0.025 if hierarchical else 0.05 if epochs <= 5 else 0.04,
    )
    if settings.init:
        return replace(plan, window=5, epochs=min(epochs, 10), rate=0.025)
    match settings.method:
        case "cbow":
            return replace(plan, window=8, rate=0.05 if hierarchical else 0.07)
        case "doc2vec":
            rate, epochs = 0.05 if settings.paragraph == "dm" else 0.025, min(max(epochs, 10), 30)
            return replace(plan, dim=100, window=5, epochs=epochs, sample=_threshold(4, words), rate=rate)
        case "nplm":
            return replace(plan, dim=100, window=4, epochs=5, negative=64, rate=0.1)
    return plan


def _threshold(times: float, words: int) -> float:
    """`sample` as a multiple of the mean frequency of a word. A fixed value would empty a small corpus."""
    return float(f"{max(2e-5, times / words):.1g}")
