"""The options of `firth classify`."""

from typing import Annotated

from pydantic import Field

from firth_trainer.corpus.settings import SourceSettings


class ClassifySettings(SourceSettings):
    label_field: Annotated[
        str | None, Field(description="The field or column that holds the label. Default: label.")
    ] = None
    frozen: Annotated[
        bool, Field(description="Keep the word vectors as they are, instead of tuning them.")
    ] = False
    seed: Annotated[
        int | None, Field(ge=0, description="For the held-out split and for training. Default: 0.")
    ] = None
    min_probability: Annotated[
        float | None, Field(ge=0, le=1, description="When labelling, also abstain when less sure than this.")
    ] = None
    k: Annotated[
        int | None, Field(ge=1, description="When labelling, give the probabilities of so many labels.")
    ] = None

    def check(self, labelling: bool) -> None:
        if labelling:
            self.refuse(("label_field", "frozen", "seed"), "when labelling")
        else:
            self.refuse(("id_field", "document", "min_probability", "k"), "when training")
