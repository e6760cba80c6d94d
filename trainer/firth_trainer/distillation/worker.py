"""Runs a transformer for `teacher.py`, which starts this file as a program and talks to it in pickles.

On macOS, torch and FAISS each bring an OpenMP library, and a process that loads both can crash. So this
file imports nothing from firth, and no other file imports torch.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

CPU_BATCH, GPU_BATCH = 512, 16_384  # tokens


def answers(requests: Iterator[Any]) -> Iterator[Any]:
    """The first request has the options, and gets the tokeniser. Each later one has texts, and gets rows."""
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source, cpu_type, options = next(requests)
    model, batch = SentenceTransformer(source, **options), GPU_BATCH
    if model.device.type == "cpu":  # Most processors are several times slower at half precision.
        model, batch = model.to(getattr(sys.modules["torch"], cpu_type)), CPU_BATCH
    tokenizer = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if getattr(model.tokenizer, "pad_token", "") is None:  # Any token will do, since it is masked.
        model.tokenizer.pad_token = model.tokenizer.eos_token or model.tokenizer.convert_ids_to_tokens(0)
    yield tokenizer.to_str() if hasattr(tokenizer, "to_str") else None
    for texts in requests:
        # Texts with equally many tokens go together, since padding would be half the work for words.
        lengths = np.array([len(tokenizer.encode(text)) for text in texts])
        groups = {int(length): np.flatnonzero(lengths == length) for length in np.unique(lengths)}
        vectors = [
            model.encode([texts[n] for n in group], batch_size=1 + batch // (1 + length))
            for length, group in groups.items()
        ]
        yield np.vstack(vectors, dtype=np.float32)[np.argsort(np.concatenate(list(groups.values())))]


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # What a library prints must not get into the pipe.
        try:
            for answer in answers(iter(lambda: pickle.load(sys.stdin.buffer), None)):
                pickle.dump(answer, pipe)
                pipe.flush()
        except Exception as error:  # The libraries raise many kinds, and only their text can be sent.
            pickle.dump(RuntimeError(str(error) or repr(error)), pipe)
