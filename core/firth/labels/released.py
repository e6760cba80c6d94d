"""Reads the classifiers that firth 0.1.0 wrote: NumPy archives, which need their word model beside them."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import orjson

from firth.errors import InputError, option, quoted
from firth.io.atomic import OutputKind
from firth.labels.classifier import Classifier, network_in, word_encoder
from firth.labels.network import Scorer
from firth.space import Space
from firth.storage.words import Words, pack_words

NPZ = OutputKind.starting_with("a classifier", rb"PK\x03\x04.{26}about\.npy")
FORMAT = "firth classifier 1"
BUILTIN_VERSION = "abc0004fff0c24c4"  # of the built-in model of firth 0.1.0


def read_npz(path: Path, model: Space) -> Classifier:
    """Such a file holds no examples, so it abstains only on what it cannot read."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            about = orjson.loads(arrays["about"].tobytes())
            network, tuned = network_in(arrays), arrays["tuned"]
        kind, name, version = about["format"], str(about["model"]), about["version"]
        labels, terms, temperature = about["labels"], about["terms"], about["temperature"]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError):
        kind = None
    if kind != FORMAT:
        raise InputError(
            f"{path} is not a classifier, or is damaged. Make one with: firth classify EXAMPLES -o FILE"
        )
    if version == BUILTIN_VERSION != model.file.version:
        raise InputError(
            f"{path} was trained on the built-in model of firth 0.1.0, and needs it. In a clone of firth, "
            "run: git show 20a9add:core/firth/builtin.firth > builtin-0.1.0.firth\n"
            f"Then pass that file with {option('model')}. Or train again, for a file that needs no other."
        )
    if version != model.file.version:
        raise InputError(
            f"{path} was trained on the model {quoted(name)}, version {version}, and not on "
            f"{model.file.path.name}, version {model.file.version}. "
            f"Pass that one with {option('model')}, or train again."
        )
    no_examples = np.zeros((0, model.vectors.dim), np.float32), np.zeros(len(labels) + 1, np.intp)
    scorer = Scorer(network, *no_examples, temperature)
    return Classifier(word_encoder(model), labels, scorer, Words(pack_words(terms)), tuned)
