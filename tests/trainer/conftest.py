from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath

import firth_trainer


@pytest.fixture
def learn(tmp_path):
    """`firth_trainer.train` on one thread, with no index."""

    def train(corpus, name="model", **settings):
        settings = {"threads": 1, "index": "none", "precision": "float32"} | settings
        return firth_trainer.train(corpus, tmp_path / f"{name}.firth", **settings)

    return train


@pytest.fixture(scope="session")
def news():
    """The 300 news stories of Lee et al. 2005, as gensim ships them."""
    return Path(datapath("lee_background.cor")).read_text("latin-1").splitlines()


@pytest.fixture(scope="session")
def topical():
    """Lines that each draw on one of eight topics. The topic of a word such as `c17` is its letter."""
    random = np.random.default_rng(0)
    return [" ".join(f"{topic}{n}" for n in random.integers(0, 20, 12)) for topic in "abcdefgh" * 150]


@pytest.fixture(scope="session")
def purity():
    """The share of the five nearest neighbours of all words that start with the word's own letter."""

    def measure(model):
        return np.mean([hit.word[0] == word[0] for word in model for hit in model.neighbors(word, k=5)])

    return measure
