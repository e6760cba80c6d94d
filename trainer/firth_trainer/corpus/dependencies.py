"""Words and their syntactic contexts, from CoNLL-U (Levy and Goldberg 2014)."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from firth.io.streams import read_lines
from firth.io.tables import at

INVERSE = "⁻¹"


class Node(NamedTuple):
    word: str
    head: int  # counted from 1; 0 is the root
    relation: str


def read_trees(path: Path, fold: Callable[[str], str]) -> Iterator[list[Node]]:
    tree: list[Node] = []
    line = 0

    def finished() -> list[Node]:
        if max(node.head for node in tree) > len(tree):
            raise at(path, line, "a HEAD in the sentence above names no word of it. Fix the sentence.")
        return tree

    for line, text in enumerate(read_lines(path), 1):
        if text.isspace():
            if tree:
                yield finished()
            tree = []
        elif not text.startswith("#"):
            cells = text.rstrip("\r\n").split("\t")
            if len(cells) != 10:
                raise at(
                    path, line, "this is not CoNLL-U, which has ten columns between tabs. Parse the text."
                )
            if "-" in cells[0] or "." in cells[0]:  # a multiword token or an empty node: not in the tree
                continue
            if cells[0] != str(len(tree) + 1) or not (cells[6].isascii() and cells[6].isdigit()):
                raise at(path, line, "words need IDs from 1 in each sentence, and a HEAD. Parse the text.")
            tree.append(Node(fold(cells[1]) or cells[1], int(cells[6]), cells[7]))
    if tree:
        yield finished()


def arcs(tree: list[Node]) -> Iterator[tuple[str, str]]:
    """Each (word, context). A head sees `modifier/relation`, and the modifier `head/relation⁻¹`.

    A preposition becomes part of its noun's relation (`obl:with`), so that the noun meets the verb.
    """
    markers: dict[int, list[str]] = {}
    for node in tree:
        if node.relation == "case":
            markers.setdefault(node.head, []).append(node.word)
    for number, node in enumerate(tree, 1):
        if node.head and node.relation not in ("punct", "case"):
            head, relation = tree[node.head - 1].word, ":".join([node.relation, *markers.get(number, ())])
            yield head, f"{node.word}/{relation}"
            yield node.word, f"{head}/{relation}{INVERSE}"
