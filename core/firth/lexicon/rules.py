"""The synonyms file of Solr and Elasticsearch, as Lucene's SolrSynonymParser reads it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from firth.io.atomic import OutputKind
from firth.tokenization.letter_case import lowerable
from firth.tokenization.normal_forms import composed

HEADING = "# One-way synonyms, written by firth"
SYNONYMS = OutputKind.starting_with("a synonyms file that firth wrote", HEADING.encode())
LONGEST = 100  # characters; Lucene cuts a token at 255
_SYNTAX = re.compile(r"[\\,=#]")
_LINE_BREAK = re.compile("[\0-\x1f\x85\u2028\u2029]")
_SEPARATOR = re.compile(r"(?<=\w)[ _-]+(?=\w)")
# What Lucene's standard tokeniser keeps within a token (Unicode's UAX 29), as a pattern of categories.
_TOKEN = re.compile(r"(?:Ll|Lo|Lu|Nd)(?:L.|M[nc]|Nd|(?<=L.)'(?=L)|(?<=L.)\.(?=L)|(?<=Nd)[.,](?=Nd))*")


def term_of(word: str, is_id: bool) -> str | None:
    """The word as an engine's analyser would leave it, or None if the analyser would drop any of it.

    Solr compares a rule with tokens that are already split and in lower case. Elasticsearch refuses the
    whole file for one term that comes to nothing, such as "½", and would read "c++" as "c".
    """
    if is_id:
        return word.strip() if any(map(str.isalnum, word)) and not _LINE_BREAK.search(word) else None
    if word.isascii() and word.isalnum() and len(word) <= LONGEST:
        return word.lower()
    term = _SEPARATOR.sub(" ", lowerable(composed(word)).lower())
    shapes = ("".join(map(_category, token)) for token in term.split(" "))
    return term if len(term) <= LONGEST and all(map(_TOKEN.fullmatch, shapes)) else None


@lru_cache(maxsize=1 << 14)
def _category(character: str) -> str:
    """An engine's version of Unicode is unknown, so only what has held since 3.2 counts. Lucene drops 〆."""
    category = unicodedata.category(character)
    if character in "'.,〆" or category != unicodedata.ucd_3_2_0.category(character):
        return character
    return category


def rules(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """`a => a, b`: a rule replaces its left side, so the term itself comes first on the right."""
    synonyms = defaultdict(list)
    for pair in pairs:
        a, b = (_SYNTAX.sub(r"\\\g<0>", term) for term in pair)
        synonyms[a].append(b)
        synonyms[b].append(a)
    return [f"{term} => {', '.join([term, *synonyms[term]])}\n" for term in sorted(synonyms)]
