"""The options of `firth distill`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from firth.runtime.settings import Settings
from firth.tokenization.tokenizer import TokenizerName

DIM = 256


class DistillSettings(Settings):
    field: Annotated[
        str | list[str] | None,
        Field(description="The JSON field or CSV column with the text. Repeat it to join several."),
    ] = None
    tokenizer: Annotated[
        TokenizerName | None, Field(description="How the corpus is split into words, as in firth train.")
    ] = None
    words: Annotated[
        Path | None,
        Field(description="Words to store besides the corpus's: one a line, all with counts or all without."),
    ] = None
    min_count: Annotated[
        int | None,
        Field(ge=1, description="Drop the corpus's words with fewer uses. Default: 1 to 5, by its size."),
    ] = None
    max_words: Annotated[
        int, Field(ge=2, description="Keep only this many words: those of --words, then the most frequent.")
    ] = 200_000
    max_sentences: Annotated[
        int, Field(ge=0, description="Fit to at most this many sentences, sampled from the whole corpus.")
    ] = 100_000
    dim: Annotated[
        int | None,
        Field(ge=2, description=f"Dimensions of a vector. Default: {DIM}, or the teacher's if it has fewer."),
    ] = None
    blend: Annotated[
        Path | None,
        Field(description="A .firth model, trained on your own text, whose vectors are mixed in."),
    ] = None
    init: Annotated[
        Path | None, Field(description="Adapt this model, or builtin, to the corpus. Its words stay.")
    ] = None
    prompt: Annotated[str, Field(description='What the teacher wants before a text, as "query: ".')] = ""
    trust_code: Annotated[bool, Field(description="Run the Python code that the teacher comes with.")] = False
