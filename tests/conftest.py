import importlib.util
import os
import signal
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings

import firth

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of many processes compiles every library again
# A shell that starts pytest in the background ignores Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


class NoGensim(mock.Mock):
    """Stands for gensim on a Python that it does not support. A test is skipped when it first calls it."""

    def __call__(self, *_, **__):
        pytest.skip("gensim is not installed", allow_module_level=True)


if importlib.util.find_spec("gensim") is None:
    for module in ("", ".models", ".models.fasttext", ".models.phrases", ".test", ".test.utils"):
        sys.modules[f"gensim{module}"] = NoGensim()


@pytest.fixture(scope="session")
def builtin():
    return firth.open()


@pytest.fixture(scope="session")
def shell():
    """Runs the real `firth` command, and checks its exit code and that it printed no traceback."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "firth_cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture
def make_model(tmp_path):
    """Writes and opens a model. Without `vectors`, they are seeded random numbers."""

    def make(words, vectors=None, name="model", dim=16, **options):
        if vectors is None:
            vectors = np.random.default_rng(0).standard_normal((len(words), dim))
        firth.write(tmp_path / f"{name}.firth", words, vectors, **options)
        return firth.open(tmp_path / f"{name}.firth")

    return make
