"""Every error that firth raises on purpose. A message says what, where, and what to do."""

from collections.abc import Callable, Sequence

# The shell sets this to the function that gives a parameter's flag. Python and HTTP use the name itself.
flag_of: Callable[[str], str] | None = None


class FirthError(Exception):
    """The root of the tree."""


class InputError(FirthError, ValueError):
    """A parameter, an option or a user's file cannot be used as it is."""


class LimitError(InputError):
    """The input is past a stated limit."""


class ZeroVectorError(InputError):
    """A cosine was asked of a vector that has no direction."""


class ModelFileError(FirthError):
    """A `.firth` file is missing, foreign, cut short, damaged or too new."""


class UnknownWordError(FirthError, KeyError):
    """The model lacks the word, and may not or cannot estimate it."""

    def __init__(self, word: str, suggestions: Sequence[str] = (), message: str | None = None) -> None:
        self.word, self.suggestions = word, list(suggestions)
        if message is None:
            message = f"{quoted(word)} is not in the model."
            if suggestions:
                message += f" Did you mean {', '.join(map(quoted, suggestions))}?"
        self.message = message
        super().__init__(word, self.suggestions, message)

    def __str__(self) -> str:
        return self.message


def printable(text: str) -> str:
    """Users' text with control characters escaped, so that it cannot act on a terminal or split a log."""
    if text.isprintable():
        return text
    # Persian and Indic spelling needs the two joiners.
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    """Users' text as a message shows it."""
    return f'"{printable(text[:80])}{"…" if len(text) > 80 else ""}"'


def option(name: str, value: object = None) -> str:
    """A parameter as the caller types it: `min_count=5` in Python, and `--min-count 5` in the shell."""
    if flag_of is None:
        return f"{name}={'' if value is None else quoted(value) if isinstance(value, str) else value}"
    return flag_of(name) if value is None or value is True else f"{flag_of(name)} {value}"
