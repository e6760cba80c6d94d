"""Reads a user's lexicon or block list."""

import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from firth.errors import InputError, quoted
from firth.io.streams import read_lines
from firth.io.tables import SAMPLE_LINES, SPACES, at, choose_separator, number, read_rows, split_rows
from firth.lexicon.links import Lexicon, Link, Relation, in_model
from firth.lexicon.wordnet import WordNet
from firth.space import Space

log = logging.getLogger(__name__)
# What the second word of a pair is to the first, and the first to the second.
BOTH_WAYS: dict[str, tuple[Relation, Relation]] = {
    "synonym": ("synonyms", "synonyms"),
    "similar": ("similar", "similar"),
    "antonym": ("antonyms", "antonyms"),
    "hypernym": ("hypernyms", "hyponyms"),
    "hyponym": ("hyponyms", "hypernyms"),
}
_HEADING = re.compile(
    r"(word|term|source|target|from|to|related|other|a|b)s?([ _-]?([12ab]|word|term))?", re.I
)
_RELATION_HEADING = re.compile(r"rel|type|kind|label", re.I)


def read_lexicon(path: Path, space: Space) -> Lexicon:
    """The links of the model's words, from WordNet's folder or a file of pairs."""
    lexicon = Lexicon.of(in_model(space, WordNet(path) if path.is_dir() else read_pairs(path)))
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
    usual, width = BOTH_WAYS["synonym"], 3  # Later columns are the user's own notes.
    rows = (row for row in read_rows(path, _is_data) if not _is_comment(row.cells))
    for place, (line, cells) in enumerate(rows):
        first, second, named = [*cells[:width], "", ""][:3]
        if place == 0 and (heading := _heading(first, second, named)):
            log.warning("%s: read as a heading, not as data: %s.", path, quoted(", ".join(cells)))
            usual, width = heading, 2 if named else 3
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
    lines = read_lines(path)
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    separator = choose_separator(sample, lambda cells: True).replace(SPACES, "\t")
    for line, written in split_rows(itertools.chain(sample, lines), separator, str(path)):
        cells = [cell.strip() for cell in written if cell.strip()]
        if not cells or _is_comment(cells) or [cell.casefold() for cell in cells[:2]] == ["word", "synonym"]:
            continue
        if len(cells) > 2 and number(cells[2]) is None:
            raise at(path, line, f"there are {len(cells)} words here. Write one word, or one pair, a line.")
        yield cells[:2]
        if len(cells) == 1:  # "hot dog" may be a phrase or a pair, and to block both is the safe reading
            yield cells[0].split()


def _relation(name: str) -> tuple[Relation, Relation] | None:
    return BOTH_WAYS.get(name.casefold().removesuffix("s"))


def _heading(first: str, second: str, named: str) -> tuple[Relation, Relation] | None:
    """The relation that a first row gives to the whole file, or None if the row is data."""
    names = [name.casefold().replace("opposite", "antonym") for name in (first, second)]
    # A pair may hold "similar" or "opposite", but hardly a word such as "antonym".
    technical = any(_relation(cell) and "nym" in cell.casefold() for cell in (first, second))
    usual = not named and all(_relation(name) or _HEADING.fullmatch(name) for name in names)
    if not second or _relation(named) or not (technical or usual):
        return None
    return _relation(names[1]) or (_relation(names[0]) or BOTH_WAYS["synonym"])[::-1]


def _is_data(cells: list[str]) -> bool:
    """A row with a misspelt relation must be refused, not passed over as a heading."""
    return len(cells) > 1 and not (len(cells) > 2 and _RELATION_HEADING.match(cells[2]))


def _is_comment(cells: list[str]) -> bool:
    """Only a lone # starts a comment, since a hashtag is a word."""
    return cells[0].partition(" ")[0] == "#"
