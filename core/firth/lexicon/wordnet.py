"""Reads WordNet's database files: data.*, index.* and *.exc, as wndb(5) describes them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from firth.errors import InputError
from firth.lexicon.links import Link, Relation
from firth.runtime.progress import Progress

T = TypeVar("T")
INSTALLED = Path("/usr/share/wordnet")  # by the package wordnet-base
PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
POINTERS: dict[str, Relation] = {
    "!": "antonyms",
    "&": "similar",
    "@": "hypernyms",
    "@i": "hypernyms",
    "~": "hyponyms",
    "~i": "hyponyms",
}
# The regular endings of morphy(7), as base:inflected.
ENDINGS = {
    "noun": [":s", "s:ses", "x:xes", "z:zes", "ch:ches", "sh:shes", "man:men", "y:ies"],
    "verb": [":s", "y:ies", ":es", "e:ed", ":ed", "e:ing", ":ing"],
    "adj": [":er", ":est", "e:er", "e:est"],
    "adv": [],
}
# WordNet has no pronouns, prepositions or auxiliaries, but has rare nouns that are spelled like them.
# Left in, those would tie "he" to helium, "or" to Oregon and "can" to tin.
NOT_NOUNS = frozenset(
    "a am an are as at be being by can do does has have he her his i in is it its may me might "  # noqa: SIM905
    "more must no now or out over so then there this thus us was while who why will".split()
)


class Pointer(NamedTuple):
    relation: Relation
    offset: str
    source: int  # the word's place in its synset, from 1; 0 for a pointer between whole synsets
    target: int


class Synset(NamedTuple):
    words: list[str]
    pointers: list[Pointer]


def read_wordnet(folder: Path) -> Iterator[Link]:
    """A word's links come by part of speech, and within it the most common sense first."""
    folder = folder / "dict" if (folder / "dict").is_dir() else folder  # as Princeton's archive unpacks
    names = [name for part in PARTS_OF_SPEECH for name in (f"data.{part}", f"index.{part}", f"{part}.exc")]
    if lacking := [name for name in names if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} has no {lacking[0]}, so it is not WordNet. Name WordNet's folder ({INSTALLED}, "
            "after apt install wordnet-base), or a file of pairs."
        )
    with Progress("Reading WordNet", len(PARTS_OF_SPEECH)) as progress:
        for part in PARTS_OF_SPEECH:
            barred = NOT_NOUNS if part == "noun" else frozenset()
            try:
                for word, relation, other in _links(folder, part):
                    if word.lower() not in barred and other.lower() not in barred:
                        yield word, relation, other
            except LookupError:
                raise InputError(
                    f"{folder / f'data.{part}'} lacks an entry that is referred to. It is cut short, or "
                    f"from another version than index.{part}. Copy WordNet again."
                ) from None
            progress.advance()


def _links(folder: Path, part: str) -> Iterator[Link]:
    synsets = dict(_entries(folder / f"data.{part}", _synset))
    irregular = list(_entries(folder / f"{part}.exc", lambda fields: (fields[0], fields[1:])))
    yield from ((form, "base_forms", base) for form, bases in irregular for base in bases)
    exceptions = {form for form, _ in irregular}
    endings = [rule.split(":") for rule in ENDINGS[part]]
    for lemma, offsets in _entries(folder / f"index.{part}", _senses):
        for offset in offsets:
            yield from _sense_links(lemma, synsets[offset], synsets)
        if len(lemma) > 2 or part == "verb":  # "bus" is not the plural of an abbreviation
            for old, new in endings:
                if lemma.endswith(old) and (form := lemma.removesuffix(old) + new) not in exceptions:
                    yield form, "base_forms", lemma


def _sense_links(lemma: str, synset: Synset, synsets: dict[str, Synset]) -> Iterator[Link]:
    for place, word in enumerate(synset.words, 1):
        if word.lower() == lemma:
            yield from ((word, "synonyms", other) for other in synset.words if other != word)
            for relation, offset, source, target in synset.pointers:
                if source in (0, place):
                    others = synsets[offset].words
                    yield from ((word, relation, o) for o in ([others[target - 1]] if target else others))


def _synset(fields: list[str]) -> tuple[str, Synset]:
    end = 4 + 2 * int(fields[3], 16)
    words = [word.partition("(")[0] for word in fields[4:end:2]]  # an adjective may be marked "galore(ip)"
    pointers = [
        Pointer(POINTERS[fields[at]], fields[at + 1], *divmod(int(fields[at + 3], 16), 256))
        for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4)
        if fields[at] in POINTERS
    ]
    return fields[0], Synset(words, pointers)


def _senses(fields: list[str]) -> tuple[str, list[str]]:
    return fields[0], fields[-int(fields[2]) :]


def _entries(path: Path, parse: Callable[[list[str]], T]) -> Iterator[T]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if not line[0].isspace():  # the licence is indented
                try:
                    yield parse(line.partition("|")[0].split())
                except (ValueError, IndexError):
                    raise InputError(
                        f"{path}, line {number}: this is not a WordNet entry. Copy WordNet again."
                    ) from None
