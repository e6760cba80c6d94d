"""The teacher's subword pieces, from which a word that the model lacks gets its vector."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import orjson
import regex
from tokenizers import Tokenizer, pre_tokenizers

from firth.formats import static_words
from firth.numerics.arrays import Floats
from firth.oov.pieces import pieces_section
from firth.storage.layout import Section
from firth_trainer.distillation.fitting import counts_of, solve_ridge

COMMON_PIECES = 30_000  # kept besides those that the stored words need; a multilingual teacher has 250,000
LETTERS = regex.compile(r"[\p{L}\p{M}]+")
BYTE_OR_SPACE = regex.compile("[!-\u0143▁]")  # as byte-level and SentencePiece tokenisers write them
INNER_WEIGHT = 0.4  # of a piece that continues a word, before fitting; one that begins a word has 1
RIDGE = 2.0


class Subwords:
    """The teacher's tokeniser, pruned to the pieces that a model of these words will meet."""

    def __init__(self, tokenizer_json: str, words: Sequence[str], fold: Callable[[str], str]) -> None:
        whole = _load(tokenizer_json)
        self._words, texts = list(words), _letter_pieces(whole)
        common = [number for number, text in texts.items() if fold(text) == text][:COMMON_PIECES]
        used = {number for ids in _split(whole, self._words) for number in ids if number in texts}
        kept = sorted(used.union(common))
        pieces = [str(whole.id_to_token(number)) for number in kept]
        # These get no vector, but other pieces are merged from them.
        silent = sorted(set(filter(BYTE_OR_SPACE.fullmatch, whole.get_vocab())).difference(pieces))
        self._json = _pruned(whole.to_str(), pieces + silent)
        # WordPiece marks the pieces that continue a word, and the others mark those that follow a space.
        inner = getattr(whole.model, "continuing_subword_prefix", None)
        begins = (not piece.startswith(inner) if inner else piece[0] in "▁Ġ" for piece in pieces)
        self._weights = np.where(list(begins), 1, INNER_WEIGHT).astype(np.float32)[:, None]
        self.texts = [texts[number] for number in kept]  # how the teacher is asked about each piece

    def section(self, pieces: Floats, words: Floats) -> Section:
        """`pieces` has a row for each of `texts`. They move so that their sums come near the `words`."""
        tokenizer = _load(self._json)
        split = [[number for number in ids if number < len(pieces)] for ids in _split(tokenizer, self._words)]
        rows = solve_ridge(counts_of(split, len(pieces)), words, pieces * self._weights, RIDGE)
        return pieces_section(self._json, np.pad(rows, ((0, tokenizer.get_vocab_size() - len(rows)), (0, 0))))


def whole_words(tokenizer_json: str) -> list[str]:
    """The pieces that are words, about in the order of their frequency."""
    words = filter(LETTERS.fullmatch, static_words.whole_words(_load(tokenizer_json)))
    # Tokenisers list their alphabet first, however rare its letters are.
    return sorted(words, key=lambda word: len(word) == 1 and not word.isascii())


def _load(tokenizer_json: str) -> Tokenizer:
    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        tokenizer.pre_tokenizer.add_prefix_space = True  # or a word alone is split as the end of another
    return tokenizer


def _split(tokenizer: Tokenizer, words: list[str]) -> list[list[int]]:
    return [found.ids for found in tokenizer.encode_batch_fast(words, add_special_tokens=False)]


def _letter_pieces(tokenizer: Tokenizer) -> dict[int, str]:
    numbers = sorted(tokenizer.get_vocab(with_added_tokens=False).values())
    texts = (text.strip().removeprefix("##") for text in tokenizer.decode_batch([[n] for n in numbers]))
    return {number: text for number, text in zip(numbers, texts, strict=True) if LETTERS.fullmatch(text)}


def _pruned(tokenizer_json: str, pieces: list[str]) -> str:
    """A tokeniser of these pieces, numbered in their order, and after them one for all that is unknown."""
    described: dict[str, Any] = orjson.loads(tokenizer_json) | {"added_tokens": [], "post_processor": None}
    model, unknown = described["model"], "<unknown>"
    if isinstance(model["vocab"], list):  # Unigram
        scores = dict(model["vocab"])
        vocabulary = [*([piece, scores[piece]] for piece in pieces), [unknown, 0.0]]
        model.update(vocab=vocabulary, unk_id=len(pieces), byte_fallback=False)
    else:
        model.update(vocab={piece: n for n, piece in enumerate([*pieces, unknown])}, unk_token=unknown)
    if "merges" in model:
        pairs = (pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"])
        kept = model["vocab"].keys()
        model.update(merges=[[a, b] for a, b in pairs if {a, b, a + b} <= kept], byte_fallback=False)
    return orjson.dumps(described).decode()
