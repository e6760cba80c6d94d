"""Text to tokens. No token spans white space, so a corpus can be tokenised one distinct chunk at a time."""

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import regex

from firth.errors import quoted
from firth.space import Space
from firth.tokenization.letter_case import TURKISH, USUAL, Casing, casing_of, is_turkish
from firth.tokenization.normal_forms import ELISION, composed, normalized
from firth.tokenization.phrases import Phrases
from firth.tokenization.segmentation import UNSPACED_RUN, by_dictionary, by_vocabulary

TokenizerName = Literal["words", "turkish", "whitespace", "unicode"]
DEFAULT = "words"
IMPORTED = "vocabulary"  # For vectors whose corpus was split by some other program.

# Marks and joiners belong to the word (Hindi, Persian); so do an inner apostrophe and a number's separators.
# No group repeats possessively, since `re` can loop for ever on that before Python 3.11.5.
_ALNUM, _REST = r"[\p{L}\p{N}]", r"[\p{L}\p{N}\p{M}]*+"
_JOINT = rf"[\u200c\u200d_']++{_ALNUM}|(?<=\d)[.,]\d"
_RELEASED_WORD = rf"{_ALNUM}{_REST}(?:(?:{_JOINT}){_REST})*"
_KINDS_OF_WORD = "|".join(
    [
        r"[a-z]++(?=[.,;:!?)]?(?:\s|$))",  # The commonest case comes first, for speed.
        ELISION,
        rf"\p{{L}}(?:\.\p{{L}})+(?!{_ALNUM}|\p{{M}})",  # u.s, e.g
        rf"\p{{L}}{{1,2}}&\p{{L}}{{1,2}}(?!{_ALNUM}|\p{{M}})",  # at&t, r&b
        rf"[a-z]\#(?!{_ALNUM})",  # c#
        r"(?:(?<![^\s(])\.(?=[a-z]{2})|(?<!-)[a-z]-(?=[a-z]{3}))?"  # .net, e-mail
        rf"{_ALNUM}{_REST}(?:(?:{_JOINT}"
        r"|(?<=\p{L})-\d"  # covid-19
        r"|(?<=l)·l|(?<=\p{Hebrew})[\"׳״]\p{Hebrew}"  # Catalan's col·lecció, Hebrew's acronyms
        rf"){_REST})*(?:(?<=[a-z])\+\+(?!\p{{L}}))?",  # c++
        r"(?![©®™])(?=\p{Extended_Pictographic})\X",  # An emoji.
        # A flag. \X would count back to the start of a run of flags for each of them.
        r"\p{Regional_Indicator}{1,2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+",
    ]
)
_WORD = rf"(?=[^\s,])(?:{_KINDS_OF_WORD})"
# Widths, typefaces, ligatures and radicals are ways to print a letter. NFKC would change far more than these.
_PRINTED = regex.compile(
    r"[\p{dt=Wide}\p{dt=Narrow}\p{dt=Font}\p{dt=Initial}\p{dt=Medial}\p{dt=Final}\p{dt=Isolated}"
    r"\p{Block=Alphabetic_Presentation_Forms}\p{Block=Kangxi_Radicals}]+"
)
_TYPESETTING = re.compile("[’‘ʼ‐‑\u00ad\u2060]")
_TYPED = {"’": "'", "‘": "'", "ʼ": "'", "‐": "-", "‑": "-", "\u00ad": "", "\u2060": ""}
_PAST_ALPHABETS = re.compile("[\u0e00-\u1fff\u2100-\U0010ffff]")  # A quick test before the slower ones.
_CLASS = re.compile(r"\[(?:\\.|[^]\\])+\]|\\p\{.+?\}|\\.")  # In a pattern: a set, a property or an escape.
_SIGN = re.compile(r"[-&]|\.(?!\d)")


@dataclass(frozen=True)
class Tokenizer:
    fold: Callable[[str], str]  # Gives the spelling in which tokens are kept.
    token: str  # A regular expression.
    segment: Callable[[str], Iterable[str]] | None = None  # Splits a run of a script without spaces.
    refine: Callable[[list[str]], list[str]] = list  # Splits tokens that a model lacks.

    def __call__(self, text: str) -> list[str]:
        return self._tokens(text, self.token)

    def by_line(self, text: str) -> list[str]:
        """The tokens of many lines in one call, with a "\\n" for each line's end."""
        return self._tokens(text, rf"\n|{self.token}")

    def _tokens(self, text: str, pattern: str) -> list[str]:
        text, segment = self.fold(text), self.segment
        if segment and not text.isascii() and _PAST_ALPHABETS.search(text):
            text = UNSPACED_RUN.sub(lambda run: f" {' '.join(segment(run[0]))} ", text)
        return self.refine(_finder(pattern, text.isascii())(text))


