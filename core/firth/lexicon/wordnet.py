"""Reads WordNet's database files: data.*, index.* and *.exc, as wndb(5) describes them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from firth.errors import InputError
from firth.io.tables import at
from firth.lexicon.links import RELATIONS, Link, Relation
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


class WordNet:
    """Opening only splits the files into lines. An entry is parsed when a word needs it."""

    def __init__(self, folder: Path) -> None:
        folder = folder / "dict" if (folder / "dict").is_dir() else folder  # as Princeton's archive unpacks
        names = [
            name for part in PARTS_OF_SPEECH for name in (f"data.{part}", f"index.{part}", f"{part}.exc")
        ]
        if lacking := [name for name in names if not (folder / name).is_file()]:
            raise InputError(
                f"{folder} has no {lacking[0]}, so it is not WordNet. Name WordNet's folder ({INSTALLED}, "
                "after apt install wordnet-base), or a file of pairs."
            )
        self._parts = [_PartOfSpeech(folder, part) for part in PARTS_OF_SPEECH]

    def __iter__(self) -> Iterator[Link]:
        """A word's links come by part of speech, and within it the most common sense first."""
        with Progress("Reading WordNet", len(self._parts)) as progress:
            for part in self._parts:
                for word in part.words():
                    yield from part.links(word, RELATIONS)
                progress.advance()

    def links(self, word: str, relation: Relation) -> Iterator[Link]:
        for part in self._parts:
            yield from part.links(word.lower(), (relation,))


class _PartOfSpeech:
    def __init__(self, folder: Path, name: str) -> None:
        self._name, self._barred = name, NOT_NOUNS if name == "noun" else frozenset()
        self._synsets = _Entries(folder / f"data.{name}", _synset)
        self._senses = _Entries(folder / f"index.{name}", lambda fields: fields[-int(fields[2]) :])
        self._irregular = _Entries(folder / f"{name}.exc", lambda fields: fields[1:])
        self._endings = [rule.split(":") for rule in ENDINGS[name]]

    def words(self) -> Iterable[str]:
        """The lemmas, and all that may be inflections of them."""
        lemmas = self._senses.places
        forms = (w.removesuffix(old) + new for w in lemmas for old, new in self._endings if w.endswith(old))
        return dict.fromkeys([*self._irregular.places, *lemmas, *forms])

    def links(self, word: str, relations: Sequence[Relation]) -> Iterator[Link]:
        if word in self._barred:
            return
        found: list[Link] = []
        if "base_forms" in relations:
            found += [(word, "base_forms", base) for base in self._bases(word)]
        if word in self._senses.places and relations != ("base_forms",):
            for offset in self._senses[word]:
                found += self._sense_links(word, self._synsets[offset], relations)
        yield from (link for link in found if link[2].lower() not in self._barred)

    def _bases(self, form: str) -> list[str]:
        if form in self._irregular.places:
            return self._irregular[form]
        bases = [form.removesuffix(new) + old for old, new in self._endings if form.endswith(new)]
        # "bus" is not the plural of an abbreviation.
        return [
            base for base in bases if base in self._senses.places and (len(base) > 2 or self._name == "verb")
        ]

    def _sense_links(self, lemma: str, synset: Synset, relations: Sequence[Relation]) -> Iterator[Link]:
        for place, word in enumerate(synset.words, 1):
            if word.lower() == lemma:
                if "synonyms" in relations:
                    yield from ((word, "synonyms", other) for other in synset.words if other != word)
                for relation, offset, source, target in synset.pointers:
                    if relation in relations and source in (0, place):
                        others = self._synsets[offset].words
                        yield from (
                            (word, relation, o) for o in (others[target - 1 : target] if target else others)
                        )


def _synset(fields: list[str]) -> Synset:
    end = 4 + 2 * int(fields[3], 16)
    words = [word.partition("(")[0] for word in fields[4:end:2]]  # an adjective may be marked "galore(ip)"
    pointers = [
        Pointer(POINTERS[fields[i]], fields[i + 1], *divmod(int(fields[i + 3], 16), 256))
        for i in range(end + 1, end + 1 + 4 * int(fields[end]), 4)
        if fields[i] in POINTERS
    ]
    return Synset(words, pointers)


class _Entries(dict[str, T]):
    """The lines of a file by their first field."""

    def __init__(self, path: Path, parse: Callable[[list[str]], T]) -> None:
        self._path, self._parse = path, parse
        self._lines = path.read_text("utf-8-sig", "replace").split("\n")
        self.places = {line[: line.find(" ")]: place for place, line in enumerate(self._lines)}
        self.places.pop("", None)  # The licence is indented.

    def __missing__(self, key: str) -> T:
        if (place := self.places.get(key)) is None:
            raise InputError(
                f"{self._path} lacks an entry that is referred to. It is cut short, or from another version "
                "than the files beside it. Copy WordNet again."
            )
        try:
            self[key] = entry = self._parse(self._lines[place].partition("|")[0].split())
        except (ValueError, IndexError):
            raise at(self._path, place + 1, "this is not a WordNet entry. Copy WordNet again.") from None
        return entry
