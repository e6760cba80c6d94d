from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

import firth
from firth.io.word_lists import read_words
from firth.queries.parameters import WordList
from firth_cli.arguments import ModelPath
from firth_cli.output import show_inputs


def plot(
    words: Annotated[WordList, Field(description="The words to draw.")] = (),
    *,
    output: Annotated[Path, Field(description="A .png or .svg file.")],
    words_file: Annotated[Path | None, Field(description="More words, one a line.")] = None,
    neighbors: Annotated[
        int, Field(ge=0, description="Add this many neighbours of each word, in its colour.")
    ] = 0,
    method: Annotated[
        Literal["pca", "tsne", "dendrogram"],
        Field(description="pca keeps directions, tsne keeps neighbours, and a dendrogram shows groups."),
    ] = "pca",
    model: ModelPath = None,
) -> None:
    """Draw words as a map or a tree.

    firth plot piano tennis paris --neighbors 8 -o words.png
    """
    from firth import plotting

    listed = [*words, *(read_words(words_file) if words_file else ())]
    show_inputs(plotting.plot(firth.open(model), listed, output, neighbors=neighbors, method=method))