@cache
def _finder(pattern: str, only_ascii: bool) -> Callable[[str], list[str]]:
    """Compiled at first use, which keeps it out of every command's start.

    The standard library's engine is several times as fast, but lacks Unicode's properties. For ASCII text,
    each class of characters can be replaced with its ASCII members.
    """
    if only_ascii:
        return re.compile(_CLASS.sub(_ascii_members, pattern)).findall
    return regex.compile(pattern).findall


def _ascii_members(piece: re.Match[str]) -> str:
    members = regex.findall(piece[0], "".join(map(chr, range(128))))
    return f"[{re.escape(''.join(members))}]" if members else r"[^\x00-\x7f]"


def _fold(casing: Casing, text: str) -> str:
    if not text.isascii():
        if _PAST_ALPHABETS.search(text):
            text = _PRINTED.sub(lambda run: normalized("NFKC", run[0]), text)
        text = composed(_TYPESETTING.sub(lambda sign: _TYPED[sign[0]], text))
    return casing.lower(text)


def _released_fold(text: str) -> str:
    return normalized("NFKC", text).lower().replace("’", "'").replace("\u00ad", "")


_WORDS = Tokenizer(partial(_fold, USUAL), _WORD, by_dictionary)
# A model names its tokeniser, so what a released name does must never change.
TOKENIZERS: dict[str, Tokenizer] = {
    DEFAULT: _WORDS,
    "turkish": replace(_WORDS, fold=partial(_fold, TURKISH)),
    IMPORTED: _WORDS,
    "whitespace": Tokenizer(str, r"[^\s\x1c-\x1f]+"),  # As str.split.
    "unicode": Tokenizer(_released_fold, _RELEASED_WORD),
}


def default_for(sample: str) -> str:
    """The name of the tokeniser for a corpus that begins with this text."""
    return "turkish" if is_turkish(sample) else DEFAULT


def word_tokenizer(space: Space) -> Tokenizer:
    """The model's tokeniser, without its phrases. Get it with `space.part(word_tokenizer)`."""
    if (tokenizer := TOKENIZERS.get(space.tokenizer)) is None:
        raise space.file.damaged(f"it names the unknown tokeniser {quoted(space.tokenizer)}")
    if space.tokenizer == "unicode":
        return tokenizer
    if space.tokenizer == "whitespace":
        return replace(tokenizer, refine=partial(_segment_unknown, space))
    if space.tokenizer == IMPORTED:
        tokenizer = Tokenizer(partial(_fold, casing_of(space)), _WORD, partial(by_vocabulary, space))
    return replace(tokenizer, refine=partial(_split_unknown, space))


def _split_unknown(space: Space, tokens: list[str]) -> list[str]:
    """A model that lacks "mid-1990s" may still have its parts."""
    for place in itertools.compress(itertools.count(), map(_SIGN.search, tokens)):
        if not _has_in_some_case(space, tokens[place]):
            tokens[place] = _SIGN.sub(" ", tokens[place])
    return [*filter(None, " ".join(tokens).split(" "))]


def _has_in_some_case(space: Space, token: str) -> bool:
    cases = (token, token.upper(), token.title(), token.capitalize())
    return any(case in space.words or f"{case}." in space.words for case in cases)


def _segment_unknown(space: Space, tokens: list[str]) -> list[str]:
    """The corpus was segmented beforehand, but a query comes as people write it."""
    if (text := "".join(tokens)).isascii() or not UNSPACED_RUN.search(text):
        return tokens
    split = Tokenizer(str, _WORD, partial(by_vocabulary, space))
    return [
        part
        for token in tokens
        for part in (split(token) if token not in space.words and UNSPACED_RUN.search(token) else [token])
    ]


def model_tokenizer(space: Space) -> Callable[[str], list[str]]:
    """Reads a text as the model's corpus was read. Get it with `space.part(model_tokenizer)`."""
    tokenize, phrases = space.part(word_tokenizer), space.part(Phrases.of)
    return lambda text: phrases.join(tokenize(text))
