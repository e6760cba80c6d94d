"""Reads a user's lexicon or block list."""

from collections.abc import Iterator
from pathlib import Path

from firth.errors import InputError, quoted
from firth.io.delimited import MARKS, SPACES
from firth.io.tables import Column, at, number, open_table
from firth.lexicon.links import Lexicon, Link, Relation, spelled_as_in
from firth.lexicon.wordnet import WordNet
from firth.space import Space

# What the second word of a pair is to the first, and the first to the second.
BOTH_WAYS: dict[str, tuple[Relation, Relation]] = {
    "synonym": ("synonyms", "synonyms"),
    "similar": ("similar", "similar"),
    "antonym": ("antonyms", "antonyms"),
    "hypernym": ("hypernyms", "hyponyms"),
    "hyponym": ("hyponyms", "hypernyms"),
}
FIRST = Column(["a"], pattern="(word|term)[1a]?|source|from")
SECOND = Column(["b"], pattern=f"(word|term)[2b]|target|to|related|({'|'.join(BOTH_WAYS)}|opposite)s?")
RELATION = Column(["relation", "relationship", "rel", "type", "kind", "label"])


def read_lexicon(path: Path, space: Space) -> Lexicon:
    """The links of the model's words, from WordNet's folder or a file of pairs."""
    stored, links = spelled_as_in(space), WordNet(path) if path.is_dir() else read_pairs(path)
    own = ((word, relation, stored(b)) for a, relation, b in links if (word := stored(a)) in space.words)
    lexicon = Lexicon.of(link for link in own if link[0] != link[2])
    if not any(other in space.words for _, _, other in lexicon):
        raise InputError(
            f"{path} links no two words of the model. Check its language and spelling, and that it holds "
            "a pair on each line."
        )
    return lexicon


def read_pairs(path: Path) -> Iterator[Link]:
    """Rows of two words and, unless they are synonyms, what the second is to the first.

    A heading such as `word, antonym` says it for the whole file.
    """
    with open_table(path, (*MARKS, SPACES)) as table:
        names, rows = table.by_position(lambda cells: len(cells) > 1, FIRST, SECOND, RELATION)
        usual, width = BOTH_WAYS["synonym"], 3  # Later columns are the user's own notes.
        for position, (line, cells) in enumerate(rows):
            first, second, named = [*cells[:width], "", ""][:3]
            if not (position or names or _relation(named)) and (relation := _heading(first, second)):
                table.warn_of([(line, cells)])
                usual, width = relation, 2 if named else 3
                continue
            if not first or not second or (named and not _relation(named)):
                problem = f"{quoted(named)} is not a relation" if first and second else "this is not a pair"
                raise at(
                    path,
                    line,
                    f"{problem}. Write two words on each line, and after them nothing or "
                    f"one of: {', '.join(BOTH_WAYS)}. Separate them with commas or tabs if they hold spaces.",
                )
            forward, backward = _relation(named) or usual
            yield first, forward, second
            yield second, backward, first


def read_blocked(path: Path) -> Iterator[list[str]]:
    """Single words and pairs. A row of the review table counts as its pair."""
    with open_table(path) as table:
        for line, cells in table.by_position(bool, FIRST, Column(["synonym"])).rows:
            if len(cells) > 2 and number(cells[2]) is None:
                raise at(path, line, f"there are {len(cells)} words. Write one word, or one pair, a line.")
            yield cells[:2]
            if len(cells) == 1:  # "hot dog" may be a phrase or a pair, and to block both is the safe reading
                yield cells[0].split()


def _heading(first: str, second: str) -> tuple[Relation, Relation] | None:
    """The relation that a first row gives to the whole file, or None if the row is data."""
    # A pair may hold "similar" or "opposite", but hardly a word such as "antonym".
    technical = any(_relation(cell) and "nym" in cell.casefold() for cell in (first, second))
    if not (technical or (FIRST.find([first]) and SECOND.find([second]))):
        return None
    forward = _relation(second.casefold().replace("opposite", "antonym"))
    return forward or (_relation(first) or BOTH_WAYS["synonym"])[::-1]


def _relation(name: str) -> tuple[Relation, Relation] | None:
    return BOTH_WAYS.get(name.casefold().removesuffix("s"))
