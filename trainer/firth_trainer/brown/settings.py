"""The settings of `firth cluster`."""

from typing import Annotated

from pydantic import Field

from firth_trainer.corpus.settings import CorpusSettings


class ClusterSettings(CorpusSettings):
    clusters: Annotated[
        int, Field(ge=2, le=10_000, description="How many clusters. Time grows with the square of this.")
    ] = 1000
    prefix: Annotated[
        int, Field(ge=1, description="Show the groups of words that share this many leading bits.")
    ] = 6
