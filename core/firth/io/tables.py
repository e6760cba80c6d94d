from pathlib import Path


def read_words(path: Path) -> list[str]:
    """A word list, one a line."""
    return [word for line in path.read_text("utf-8-sig").split("\n") if (word := line.strip(" \t"))]
