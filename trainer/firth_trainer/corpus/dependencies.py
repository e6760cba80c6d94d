"""Words and their syntactic contexts, from CoNLL-U (Levy and Goldberg 2014)."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from firth.io.streams import open_bytes, read_lines, suffix_of
from firth.io.tables import at
from firth_trainer.corpus.sources import File, find_files

INVERSE = "⁻¹"
FIRST_WORD = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*#.*\n)*\s*1(?:-[0-9]+)?(?:\t[^\t\n]*){9}\n")


class Node(NamedTuple):
    word: str
    head: int  # counted from 1; 0 is the root
    relation: str


def treebank_files(paths: list[Path]) -> list[File]:
    """A treebank's folder also holds a README, a licence and the plain text, which are left out."""
    chosen: list[Path] = []
    for path in paths:
        files = [file.path for file in find_files([path])]
        trees = list(filter(_has_trees, files)) if path.is_dir() else []
        chosen += trees or files
    return find_files(chosen)


def _has_trees(path: Path) -> bool:
    with open_bytes(path) as stream:
        return suffix_of(path) in (".conllu", ".conll") or FIRST_WORD.match(stream.peek()) is not None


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
            if "-" in cells[0] or "." in cells[0]:  # Multiword tokens and empty nodes are not in the tree.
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
