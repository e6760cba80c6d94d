import errno

import pytest

from firth import InputError, LimitError
from firth_trainer import memory
from firth_trainer.predictive.checkpoint import Checkpoint


@pytest.fixture
def interrupt(monkeypatch):
    """Stops the next run just after its third checkpoint. Gives the list of saves."""
    saves, save = [], Checkpoint.save

    def save_then_stop(self, arrays):
        save(self, arrays)
        saves.append(int(arrays["done"][0]))
        if len(saves) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)
    return saves


@pytest.mark.parametrize("method", ["skipgram", "fasttext", "doc2vec", "nplm"])
def test_a_resumed_run_ends_as_an_unbroken_one_does(learn, topical, tmp_path, interrupt, method):
    settings = {"method": method, "epochs": 2, "dim": 8}
    with pytest.raises(KeyboardInterrupt):
        learn(topical, checkpoint=1e-9, **settings)
    assert [path.name for path in tmp_path.iterdir()] == ["model.firth.checkpoint"]
    resumed = learn(topical, checkpoint=1e-9, **settings)
    assert interrupt[:4] == [1, 2, 3, 4]
    assert [path.name for path in tmp_path.iterdir()] == ["model.firth"]
    assert resumed.version == learn(topical, "unbroken", **settings).version


def test_another_runs_checkpoint_and_a_damaged_one_are_refused(learn, topical, tmp_path, interrupt):
    with pytest.raises(KeyboardInterrupt):
        learn(topical, checkpoint=1e-9)
    with pytest.raises(InputError, match="another corpus or other settings"):
        learn(topical[::-1])
    data = bytearray((tmp_path / "model.firth.checkpoint").read_bytes())
    data[1000] ^= 1
    (tmp_path / "model.firth.checkpoint").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        learn(topical)


@pytest.mark.parametrize("method", ["skipgram", "cbow", "doc2vec", "nplm"])
def test_divergence_stops_the_run(learn, topical, tmp_path, method):
    with pytest.raises(InputError, match=r"diverged in epoch \d.*rate="):
        learn(topical, method=method, rate=50)
    assert not list(tmp_path.iterdir())


def test_weights_that_cannot_fit_are_refused(learn, topical, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1000000\n")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / "memory.max"])
    with pytest.raises(LimitError, match=r"160 words.*max_words="):
        learn(topical)


def test_a_checkpoint_that_does_not_fit_is_a_warning(learn, topical, tmp_path, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("zipfile._ZipWriteFile.write", full)
    model = learn(topical, dim=16, epochs=2, checkpoint=1e-6)
    assert caplog.text.count("No space left on device. Training goes on") == 1
    assert list(tmp_path.glob("*checkpoint*")) == []
    model.verify()
