"""The transformer that is distilled. Only this file imports torch, through sentence-transformers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from firth.errors import InputError, printable, quoted
from firth.numerics.arrays import Floats

CPU_BATCH, GPU_BATCH = 512, 16_384  # tokens. A CPU's batch takes about a second, so Ctrl-C is prompt.


@runtime_checkable
class Teacher(Protocol):
    """Anything that gives texts their vectors."""

    name: str
    tokenizer_json: str | None  # its subword tokeniser, as the `tokenizers` library saves it

    def embed(self, texts: Sequence[str]) -> Floats: ...


class Transformer:
    """A model that sentence-transformers loads, on a GPU if there is one. A plain encoder is mean-pooled."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        source = os.fspath(source)
        self._model = _load(source)
        self.name = Path(source).absolute().name if Path(source).exists() else source
        backend = getattr(self._model.tokenizer, "backend_tokenizer", None)
        self.tokenizer_json: str | None = backend.to_str() if backend else None
        self._batch = CPU_BATCH if self._model.device.type == "cpu" else GPU_BATCH

    def embed(self, texts: Sequence[str]) -> Floats:
        """Texts with equally many tokens go together, since padding would be half the work for words."""
        encoded = self._model.tokenizer(list(texts), truncation=True, max_length=self._model.max_seq_length)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
        vectors = [
            self._model.encode(
                [texts[place] for place in group.tolist()],
                batch_size=max(1, self._batch // int(lengths[group[0]])),
                show_progress_bar=False,
            )
            for group in groups
        ]
        return np.vstack(vectors, dtype=np.float32)[np.argsort(np.concatenate(groups))]


def _load(source: str) -> Any:
    if Path(source).is_file():
        raise InputError(
            f"The teacher {quoted(source)} is a file. Name a model on the Hugging Face Hub or a folder "
            "first, and the corpus after it."
        )
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = SentenceTransformer(source.removeprefix("hf://"))
    except Exception as error:  # the loaders raise many kinds, and each means the same to the user
        reason = printable(str(error).strip().partition("\n")[0][:300].rstrip("."))
        raise InputError(
            f"The teacher {quoted(source)} cannot be loaded: {reason}. Check the name and the network, "
            "run `hf auth login` if the model is gated, or name a folder that holds it."
        ) from None
    if not isinstance(model.tokenizer, transformers.PreTrainedTokenizerBase):
        raise InputError(f"{quoted(source)} is already a static model. Import it with firth convert.")
    return model
