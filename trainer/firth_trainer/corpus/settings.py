"""How a corpus is read."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from firth.errors import option
from firth.runtime.settings import Settings
from firth.tokenization.tokenizer import TokenizerName

PHRASE_THRESHOLD = 0.5


class SourceSettings(Settings):
    """Where the texts are in the files."""

    field: Annotated[
        str | list[str] | None,
        Field(description="The JSON field or CSV column with the text. Repeat it to join several."),
    ] = None
    id_field: Annotated[
        str | None,
        Field(
            description="The field or column with a document's id. Default: id or _id, or the line number."
        ),
    ] = None
    document: Annotated[
        Literal["line", "passage", "file"] | None,
        Field(
            description="What one document is. Default: a passage of Markdown or HTML, or else a line or row."
        ),
    ] = None

    @property
    def fields(self) -> list[str]:
        return [self.field] if self.field and isinstance(self.field, str) else list(self.field or ())


class CorpusSettings(SourceSettings):
    """Which words are made of the texts."""

    tokenizer: Annotated[
        TokenizerName | None,
        Field(
            description="words, the default, keeps words, numbers and emoji in lower case, and segments "
            "Chinese, Japanese and Thai. turkish, the default for Turkish text, also lowers I to ı. "
            "whitespace takes text that is already tokenised as it is. unicode is that of firth 0.1."
        ),
    ] = None
    min_count: Annotated[
        int | None,
        Field(ge=1, description="Drop words that occur fewer times. Default: 1 to 5, by the corpus's size."),
    ] = None
    max_words: Annotated[
        int | None, Field(ge=2, description="Keep only this many words, the most frequent.")
    ] = None
    phrases: Annotated[bool, Field(description="Learn terms of up to four words as one: new_york.")] = False
    phrase_threshold: Annotated[
        float | None,
        Field(
            gt=0,
            le=1,
            description=f"The normalised PMI that --phrases asks of two words. Default: {PHRASE_THRESHOLD}.",
        ),
    ] = None
    phrases_file: Annotated[Path | None, Field(description="Phrases to learn as words, one a line.")] = None
    items: Annotated[
        bool, Field(description="The corpus is sessions of ids. They stay as written, and none is dropped.")
    ] = False
    session: Annotated[
        str | None, Field(description="With --items: a table's column of sessions. --field is that of items.")
    ] = None

    @model_validator(mode="after")
    def _refuse_idle_reading(self) -> Self:
        if self.items:
            self.refuse(
                ("tokenizer", "phrases", "phrases_file", "id_field", "document"),
                f"with {option('items', True)}",
            )
        else:
            self.refuse(("session",), f"without {option('items', True)}")
        if not self.phrases:
            self.refuse(("phrase_threshold",), f"without {option('phrases', True)}")
        return self


def default_min_count(tokens: int) -> int:
    """A small corpus cannot spare its rare words."""
    return 1 + sum(tokens >= size for size in (20_000, 300_000, 1_000_000, 3_000_000))
