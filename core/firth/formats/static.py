"""Static models in the formats of model2vec and of sentence-transformers' StaticEmbedding.

Such a model is a tokeniser and a row for each of its pieces. A text is the mean of its pieces' rows.
"""

import statistics
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import orjson

from firth.build.contents import Contents
from firth.formats.selection import Computed
from firth.formats.static_files import TOKENIZER, WEIGHTS, StaticFiles
from firth.formats.static_words import reads_by_word, whole_words
from firth.numerics.arrays import Array, Floats, Ints
from firth.oov.pieces import PIECES, TextRules, pieces_section
from firth.storage.vectors import Precision

MODEL2VEC, STATIC_EMBEDDING = "model2vec", "StaticEmbedding"
TABLES = {"embeddings": MODEL2VEC, "embedding.weight": STATIC_EMBEDDING}  # Each maker's name for the rows.
MODEL2VEC_TOKENS = 512  # This is its limit where config.json gives no max_length.


def read_static(path: Path, precision: Precision, limit: int | None = None) -> tuple[Contents, str]:
    """The model and its format's name. Its words are the pieces that are whole words, up to `limit`."""
    from tokenizers import Tokenizer

    files = StaticFiles(path)
    config = files.json("config.json", {})
    folder = _embedding_folder(files, config)
    data = files.read(files.require(f"{folder}{TOKENIZER}"))
    try:
        tokenizer = Tokenizer.from_buffer(data)
    except ValueError:
        raise files.damaged(TOKENIZER) from None
    pieces = tokenizer.get_vocab()
    maker, table, mapping, weights = _tensors(files, files.require(f"{folder}{WEIGHTS}"), pieces)
    most_tokens, most_characters = (tokenizer.truncation or {}).get("max_length"), None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    if maker == MODEL2VEC:
        model = orjson.loads(tokenizer.to_str())["model"]
        unknown = tokenizer.token_to_id(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")
        weights[[] if unknown is None else unknown] = 0
        if (most_tokens := config.get("max_length", MODEL2VEC_TOKENS)) is not None:
            if type(most_tokens) is not int or most_tokens < 1:
                raise files.damaged("config.json")
            most_characters = most_tokens * int(statistics.median(map(len, pieces)))
    else:
        table = table[:, : _kept_dimensions(files)]

    def rows(ids: slice | Ints) -> Floats:
        return np.asarray(table[mapping[ids]] * weights[ids, None], np.float32)

    has_vector = (np.count_nonzero(table, axis=1)[mapping] * weights != 0).tolist()
    found = {word: number for word, number in whole_words(tokenizer).items() if has_vector[number]}
    if not found:
        raise files.error("has no piece that is a whole word. Convert a model with a larger vocabulary.")
    words, ids, dim = list(found)[:limit], np.array(list(found.values())[:limit]), table.shape[1]
    rules = TextRules(most_tokens, most_characters, reads_by_word(tokenizer, list(found)))
    section = pieces_section(tokenizer.to_str(), Computed((len(mapping), dim), rows), precision, rules)
    made = [{"step": "convert", "from": files.name, "format": maker}]
    vectors = Computed((len(words), dim), lambda block: rows(ids[block]))
    return Contents(words, vectors, sections={PIECES: section}, made=made), maker


def _embedding_folder(files: StaticFiles, config: dict[str, Any]) -> str:
    """Where the rows and the tokeniser are. A model that does more than add up rows is refused."""
    modules = files.json("modules.json", [])
    if not all(isinstance(module, dict) for module in modules):
        raise files.damaged("modules.json")
    kinds = [str(module.get("type")).rpartition(".")[2] for module in modules]
    is_static = kinds[0] == STATIC_EMBEDDING if kinds else config.get("model_type", MODEL2VEC) == MODEL2VEC
    advice = f"Make word vectors from it with: firth distill {files.teacher} -o model.firth"
    if not is_static:
        raise files.error(f"is a transformer, which has no fixed vector for a word. {advice}")
    if set(kinds[1:]) - {"Normalize"}:
        raise files.error(f"has further layers after its static embedding, which firth cannot run. {advice}")
    folder = PurePosixPath(str(modules[0].get("path", "")) if modules else "")
    if folder.is_absolute() or ".." in folder.parts:
        raise files.damaged("modules.json")
    return "".join(f"{part}/" for part in folder.parts)


def _kept_dimensions(files: StaticFiles) -> int | None:
    config = files.json("config_sentence_transformers.json", {})
    if (name := config.get("default_prompt_name")) and (config.get("prompts") or {}).get(name):
        raise files.error(
            "puts a prompt before every text, which firth does not. "
            "Remove default_prompt_name from its config_sentence_transformers.json."
        )
    return kept if type(kept := config.get("truncate_dim")) is int else None


def _tensors(files: StaticFiles, path: Path, pieces: dict[str, int]) -> tuple[str, Array, Ints, Floats]:
    """The maker, the table, and for each piece its row of the table and its weight."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            names = set(file.keys())
            if (name := next(filter(names.__contains__, TABLES), None)) is None:
                raise files.error(
                    f'has no table named "embeddings" or "embedding.weight" in {WEIGHTS}. '
                    "Name a dense model2vec or StaticEmbedding model, or use firth distill for a transformer."
                )
            tensors = {key: file.get_tensor(key) for key in names & {name, "mapping", "weights"}}
    except (SafetensorError, OSError):
        raise files.damaged(WEIGHTS) from None
    except TypeError:  # numpy has no bfloat16 or float8
        raise files.error("holds a kind of number that firth cannot read. Save it as float32.") from None
    table, size = tensors[name], max(pieces.values(), default=0) + 1
    mapping = tensors.get("mapping", np.arange(size))[:size]
    weights = tensors.get("weights", np.ones(size))[:size].astype(np.float32)
    fits = table.ndim == 2 and mapping.shape == weights.shape == (size,) and mapping.dtype.kind in "iu"
    if not fits or mapping.min() < 0 or mapping.max() >= len(table):
        raise files.error(
            f"has {size:,} pieces in {TOKENIZER}, and {WEIGHTS} does not have a row for each. "
            "Take both files from one model."
        )
    if not (np.isfinite(table).all() and np.isfinite(weights).all()):
        raise files.error(f"has NaN or infinity in {WEIGHTS}. Save the model again, as float32.")
    return TABLES[name], table, mapping, weights
