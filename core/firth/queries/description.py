"""What `firth info` and `/models` say of a model."""

import itertools
from dataclasses import dataclass, field
from typing import Any, Literal

from firth.build.contents import history
from firth.documents.collection import DOCUMENTS
from firth.labels.classifier import CLASSIFIER, classifier_of
from firth.nearest.searcher import describe_search
from firth.numerics.arrays import top_k, unit
from firth.space import Space

Kind = Literal["words", "items", "documents", "classifier"]
EXAMPLES, EXAMPLE_WORDS = 4, 4
TRIED_TEXTS, TRIED_LABELS, TRIED_TERMS, KEYWORDS = 20, 12, 3000, 3  # These only bound the work for examples.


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
    kind: Kind = "words"
    examples: list[str] = field(default_factory=list)  # some of its words or ids
    example_texts: list[str] = field(default_factory=list)  # for a collection or a classifier, texts to try


def describe(space: Space) -> Description:
    file, frequency = space.file, space.frequency
    return Description(
        version=file.version,
        words=space.words.key_count,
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
        kind=_kind(space),
        examples=_examples(space),
        example_texts=_example_texts(space),
    )


def _kind(space: Space) -> Kind:
    if CLASSIFIER in space.file:
        return "classifier"
    return "words" if not space.items else "documents" if DOCUMENTS in space.file else "items"


def _examples(space: Space) -> list[str]:
    """Frequent ones, but past the function words, which say little about a model."""
    first = 0 if space.items else min(1500, len(space.words) // 10)
    rows = [row for row in range(first, min(first + 200, len(space.words))) if not space.vectors.is_zero(row)]
    words = [space.words[row] for row in rows]
    return sorted(words, key=lambda word: not (space.items or (word.isalpha() and len(word) > 4)))[:EXAMPLES]


def _example_texts(space: Space) -> list[str]:
    if CLASSIFIER in space.file:
        return space.part(_label_keywords)
    if DOCUMENTS not in space.file:
        return []
    arrays = space.file.section(DOCUMENTS, verify=False).arrays
    bounds = itertools.pairwise(arrays["excerpt_offsets"][: TRIED_TEXTS + 1].tolist())
    texts = (arrays["excerpts"][start:end].tobytes().decode(errors="replace") for start, end in bounds)
    # A passage begins with a line such as "Title > Heading", of which the last part says most.
    headings = (text.strip().partition("\n")[0].rpartition(" > ")[2] for text in texts)
    starts = (" ".join(heading.split()[:EXAMPLE_WORDS])[:40].strip() for heading in headings)
    return list(dict.fromkeys(filter(None, starts)))[:EXAMPLES]


def _label_keywords(space: Space) -> list[str]:
    """A classifier does not keep its examples' texts, so these are the terms most typical of each label."""
    classifier = space.part(classifier_of)
    terms = list(itertools.islice(classifier.terms, TRIED_TERMS))
    centres = space.vectors.unit(slice(None))
    cosines = (centres - centres.mean(axis=0))[:TRIED_LABELS] @ unit(classifier.means(terms)[0][1]).T
    texts = []
    for row in cosines:
        # Of the terms that begin alike, as a word's forms do, the nearest is kept.
        stems: dict[str, str] = {}
        for place in top_k(row, 2 * KEYWORDS):
            stems.setdefault(terms[place][:3], terms[place])
        texts.append(" ".join(list(stems.values())[:KEYWORDS]))
    labelled = zip(texts, classifier.predict(texts), strict=True)
    return [text for text, found in labelled if found.label is not None][:EXAMPLES]
