"""What a recent language model makes of each word. It has read of things that the other sources predate."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from firth.numerics.arrays import Floats, unit

LAYERS = 11, 28  # Of its 32 layers, these put words nearest to their topics.
NODES = 320  # tokens in one pass
Tokens = tuple[int, ...]


class LanguageModel:
    """It reads each word as a heading, with capitals, so that names and common words are asked alike."""

    name, tokenizer_json = "HuggingFaceTB/SmolLM2-360M", None

    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(self.name)
        self._model = AutoModel.from_pretrained(self.name, dtype=torch.bfloat16)
        del self._model.layers[max(LAYERS) + 1 :]

    def embed(self, texts: Sequence[str]) -> Floats:
        """Its state at each text's last token."""
        headings = [" ".join(["\n", *map(str.capitalize, text.split())]) for text in texts]
        paths, rows = list(map(tuple, self._tokenizer(headings)["input_ids"])), {}
        for nodes in _trees(paths):
            rows.update(zip(nodes, self._states(nodes), strict=True))
        return np.array([rows[path] for path in paths])

    @torch.inference_mode()
    def _states(self, nodes: list[Tokens]) -> Floats:
        """A node is a prefix of a path. Its last token attends only to the nodes that begin it."""
        places, visible = {node: n for n, node in enumerate(nodes)}, np.zeros((len(nodes),) * 2, bool)
        for node, place in places.items():
            visible[place, [places[node[:end]] for end in range(1, len(node) + 1)]] = True
        states = self._model(
            torch.tensor([[node[-1] for node in nodes]]),
            position_ids=torch.tensor([[len(node) - 1 for node in nodes]]),
            attention_mask=torch.from_numpy(visible)[None, None],
            output_hidden_states=True,
            use_cache=False,
        ).hidden_states
        return np.hstack([unit(states[layer][0].float().numpy()) for layer in LAYERS])


def _trees(paths: list[Tokens]) -> Iterator[list[Tokens]]:
    """The paths' prefixes, in groups of one pass each. Words that begin alike share most of their work."""
    nodes = {}
    for path in sorted(paths):
        if len(nodes) + len(path) > NODES:
            yield list(nodes)
            nodes = {}
        nodes.update(dict.fromkeys(path[:end] for end in range(1, len(path) + 1)))
    yield list(nodes)
