"""The settings of `firth train` and `firth cluster`, in the shell and in Python."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from firth.errors import option
from firth_trainer.corpus.settings import CorpusSettings
from firth_trainer.counting.settings import PRESETS, CountingSettings

Method = Literal[
    "skipgram", "cbow", "fasttext", "doc2vec", "nplm", "ppmi-svd", "lsa", "coals", "hellinger-pca", "glove"
]
CHECKPOINT_SECONDS = 300
BY_SIZE = "Default: by the corpus's size."

_SAMPLING = {"negative", "sample", "rate", "loss", "checkpoint"}
# The options that only some methods have, and the methods that have them.
OPTIONS: dict[str, set[str]] = {
    "skipgram": _SAMPLING | {"init", "freeze", "context"},
    "cbow": _SAMPLING | {"init", "freeze"},
    "fasttext": _SAMPLING | {"min_ngram", "max_ngram", "buckets"},
    "doc2vec": _SAMPLING | {"paragraph", "id_field", "document"},
    "nplm": {"negative", "rate", "checkpoint", "hidden"},
} | {method: {*CountingSettings.model_fields, "id_field", "document"} for method in PRESETS}


def _option(description: str, **bounds: Any) -> Any:
    return Field(description=description, **bounds)


class MethodSettings(CorpusSettings):
    """None stands for the method's own choice."""

    method: Annotated[Method, _option("The training algorithm.")] = "skipgram"
    dim: Annotated[
        Annotated[int, Field(ge=1, le=10_000)] | Literal["none"] | None,
        _option(f"The number of dimensions. {BY_SIZE} none leaves a counting method's rows unreduced."),
    ] = None
    window: Annotated[
        int | None, _option("The context window: how many words to each side count.", ge=1, le=1000)
    ] = None
    epochs: Annotated[int | None, _option(f"Passes over the corpus. {BY_SIZE}", ge=1, le=100_000)] = None
    negative: Annotated[int | None, _option("Negative samples for each context word.", ge=1, le=1000)] = None
    sample: Annotated[
        float | None,
        _option("Subsample words whose share of the text is above this. 0 keeps all.", ge=0, lt=1),
    ] = None
    rate: Annotated[
        float | None, _option("The initial learning rate, which falls linearly to zero.", gt=0, le=1000)
    ] = None
    loss: Annotated[
        Literal["negative", "hierarchical"] | None,
        _option("Negative sampling, the default, or hierarchical softmax."),
    ] = None
    threads: Annotated[int | None, _option("Default: all the cores that may be used.", ge=1, le=1024)] = None
    seed: Annotated[int, _option("On one thread, the same seed gives the same vectors.", ge=0, lt=2**63)] = 1
    min_ngram: Annotated[int | None, _option("fasttext: the shortest n-gram. Default: 3.", ge=1, le=20)] = (
        None
    )
    max_ngram: Annotated[int | None, _option("fasttext: the longest n-gram. Default: 6.", ge=1, le=20)] = None
    buckets: Annotated[
        int | None, _option("fasttext: hash n-grams into this many rows. Default: 2000000.", ge=1, le=2**30)
    ] = None
    paragraph: Annotated[
        Literal["dbow", "dm"] | None, _option("doc2vec: PV-DBOW, the default, or PV-DM.")
    ] = None
    hidden: Annotated[int | None, _option("nplm: hidden units. Default: 128.", ge=1, le=10_000)] = None
    init: Annotated[
        Path | None, _option("Continue training this .firth file. Its words stay, and new ones join.")
    ] = None
    freeze: Annotated[bool, _option("With --init: leave the old words' vectors as they are.")] = False
    checkpoint: Annotated[
        float | None,
        _option(
            f"Seconds between saves of OUTPUT.checkpoint, from which the same command resumes. "
            f"Default: {CHECKPOINT_SECONDS}; 0 saves none.",
            ge=0,
        ),
    ] = None
    spark: Annotated[
        str | None,
        _option(
            "Run on this Spark master, such as yarn or local[4]. CORPUS is then any path that Spark reads."
        ),
    ] = None
    partitions: Annotated[
        int | None,
        _option(
            "With --spark: how many parts are learnt from at once. Default: one for each task that can run.",
            ge=1,
            le=10_000,
        ),
    ] = None


class TrainSettings(CountingSettings, MethodSettings):
    @model_validator(mode="after")
    def _refuse_idle_options(self) -> Self:
        for name, why in idle_options(self.method, self.loss, self.context, self.paragraph).items():
            self.refuse([name], why)
        if self.spark is None:
            self.refuse(["partitions"], f"without {option('spark')}")
        if self.method in PRESETS:
            return self
        if self.dim == "none" or self.context not in (None, "window", "dependency"):
            chosen = option("dim", "none") if self.dim == "none" else option("context", self.context)
            raise ValueError(f"{chosen} is for the counting methods. Add {option('method', 'ppmi-svd')}")
        if self.method in ("fasttext", "doc2vec") and self.items:
            raise ValueError(
                f"{option('method', self.method)} needs text. "
                f"For {option('items', True)}, use skipgram or cbow"
            )
        if self.init is None:
            self.refuse(["freeze"], f"without {option('init')}")
        if self.min_ngram and self.max_ngram and self.min_ngram > self.max_ngram:
            raise ValueError(f"{option('min_ngram')} is above {option('max_ngram')}. Swap them")
        return self


def idle_options(method: str, loss: str | None, context: str | None, paragraph: str | None) -> dict[str, str]:
    """The options that have no effect beside these choices, each with the choice that makes it so."""
    others = sorted(set().union(*OPTIONS.values()) - OPTIONS[method])
    idle = dict.fromkeys(others, f"with {option('method', method)}")
    if loss == "hierarchical":
        idle.setdefault("negative", f"with {option('loss', 'hierarchical')}")
    if context == "dependency" and method not in PRESETS:
        idle = dict.fromkeys(("window", "init"), f"with {option('context', 'dependency')}") | idle
    if method == "doc2vec" and paragraph != "dm":
        idle["window"] = f"without {option('paragraph', 'dm')}"
    return idle


class ClusterSettings(CorpusSettings):
    clusters: Annotated[
        int, Field(ge=2, le=10_000, description="How many clusters. Time grows with the square of this.")
    ] = 1000
    prefix: Annotated[
        int, Field(ge=1, description="Show the groups of words that share this many leading bits.")
    ] = 6
