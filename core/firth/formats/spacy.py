"""The vectors of a spaCy pipeline or vocabulary, read without spaCy.

`vectors` is a numpy file, `key2row` maps the hash of each key to its row, and `strings.json` holds the texts.
"""

import itertools
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
from xxhash import xxh3_128_intdigest

from firth.build.contents import Contents, share_rows
from firth.errors import InputError, printable, quoted
from firth.formats.selection import Computed
from firth.numerics.arrays import Array, Ints

log = logging.getLogger(__name__)
# spaCy's reserved symbols have numbers in place of hashes, and no entry in strings.json. Each run of them
# is listed under its first number. Many are ordinary words, such as "number", "root" and "TIME".
SYMBOLS = {
    1: """IS_ALPHA IS_ASCII IS_DIGIT IS_LOWER IS_PUNCT IS_SPACE IS_TITLE IS_UPPER LIKE_URL LIKE_NUM LIKE_EMAIL
        IS_STOP IS_OOV_DEPRECATED IS_BRACKET IS_QUOTE IS_LEFT_PUNCT IS_RIGHT_PUNCT IS_CURRENCY""",
    64: """ID ORTH LOWER NORM SHAPE PREFIX SUFFIX LENGTH CLUSTER LEMMA POS TAG DEP ENT_IOB ENT_TYPE HEAD
        SENT_START SPACY PROB LANG ADJ ADP ADV AUX CONJ CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ
        SYM VERB X EOL SPACE""",
    380: """PERSON NORP FACILITY ORG GPE LOC PRODUCT EVENT WORK_OF_ART LANGUAGE LAW DATE TIME PERCENT MONEY
        QUANTITY ORDINAL CARDINAL acomp advcl advmod agent amod appos attr aux auxpass cc ccomp complm conj
        cop csubj csubjpass dep det dobj expl hmod hyph infmod intj iobj mark meta neg nmod nn npadvmod nsubj
        nsubjpass num number oprd obj obl parataxis partmod pcomp pobj poss possessive preconj prep prt punct
        quantmod relcl rcmod root xcomp acl ENT_KB_ID MORPH ENT_ID IDX _""",
}


def vocab_folder(path: Path) -> Path | None:
    """The vocabulary, if `path` is spaCy's folder of one, of a pipeline, or of an installed package."""
    places = itertools.chain(*map(path.glob, ("strings.json", "vocab/strings.json", "*/vocab/strings.json")))
    found = [place.parent for place in itertools.islice(places, 2)] if path.is_dir() else []
    if len(found) > 1:
        raise InputError(f"{path} holds several spaCy pipelines, such as {found[0].parent}. Name one.")
    return found[0] if found else None


def read_spacy(folder: Path) -> Contents:
    """The rows come in the order of their first keys, which in spaCy's own models is that of frequency."""
    config = folder / "vectors.cfg"
    if config.exists() and _load(config, _json, dict).get("mode") == "floret":
        raise InputError(
            f"{folder} holds floret's hash buckets, which have no words. Convert a model with plain vectors."
        )
    keys = _load(
        folder / "key2row", lambda path: msgpack.unpackb(path.read_bytes(), strict_map_key=False), dict
    )
    if not keys:
        raise InputError(f"{folder} has no word vectors. Of spaCy's own pipelines, take an md or lg one.")
    table = _load(
        folder / "vectors", lambda path: np.asarray(np.lib.format.open_memmap(path, "r")), np.ndarray
    )
    if table.ndim != 2 or table.dtype.kind != "f":
        raise _damaged(folder / "vectors")
    if not all(type(row) is int and 0 <= row < len(table) for row in keys.values()):
        raise _damaged(folder / "key2row")
    texts = _load(folder / "strings.json", lambda path: dict(_by_hash(_json(path))), dict)
    named = {texts[key]: row for key, row in keys.items() if texts.get(key)}
    if not named:
        raise _damaged(folder / "strings.json")
    if len(named) < len(keys):
        log.warning("%s: left out %d keys that have no text in strings.json.", folder, len(keys) - len(named))
    ordered = list(named)
    ranked = _ranked(ordered)
    ordered[ranked:] = _lower_case_first(ordered[ranked:])
    origins = np.array([named[key] for key in ordered])
    words, rows, aliases = share_rows(ordered, _without_copies(table, ordered, origins)[origins])
    if len(ordered) > 10 * len(words):  # An lg model has two keys to a row, and an md model has over thirty.
        message = "%s: %d keys share %d vectors, so most words have another's neighbours. Take an lg model."
        log.warning(message, folder, len(ordered), len(words))

    def vectors(block: slice | Ints) -> Array:
        values = np.asarray(table[rows[block]], np.float32)
        if not (finite := np.isfinite(values).all(axis=1)).all():
            word = quoted(words[np.arange(len(words))[block][finite.argmin()]])
            raise InputError(f"{folder}: the vector of {word} holds NaN or infinity. Save the model again.")
        return values

    source = folder.absolute().parent if folder.name == "vocab" else folder.absolute()
    return Contents(
        words,
        Computed((len(words), table.shape[1]), vectors),
        by_frequency=2 * ranked > len(ordered),
        aliases=aliases,
        made=[{"step": "convert", "from": printable(source.name), "format": "spaCy"}],
    )


