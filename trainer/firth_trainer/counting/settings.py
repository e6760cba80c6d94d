"""The settings of the counting methods. A named method is a preset of them."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from firth.errors import InputError, option
from firth.runtime.settings import Settings
from firth.runtime.threads import usable_cores

CountingMethod = Literal["ppmi-svd", "lsa", "coals", "hellinger-pca", "glove"]
Context = Literal["window", "sentence", "document", "dependency", "document-id", "pattern"]
Distance = Literal["flat", "linear", "harmonic"]
Weighting = Literal["none", "length", "probabilities", "tfidf", "ppmi", "correlation", "hellinger"]
Reduction = Literal["svd", "pca", "glove"]
MEGABYTES = 1000


class CountingSettings(Settings):
    """None stands for the method's own choice."""

    context: Annotated[
        Context | None,
        Field(
            description="What a word is seen with: the words of its window, sentence or document; its "
            "dependency arcs; the documents themselves. pattern gives word pairs by the words between them."
        ),
    ] = None
    distance: Annotated[
        Distance | None, Field(description="Counting: how a window weighs a word d away: 1, a ramp, or 1/d.")
    ] = None
    columns: Annotated[
        int | None, Field(ge=1, description="Counting: keep only this many contexts, the most frequent.")
    ] = None
    weighting: Annotated[Weighting | None, Field(description="Counting: how counts are weighted.")] = None
    smoothing: Annotated[
        float | None, Field(gt=0, le=1, description="PPMI: the power of context counts. Default: 0.75.")
    ] = None
    shift: Annotated[
        float | None, Field(gt=0, description="PPMI: subtract the logarithm of this. Default: 1.")
    ] = None
    reduction: Annotated[Reduction | None, Field(description="Counting: how rows become --dim long.")] = None
    power: Annotated[
        float | None, Field(ge=0, le=1, description="SVD and PCA: the power of the singular values.")
    ] = None
    memory: Annotated[
        int | None,
        Field(
            ge=100,
            le=100_000,
            description=f"Counting: megabytes to count in; the rest is on disk. Default: {MEGABYTES}.",
        ),
    ] = None


@dataclass(frozen=True)
class Recipe:
    """Every choice of one run of a counting method."""

    method: CountingMethod = "ppmi-svd"
    context: Context = "window"
    window: int = 5
    distance: Distance = "linear"
    columns: int | None = None  # None keeps all.
    weighting: Weighting = "none"
    smoothing: float = 0.75
    shift: float = 1
    reduction: Reduction | None = "svd"
    dim: int = 100
    power: float = 0.5
    epochs: int = 10
    memory: float = MEGABYTES
    threads: int = 1
    seed: int = 1

    @property
    def folds_texts(self) -> bool:
        """A text is the sum of its words only where the weighting is linear in the counts."""
        linear = self.weighting in ("none", "length", "probabilities", "tfidf")
        return self.context == "document-id" and self.reduction == "svd" and linear

    def idle(self) -> dict[str, str]:
        """Each choice that has no effect in this recipe, with the option that is the reason."""
        reduction = option("reduction", self.reduction) if self.reduction else option("dim", "none")
        reasons = [
            (self.context != "window", option("context", self.context), "window distance"),
            (self.context == "document-id", option("context", "document-id"), "columns"),
            (self.weighting != "ppmi", option("weighting", self.weighting), "smoothing shift"),
            (self.reduction not in ("svd", "pca"), reduction, "power"),
            (self.reduction != "glove", reduction, "epochs"),
            (self.reduction is None, reduction, "reduction dim"),
        ]
        return {name: why for applies, why, names in reasons if applies for name in names.split()}

    def described(self) -> dict[str, Any]:
        """For the model's record of how it was made."""
        left_out = {*self.idle(), "memory", "threads"}
        return {
            name: value for name, value in asdict(self).items() if name not in left_out and value is not None
        }


PRESETS: dict[CountingMethod, Recipe] = {
    "ppmi-svd": Recipe(weighting="ppmi"),  # Levy, Goldberg and Dagan 2015
    "lsa": Recipe(context="document-id", weighting="tfidf", power=1),  # Deerwester et al. 1990
    "coals": Recipe(window=4, columns=14_000, weighting="correlation", power=0),  # Rohde et al. 2006
    "hellinger-pca": Recipe(columns=10_000, weighting="hellinger", reduction="pca"),  # Lebret, Collobert 2014
    "glove": Recipe(window=10, distance="harmonic", reduction="glove"),  # Pennington et al. 2014
}
# These contexts keep only so many columns by default, since their whole matrix would be nearly dense.
COLUMNS = {"sentence": 10_000, "document": 10_000, "pattern": 8000}
UNREDUCED_COLUMNS = 2000


def recipe_of(settings: CountingSettings) -> Recipe:
    """The preset of `firth train`'s method, changed by what was given."""
    given = {name: value for name, value in settings if name in vars(Recipe()) and value is not None}
    recipe = replace(PRESETS[given["method"]], threads=usable_cores())
    recipe = replace(replace(recipe, columns=COLUMNS.get(given.get("context", ""), recipe.columns)), **given)
    if given.pop("dim", None) == "none":
        recipe = replace(recipe, reduction=None, columns=given.get("columns", UNREDUCED_COLUMNS))
    for name, why in recipe.idle().items():
        if name in given:
            raise InputError(f"{option(name)} has no effect on {recipe.method} with {why}. Leave it out.")
    return recipe
