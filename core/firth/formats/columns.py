"""Which columns of a table hold the words, their counts and the vectors."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from firth.errors import quoted
from firth.formats.ingest import Source
from firth.io import word_lists
from firth.io.word_lists import COUNT_NAMES

log = logging.getLogger(__name__)
Kind = Literal["text", "number", "list", "other"]
INDEX_NAMES = ("index", "", "unnamed: 0", "__index_level_0__")  # as pandas writes its index
WORD_NAMES = (*word_lists.WORD_NAMES, *INDEX_NAMES)
OTHER_NAMES = ("frequency", "freq", "rank", "norm")


@dataclass
class Columns:
    word: int
    values: list[int]  # a column for each dimension, or one of lists
    count: int | None


def choose_columns(source: Source, header: Sequence[str], kinds: Sequence[Kind]) -> Columns:
    names = [name.strip().casefold() for name in header]
    texts, numbers, lists = (
        [c for c, k in enumerate(kinds) if k == kind] for kind in ("text", "number", "list")
    )
    named = [c for name in WORD_NAMES for c in texts + numbers if names[c] == name]
    named = named or [c for c in numbers if names[c].endswith("_id")]
    candidates = [c for c in named if c in texts or names[c] in WORD_NAMES[:3]][:1] or texts or named[:1]
    listing = ", ".join(map(quoted, header[:8])) + ", …" * (len(header) > 8)
    if len(candidates) != 1:
        raise source.error(f'it is not clear which column holds the words: {listing}. Call it "word".')
    word = candidates[0]
    aside = {*WORD_NAMES, *COUNT_NAMES, *OTHER_NAMES}
    values = lists or [c for c in numbers if names[c] not in aside and not names[c].endswith("_id")]
    between = set(range(min(values, default=0), max(values, default=0))) - {*values, word}
    if not values or len(lists) > 1 or any(names[c] not in aside for c in between):
        raise source.error(
            f"it is not clear which columns hold the vectors: {listing}. "
            "Keep one column of lists, or a column of numbers for each dimension."
        )
    numbered = {c: re.fullmatch(r"(.*?)([0-9]{1,9})", names[c]) for c in values}
    places = {c: (match[1], int(match[2])) for c, match in numbered.items() if match}
    # Beside a series such as d0, d1, …, a column with another name is an id or a count, and no dimension.
    stems = Counter(stem for stem, _ in places.values())
    series = [c for c in values if (stems[places[c][0]] > 1 if c in places else stems[f"{names[c]}."])]
    if len(values) > len(series) > len(values) / 2:
        others = ", ".join(quoted(header[c]) for c in sorted({*values} - {*series}))
        message = "%s: the words are in the column %s. Left out, as no part of the vectors: %s."
        log.warning(message, source.stream.label, quoted(header[word]), others)
        values = series
    if len({places[c][0] if c in places else c for c in values}) == 1 and values[0] in places:
        values.sort(key=places.__getitem__)  # some tools sort columns as text: d1, d10, d2
    return Columns(word, values, next((c for c in numbers if names[c] in COUNT_NAMES), None))
