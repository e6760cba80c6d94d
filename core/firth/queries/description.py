"""What `firth info` and `/models` say of a model."""

from dataclasses import dataclass
from typing import Any

from firth.build.contents import history
from firth.search.searcher import describe_search
from firth.space import Space


@dataclass
class Description:
    version: str
    words: int
    dim: int
    precision: str
    items: bool
    tokenizer: str
    frequency: str  # what is known of it: counts, order or unknown
    search: dict[str, Any]  # how it is searched, and the recall that was measured
    format_version: int
    bytes: int
    sections: dict[str, int]  # bytes in each
    made: list[dict[str, Any]]


def describe(space: Space) -> Description:
    file, frequency = space.file, space.frequency
    return Description(
        version=file.version,
        words=len(space.words),
        dim=space.vectors.dim,
        precision=space.vectors.directions.dtype.name,
        items=space.items,
        tokenizer=space.tokenizer,
        frequency="counts" if frequency.counts is not None else "order" if frequency.known else "unknown",
        search=describe_search(space),
        format_version=file.format_version,
        bytes=file.size,
        sections={name: file.bytes_in(name) for name in file.names(derived=False) + file.names(derived=True)},
        made=history(space),
    )
