"""Writes a synonyms file for Solr and Elasticsearch, from a model's mutual neighbours."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from firth.errors import InputError, option, quoted
from firth.io.atomic import check_output, replacing
from firth.io.reports import report_kind, write_csv
from firth.io.word_lists import read_words
from firth.lexicon import wordnet
from firth.lexicon.files import read_blocked, read_lexicon
from firth.lexicon.filters import RelationLookup, SynonymFilters, language_of_words, lookup_in
from firth.lexicon.links import RELATIONS, SECTION, stored_lexicon
from firth.lexicon.rules import HEADING, SYNONYMS, rules, term_of
from firth.lexicon.word_sets import look_up
from firth.nearest.exact import nearest_others
from firth.numerics.arrays import Floats, Ints, percentiles
from firth.runtime.settings import Settings
from firth.space import Space

log = logging.getLogger(__name__)
LANGUAGE_SAMPLE = 1000  # So many frequent words show whether WordNet knows the model's language.
SCORE_SAMPLE = 2000  # A percentile from this many words is within about a point.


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
        Field(description="Synonyms to keep and antonyms to drop: WordNet's folder, or a file of pairs."),
    ] = None
    related: Annotated[
        bool, Field(description="Also keep the pairs that no lexicon confirms. Unreviewed, they harm search.")
    ] = False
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
    inputs = space.file.path, settings.within, settings.block, settings.lexicon
    check_output(output, SYNONYMS, *inputs)
    check_output(settings.review, report_kind(*Pair._fields), output, *inputs)
    blocks = read_blocked(settings.block) if settings.block else []
    blocked = {frozenset(_key(space, word) for word in words) for words in blocks}
    frequent = _frequent(space, settings)
    rows = _listed(space, settings.within, frequent) if settings.within else frequent
    if len(rows) < 2:
        raise InputError(
            "Fewer than two words are left to pair. "
            f"Loosen {option('top')}, {option('min_count')}, {option('stop_words')} or {option('within')}."
        )
    lexicons = _lexicons(space, settings)
    filters = SynonymFilters(list(lexicons.values()), language_of_words(space))
    # Even WordNet's main synonyms lower search scores a little, so they need a lexicon that the user chose.
    chosen = bool(settings.lexicon) or SECTION in space.file
    mutual = _mutual_neighbors(space, rows, settings.k)
    # Among a short list even the nearest words are far apart, so the scale comes from the whole model.
    sample = frequent[:: max(1, len(frequent) // SCORE_SAMPLE)]
    found, typical = nearest_others(space.vectors, sample, settings.k, frequent)
    ranks = percentiles(mutual[2], typical[found >= 0])
    pairs = []
    for first, second, score, percentile in zip(*(part.tolist() for part in mutual), ranks, strict=True):
        a, b = space.words[first], space.words[second]
        if percentile < settings.percentile:
            verdict = "too far"
        elif not space.items and filters.one_word(a, b):
            verdict = "kept"
        elif settings.related or space.items or (chosen and filters.synonyms(a, b)):
            verdict = filters.reason_to_drop(a, b) or "kept"
        else:  # Finding the reason takes most of the time, and only a reviewer needs it.
            verdict = (settings.review and filters.reason_to_drop(a, b)) or "only related"
        keys = _key(space, a), _key(space, b)
        if not blocked.isdisjoint(map(frozenset, (keys, keys[:1], keys[1:]))):
            verdict = "blocked"
        pairs.append(Pair(a, b, round(score, 4), round(percentile, 1), verdict))
    term = partial(term_of, is_id=space.items)
    lines = rules((str(term(pair.word)), str(term(pair.synonym))) for pair in pairs if pair.verdict == "kept")
    with replacing(output, SYNONYMS) as draft:
        heading = f"{HEADING} from model version {space.file.version}.\n"
        draft.write_text(heading + "".join(lines), "utf-8", newline="\n")
        if settings.review:
            write_csv(settings.review, [Pair._fields, *pairs])
    return Written(len(rows), len(lines), dict(Counter(pair.verdict for pair in pairs)), list(lexicons))


def _mutual_neighbors(space: Space, rows: Ints, k: int) -> tuple[Ints, Ints, Floats]:
    """The pairs of `rows` that are each among the other's k nearest, and their cosines, highest first."""
    (found, scores), size = nearest_others(space.vectors, rows, k, rows), len(space.words)
    own = np.broadcast_to(rows[:, None], found.shape)
    chosen = (own < found) & np.isin(own * size + found, (found * size + own)[found >= 0])
    order = np.argsort(-scores[chosen], kind="stable")
    return own[chosen][order], found[chosen][order], scores[chosen][order]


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
        if term := term_of(space.words[row], space.items):
            firsts.setdefault(term if space.items else term.casefold(), place)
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


def _lexicons(space: Space, settings: SynonymSettings) -> dict[str, RelationLookup]:
    found = {"the model's own": lookup_in(stored_lexicon(space), space)} if SECTION in space.file else {}
    path, needs_antonyms = settings.lexicon, settings.related and not space.items
    if path:
        lexicon = wordnet.WordNet(path) if path.is_dir() else read_lexicon(path, space)
        found[str(path)] = lookup_in(lexicon, space)
    elif not space.items and (wordnet.INSTALLED / "data.noun").is_file():
        english = lookup_in(wordnet.WordNet(wordnet.INSTALLED), space)
        if needs_antonyms and not found and not _knows_most(english, space):
            log.warning(
                "WordNet is English, and lacks most of this model's words, so their opposites are kept. "
                f"Pass {option('lexicon')} with antonyms in the model's language."
            )
        found[str(wordnet.INSTALLED)] = english
    if needs_antonyms and not found:
        log.warning(
            'No antonyms are known, so rules like "hot => cold" are kept. '
            f"Pass {option('lexicon')}, or install WordNet (apt install wordnet-base)."
        )
    return found


def _knows_most(lookup: RelationLookup, space: Space) -> bool:
    words = [space.words[row] for row in space.frequency.most_frequent(LANGUAGE_SAMPLE).tolist()]
    return 2 * sum(any(lookup(word, relation) for relation in RELATIONS) for word in words) > len(words)


def _key(space: Space, word: str) -> str:
    """Spellings that an engine cannot tell apart have one key."""
    return word if space.items else (term_of(word, False) or word).casefold()