def _ranked(keys: Sequence[str]) -> int:
    """How many keys are in order of frequency. en_core_web_lg shuffles its last quarter, and md them all.

    A word too long to be an acronym seldom ranks higher in capitals than in lower case, but in a shuffle half
    of them do. The order ends where that share rises above a third, if enough words show it.
    """
    places = {key: place for place, key in enumerate(keys)}
    capitals = (key for key in keys if len(key) > 5 and key.isupper() and key.lower() in places)
    pairs = sorted(((places[key.lower()], places[key]) for key in capitals), key=min)
    small, capital = np.array([(0, 0), *pairs]).T
    evidence = np.cumsum(1 / 3 - (capital < small))
    end = int(evidence.argmax())
    return int(min(small[end], capital[end])) if evidence[end] - evidence[-1] > 20 else len(keys)


def _lower_case_first(keys: Sequence[str]) -> list[str]:
    """The spellings of each word together, at the place of the first."""
    firsts: dict[str, int] = {}
    return sorted(
        keys, key=lambda key: (firsts.setdefault(key.lower(), len(firsts)), sum(map(str.isupper, key)))
    )


def _without_copies(table: Array, keys: Sequence[str], rows: Ints) -> Ints:
    """For each row, the first that has its values and its word. md models copy a row for each letter case."""
    firsts, kept = dict[tuple[str, int], int](), np.arange(len(table))
    for place in np.unique(rows, return_index=True)[1].tolist():
        row = rows[place]
        kept[row] = firsts.setdefault((keys[place].lower(), xxh3_128_intdigest(table[row].tobytes())), row)
    return kept


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _load(path: Path, read: Callable[[Path], Any], kind: type) -> Any:
    try:
        if isinstance(value := read(path), kind):
            return value
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Save or install the model again."
        ) from None
    except (ValueError, TypeError, EOFError):
        pass
    raise _damaged(path)


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged. Save or install the model again; in a Git clone, run git lfs pull."
    )


def _by_hash(strings: Sequence[str]) -> Iterator[tuple[int, str]]:
    for first, run in SYMBOLS.items():
        yield from enumerate(run.split(), first)
    for size, group in itertools.groupby(sorted(map(str.encode, strings), key=len), len):
        keys = list(group)
        yield from zip(murmur64a(keys, size).tolist(), map(bytes.decode, keys), strict=True)


def murmur64a(keys: Sequence[bytes], size: int) -> Array:
    """MurmurHash64A, with spaCy's seed of 1, of keys that each have `size` bytes."""
    factor, shift, width = np.uint64(0xC6A4A7935BD1E995), np.uint64(47), size // 8 * 8 + 8
    *whole, tail = np.array(keys, f"S{width}").view("<u8").reshape(len(keys), -1).T
    hashes = np.full(len(keys), size, np.uint64) * factor ^ np.uint64(1)
    for column in whole:
        mixed = column * factor
        hashes = (hashes ^ (mixed ^ mixed >> shift) * factor) * factor
    if size % 8:
        hashes = (hashes ^ tail) * factor
    hashes = (hashes ^ hashes >> shift) * factor
    return np.asarray(hashes ^ hashes >> shift)
