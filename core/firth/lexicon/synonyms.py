"""Writes a synonyms file for Solr and Elasticsearch, from a model's mutual neighbours."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from firth.errors import InputError, option, quoted
from firth.io.atomic import check_outputs, replacing
from firth.io.tables import read_words, write_csv
from firth.lexicon import wordnet
from firth.lexicon.files import read_blocked, read_lexicon
from firth.lexicon.filters import SynonymFilters
from firth.lexicon.links import SECTION, Lexicon, in_model, stored_lexicon
from firth.lexicon.mutual import mutual_neighbors, neighbor_scores
from firth.lexicon.word_sets import look_up
from firth.numerics.arrays import Ints, percentiles
from firth.runtime.settings import Settings
from firth.space import Space

log = logging.getLogger(__name__)
LANGUAGE_SAMPLE = 1000  # words
_SYNTAX = re.compile(r"[\\,=#]")  # what Lucene's SolrSynonymParser reads as its own


class SynonymSettings(Settings):
    k: Annotated[int, Field(ge=1, le=100, description="Each word must be among the other's k nearest.")] = 3
    percentile: Annotated[
        float,
        Field(ge=0, le=100, description="Keep pairs nearer than this percentage of the model's neighbours."),
    ] = 50
    top: Annotated[int, Field(ge=2, description="The frequency floor: use only this many words.")] = 20_000
    min_count: Annotated[int | None, Field(ge=1, description="Also leave out words seen fewer times.")] = None
    stop_words: Annotated[
        int | None,
        Field(ge=0, description="Leave out this many most frequent words. Default: 1%, and 100 at most."),
    ] = None
    within: Annotated[Path | None, Field(description="Pair only these words, one a line.")] = None
    block: Annotated[Path | None, Field(description="Words, or pairs, to leave out: one a line.")] = None
    lexicon: Annotated[
        Path | None,
        Field(description="More antonyms: WordNet's folder, or pairs. Default: WordNet, if it is installed."),
    ] = None
    review: Annotated[Path | None, Field(description="Write every pair and its verdict to this CSV.")] = None


class Pair(NamedTuple):
    word: str
    synonym: str
    score: float
    percentile: float
    verdict: str


@dataclass
class Written:
    words: int  # that were searched
    rules: int
    pairs: dict[str, int]  # by verdict
    lexicons: list[str]


def write_synonyms(space: Space, output: Path, settings: SynonymSettings) -> Written:
    check_outputs(
        [output, settings.review], [space.file.path, settings.within, settings.block, settings.lexicon]
    )
    blocks = read_blocked(settings.block) if settings.block else []
    blocked = {frozenset(_key(space, word) for word in words) for words in blocks}
    frequent = _frequent(space, settings)
    rows = _listed(space, settings.within, frequent) if settings.within else frequent
    if len(rows) < 2:
        raise InputError(
            "Fewer than two words are left to pair. "
            f"Loosen {option('top')}, {option('min_count')}, {option('stop_words')} or {option('within')}."
        )
    lexicons = _lexicons(space, settings.lexicon)
    filters = SynonymFilters(list(lexicons.values()))
    mutual = mutual_neighbors(space.vectors, rows, settings.k)
    # Among a short list even the nearest words are far apart, so the scale comes from the whole model.
    standing = percentiles(mutual.scores, neighbor_scores(space.vectors, frequent, settings.k))
    pairs = []
    for first, second, score, percentile in zip(*(part.tolist() for part in mutual), standing, strict=True):
        a, b = space.words[first], space.words[second]
        verdict = filters.to(a, b) or ("kept" if percentile >= settings.percentile else "too far")
        keys = _key(space, a), _key(space, b)
        if not blocked.isdisjoint(map(frozenset, (keys, keys[:1], keys[1:]))):
            verdict = "blocked"
        pairs.append(Pair(a, b, round(score, 4), round(percentile, 1), verdict))
    rules = list(_rules(space, pairs))
    with replacing(output) as draft:
        heading = f"# One-way synonyms, written by firth from model version {space.file.version}.\n"
        draft.write_text(heading + "".join(rules), "utf-8", newline="\n")
        if settings.review:
            write_csv(settings.review, [Pair._fields, *pairs])
    return Written(len(rows), len(rules), dict(Counter(pair.verdict for pair in pairs)), list(lexicons))


def _frequent(space: Space, settings: SynonymSettings) -> Ints:
    """The rows between the stop words and the floor that can be searched for, each in one letter case."""
    frequency, size = space.frequency, len(space.words)
    if settings.min_count and frequency.counts is None:
        raise InputError(
            f"{option('min_count')} needs word counts, and this model has none. Use {option('top')} instead."
        )
    if not frequency.known and (settings.top < size or settings.stop_words):
        raise InputError(
            "This model does not say which of its words are frequent, so there can be no floor and no stop "
            f"words. Pass {option('top', size)} to use them all, and {option('within')} to name those "
            "that matter."
        )
    stop = settings.stop_words
    if stop is None:
        stop = min(100, size // 100) if frequency.known and not space.items else 0
    rows = frequency.most_frequent(settings.top)
    usable = space.vectors.scales[rows] > 0
    if settings.min_count and frequency.counts is not None:
        usable &= frequency.counts[rows] >= settings.min_count
    usable[:stop] = False
    firsts: dict[str, int] = {}
    for place, row in enumerate(rows.tolist()):
        text = _key(space, space.words[row])
        # Elasticsearch refuses a whole file for one term that its analyser reduces to nothing.
        if any(map(str.isalnum, text)) and not any(c < " " or c in "\x85\u2028\u2029" for c in text):
            firsts.setdefault(text, place)
    places = np.fromiter(firsts.values(), np.int64)
    return rows[places[usable[places]]]


def _listed(space: Space, path: Path, frequent: Ints) -> Ints:
    listed = look_up(space, read_words(path))
    if listed.missing:
        first = quoted(listed.missing[0])
        log.warning("%s: words not in the model: %d, the first %s.", path, len(listed.missing), first)
    wanted = {_key(space, space.words[row]): row for row in listed.rows.tolist()}
    rows = [row for row in frequent.tolist() if wanted.pop(_key(space, space.words[row]), None) is not None]
    if wanted:
        log.warning(
            "%s: words left out as too rare or too common: %d, the first %s. "
            f"See {option('top')} and {option('stop_words')}.",
            path,
            len(wanted),
            quoted(space.words[min(wanted.values())]),
        )
    return np.array(rows, np.int64)


def _lexicons(space: Space, path: Path | None) -> dict[str, Lexicon]:
    found = {"the model's own": stored_lexicon(space)} if SECTION in space.file else {}
    if path:
        found[str(path)] = read_lexicon(path, space)
    elif not space.items and (wordnet.INSTALLED / "data.noun").is_file():
        english = Lexicon.of(in_model(space, wordnet.read_wordnet(wordnet.INSTALLED)))
        if not found and not _knows_most(english, space):
            log.warning(
                "WordNet is English, and lacks most of this model's words, so their opposites are kept. "
                f"Pass {option('lexicon')} with antonyms in the model's language."
            )
        found[str(wordnet.INSTALLED)] = english
    if not found and not space.items:
        log.warning(
            'No antonyms are known, so rules like "hot => cold" are kept. '
            f"Pass {option('lexicon')}, or install WordNet (apt install wordnet-base)."
        )
    return found


def _knows_most(lexicon: Lexicon, space: Space) -> bool:
    words = [space.words[row] for row in space.frequency.most_frequent(LANGUAGE_SAMPLE).tolist()]
    return 2 * sum(any(lexicon.related(word).values()) for word in words) > len(words)


def _rules(space: Space, pairs: Sequence[Pair]) -> Iterator[str]:
    """`a => a, b`: a rule replaces its left side, so the word itself comes first on the right."""
    synonyms = defaultdict(list)
    for pair in pairs:
        if pair.verdict == "kept":
            a, b = (_SYNTAX.sub(r"\\\g<0>", _searched(space, word)) for word in (pair.word, pair.synonym))
            synonyms[a].append(b)
            synonyms[b].append(a)
    return (f"{word} => {', '.join([word, *synonyms[word]])}\n" for word in sorted(synonyms))


def _searched(space: Space, word: str) -> str:
    """The word as it stands in a document: a phrase has spaces."""
    return (word if space.items else word.replace("_", " ")).strip()


def _key(space: Space, word: str) -> str:
    return word if space.items else unicodedata.normalize("NFKC", _searched(space, word)).casefold()
