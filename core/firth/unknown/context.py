from collections.abc import Sequence

from firth.space import Space
from firth.unknown.resolution import Resolution


def from_context(
    space: Space, word: str, sentences: Sequence[str], written: Resolution | None
) -> Resolution | None:
    return written
