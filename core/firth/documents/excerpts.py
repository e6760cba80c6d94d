"""The part of a document that stands for it."""

import re
from collections.abc import Sequence

import numpy as np

from firth.io.markup import LONGEST_PASSAGE

# Pieces of up to half a passage, which end at a line's end if they can, or else a sentence's or a word's.
_PIECE = re.compile(r"(?s).{1,1000}\Z|.{400,999}\n|.{400,998}(?:[.!?] |[。！？])|.{1,999}\s|.{1,1000}")
_OPENING = re.compile(r".{10,200}?(?:[.!?](?=\s)|[。！？])|.{1,200}")


def opening(text: str) -> str:
    """The first line or sentence, which is often a title or a question."""
    return found[0] if (found := _OPENING.match(text)) else text


def matching_part(text: str, words: Sequence[tuple[float, Sequence[str]]]) -> str:
    """The two adjacent pieces that score best, given the weight and the spellings of each word of a query."""
    if len(text) <= LONGEST_PASSAGE:
        return text
    pieces = _PIECE.findall(text)
    lowered, scores = [piece.lower() for piece in pieces], np.zeros(len(pieces) - 1)
    for weight, spellings in words:
        held = np.zeros(len(pieces))
        for spelling in spellings:
            whole_word = rf"{re.escape(spelling)}(?![a-z])(?<![a-z].{{{len(spelling)}}})"
            held += [spelling in piece and bool(re.search(whole_word, piece)) for piece in lowered]
        scores += weight * (held[:-1] + held[1:]) ** 0.25  # Another word says more than the same one again.
    return "".join(pieces[scores.argmax() :][:2]).strip()
