"""Models made from models (`add`, `concat`, `align`), and `diff`, which compares two."""

from firth.editing.adding import Added, add
from firth.editing.alignment import Aligned, align
from firth.editing.comparison import Difference, diff
from firth.editing.joining import Joined, concat

__all__ = ["Added", "Aligned", "Difference", "Joined", "add", "align", "concat", "diff"]
