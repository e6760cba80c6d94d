"""Files that come, change and go."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

import firth
from firth.io import watching
from firth_server import create_app
from firth_server.models import registry

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def live(serve_for_module, folder, publish):
    publish(folder / "steady.firth")
    return serve_for_module(folder, "--poll", 0.01, "--default", "steady")


@pytest.fixture(scope="module")
def two_versions(tmp_path_factory, publish):
    """Two files of one size, and by version the vector of their last word."""
    paths = [tmp_path_factory.mktemp("versions") / "model.firth" for _ in range(2)]
    versions = [publish(path, seed, 2000, 32, items=True) for seed, path in enumerate(paths)]
    return paths, {v: firth.open(path).vector("w1999") for v, path in zip(versions, paths, strict=True)}


def version_of(server, name):
    return server.get("/vector", word="w0", model=name).json().get("version")


def listed(server, name):
    return next((model for model in server.get("/models").json()["models"] if model["name"] == name), None)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"w0w1w2")] ^= 1
    path.with_suffix(".new").write_bytes(data)
    path.with_suffix(".new").replace(path)


def checked_version(http, vectors, name):
    answer = http.get("/vector", params={"word": "w1999", "model": name}).raise_for_status().json()
    np.testing.assert_array_equal(np.float32(answer["vector"]), vectors[answer["version"]])
    return answer["version"]


def test_a_file_is_listed_at_once_opened_at_first_use_and_dropped(live, folder, publish, eventually):
    copies = set(live.cache.rglob("*.firth"))
    version = publish(folder / "new model.firth")
    described = {
        "name": "new model",
        "default": False,
        "rejected": False,
        "version": version,
        "words": 50,
        "dim": 8,
    }
    described["bytes"] = (folder / "new model.firth").stat().st_size
    assert listed(live, "new model") == described | {"state": "unopened"}
    assert set(live.cache.rglob("*.firth")) == copies
    assert version_of(live, "new model") == version
    assert listed(live, "new model") == described | {"state": "open"}
    (folder / "new model.firth").unlink()
    eventually(lambda: live.get("/vector", word="w0", model="new model").status_code == 404)
    eventually(lambda: set(live.cache.rglob("*.firth")) == copies)


@needs_proc
def test_100_swaps_under_load_lose_no_request(live, folder, two_versions, load, eventually):
    paths, vectors = two_versions
    shutil.copy(paths[1], folder / "swapped.firth")
    with load(live.url, lambda http: checked_version(http, vectors, "swapped"), threads=2) as traffic:
        traffic.wait_for(2)
        for swap in range(100):
            shutil.copy(paths[swap % 2], folder / "next")
            (folder / "next").replace(folder / "swapped.firth")
            eventually(lambda swap=swap: traffic.results[-2:] == [list(vectors)[swap % 2]] * 2)
    assert live.metric("firth_model_loads_total", model="swapped", outcome="accepted") == 101
    assert live.metric("firth_model_info", model="swapped") == 1
    assert live.metric("firth_model_info", model="swapped", version=list(vectors)[1]) == 1
    maps = Path(f"/proc/{live.process.pid}/maps")
    eventually(lambda: ".firth (deleted)" not in maps.read_text())


def test_overwriting_a_live_file_loses_no_request(live, folder, two_versions, load, eventually):
    paths, vectors = two_versions
    shutil.copy(paths[1], target := folder / "copied.firth")
    with load(live.url, lambda http: checked_version(http, vectors, "copied"), threads=2) as traffic:
        traffic.wait_for(2)
        for turn, mode in enumerate(["wb", "r+b", "wb", "r+b"]):  # as cp does, and as rsync --inplace does
            data = paths[turn % 2].read_bytes()
            with target.open(mode, buffering=0) as file:
                file.write(data[: len(data) // 2])
                time.sleep(0.03)
                file.write(data[len(data) // 2 :])
            eventually(lambda turn=turn: traffic.results[-1] == list(vectors)[turn % 2])
        target.unlink()
        time.sleep(0.03)
        shutil.copy(paths[0], target)
        eventually(lambda: traffic.results[-1] == next(iter(vectors)))


def test_bad_files_harm_nothing_else(live, folder, publish, eventually):
    good = publish(folder / "nightly.firth")
    assert version_of(live, "nightly") == good
    publish(folder / ".draft", seed=1)
    flip_a_bit(folder / ".draft")
    (folder / ".draft").replace(folder / "nightly.firth")
    (folder / "junk.firth").write_text("cat 0.1 0.2\n" * 9)
    (folder / "folder.firth").mkdir()
    (folder / "loop.firth").symlink_to("loop.firth")
    os.mkfifo(folder / "pipe.firth")

    refused = live.get("/vector", word="w0", model="junk")
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert str(folder) not in refused.text + live.get("/models").text
    (line,) = eventually(lambda: [line for line in live.log("model rejected") if line["model"] == "nightly"])
    assert f"{folder / 'nightly.firth'} is damaged" in line["reason"]
    assert live.metric("firth_model_rejected", model="nightly") == 1
    assert (version_of(live, "nightly"), live.get("/readyz").status_code) == (good, 200)
    assert [listed(live, name) for name in ("folder", "loop", "pipe")] == [None] * 3
    assert listed(live, "junk")["state"] == "unavailable"

    (folder / "junk.firth").unlink()
    for name in ("nightly", "junk"):
        mended = publish(folder / f"{name}.firth", seed=2)
        eventually(lambda name=name, mended=mended: version_of(live, name) == mended)
        assert live.metric("firth_model_rejected", model=name) == 0


def test_a_name_reaches_nothing_outside_the_folder(live, folder, publish):
    publish(outside := folder.parent / "outside.firth")
    publish(folder / ".hidden.firth")
    for name in (
        "../outside",
        "../outside.firth",
        outside,
        outside.with_suffix(""),
        ".hidden",
        "./steady",
        "",
        "\0",
    ):
        assert live.get("/vector", word="w0", model=str(name)).json()["type"] == "urn:firth:unknown-model"


def test_one_batch_may_ask_several_models(live, folder, publish):
    versions = [version_of(live, "steady"), publish(folder / "second.firth", seed=3)]
    answers = live.post("/vector", [{"word": "w0"}, {"word": "w0", "model": "second"}]).json()["answers"]
    assert [answer["version"] for answer in answers] == versions


def test_named_sets_are_found_beside_the_original(live, folder):
    (sets := folder / "steady.sets").mkdir()
    (sets / "few.txt").write_text("w1\nw2\n")
    (sets / "broken.txt").write_bytes(b"w1\n\xff\xfe\x00\x81\n")
    results = live.get("/neighbors", word="w0", within_set="few").json()["results"]
    assert {hit["word"] for hit in results} == {"w1", "w2"}
    with (sets / "few.txt").open("w", buffering=1) as file:
        for word in ("w3", "SKU-1"):
            assert live.get("/neighbors", word="w0", within_set="few").json()["results"] == results
            print(word, file=file)
    for name in ("broken", "absent"):
        single = live.get("/neighbors", word="w0", within_set=name)
        assert single.status_code == 422
        assert (
            str(folder)
            not in single.text + live.post("/neighbors", [{"word": "w0", "within_set": name}]).text
        )


def test_the_only_good_model_is_the_default(serve, tmp_path, publish, eventually):
    server = serve(tmp_path, "--in-place", "--preload", "--poll", 0.01)
    assert [server.get(path).status_code for path in ("/healthz", "/readyz", "/info")] == [200, 503, 503]
    first = publish(tmp_path / "a.firth")
    eventually(lambda: server.log("model opened"))
    assert (server.get("/readyz").status_code, list(server.cache.rglob("*.firth"))) == (200, [])
    publish(tmp_path / ".draft")
    flip_a_bit(tmp_path / ".draft")
    (tmp_path / ".draft").replace(tmp_path / "damaged.firth")
    (tmp_path / "junk.firth").touch()
    assert listed(server, "junk")
    assert server.get("/info").json()["version"] == first
    second = publish(tmp_path / "a.firth", seed=1)
    eventually(lambda: server.get("/info").json()["version"] == second)
    publish(tmp_path / "b.firth")
    eventually(lambda: "Set model to one of: a, b" in server.get("/info").text)


def test_a_removed_cache_is_made_again(live, folder, publish, eventually):
    old = publish(folder / "cleaned.firth")
    assert version_of(live, "cleaned") == old
    shutil.rmtree(live.cache)
    assert (version_of(live, "cleaned"), listed(live, "cleaned")["version"]) == (old, old)
    new = publish(folder / "cleaned.firth", seed=1)
    eventually(lambda: version_of(live, "cleaned") == new)
    assert live.metric("firth_model_info", model="cleaned", version=new) == 1
    assert live.metric("firth_model_rejected", model="cleaned") == 0


def test_a_cache_that_cannot_be_written_raises_the_alert_until_it_can(
    tmp_path, publish, eventually, monkeypatch
):
    monkeypatch.setattr(watching, "SETTLE", 0.05)
    monkeypatch.setattr(registry, "RETRY", 0.05)
    old = publish(path := tmp_path / "a.firth")
    with TestClient(create_app(path, cache=(cache := tmp_path / "cache"), poll=0.01)) as client:

        def state():
            (listed,), answer = client.get("/models").json()["models"], client.get("/vector?word=w1").json()
            alert = 'firth_model_rejected{model="a"} 1' in client.get("/metrics").text
            return answer["version"], listed["version"], alert

        assert state()[0] == old
        shutil.rmtree(cache)
        cache.touch()
        new = publish(path, seed=1)
        eventually(lambda: state() == (old, old, True))
        cache.unlink()
        eventually(lambda: state() == (new, new, False))


@pytest.mark.system
def test_a_full_disk_raises_the_alert_and_kills_no_worker(serve, tmp_path, publish, eventually):
    old = publish(path := tmp_path / "a.firth")
    (cache := tmp_path / "cache").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size=1m tmpfs {cache} && exec "$@"', "sh"]
    program = [*mounted, sys.executable, "-m", "firth_cli"]
    server = serve(path, "--cache", cache, "--workers", 2, "--preload", program=program)
    eventually(lambda: len(server.log("model opened")) == 2)
    filler = Path(f"/proc/{server.process.pid}/root{cache}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(1 << 20))
    new = publish(path, seed=1)
    eventually(lambda: server.metric("firth_model_rejected") == 1)
    for query in ("vector", "neighbors", "resolve") * 3:
        assert server.get(f"/{query}", {"connection": "close"}, word="w1").json()["version"] == old
    filler.unlink()
    eventually(lambda: version_of(server, "a") == new and not server.metric("firth_model_rejected"))
    assert len(server.log("worker started")) == 2


@needs_proc
def test_an_open_model_holds_no_descriptor(live, folder, publish):
    publish(folder / ".original", items=True)
    for number in range(30):
        os.link(folder / ".original", folder / f"many{number}.firth")
    assert all(version_of(live, f"many{number}") for number in range(30))
    assert len(list(Path(f"/proc/{live.process.pid}/fd").iterdir())) < 30
    for number in range(30):
        (folder / f"many{number}.firth").unlink()


@needs_proc
def test_workers_share_one_copy_and_their_counts(serve, tmp_path, publish, eventually):
    good = publish(path := tmp_path / "shared.firth")
    server = serve(path, "--workers", 2, "--poll", 0.01)
    fresh, asked = {"connection": "close"}, []

    def workers_after_one_more_request():
        asked.append(server.get("/vector", fresh, word="w0").json()["version"])
        return {line["pid"] for line in server.log("model opened")}

    workers = eventually(lambda: len(pids := workers_after_one_more_request()) == 2 and pids)
    assert len(list(server.cache.rglob("*.firth"))) == 1
    # A worker that starts after the file has gone bad still serves the last good version.
    flip_a_bit(path)
    eventually(lambda: server.log("model rejected"))
    os.kill(min(workers), signal.SIGSTOP)
    time.sleep(1)  # It dies while the supervisor is waiting for its sign of life.
    os.kill(min(workers), signal.SIGKILL)
    eventually(lambda: len(workers_after_one_more_request()) == 3, 50)
    assert set(asked) == {good}
    assert server.metric("firth_words_total", model="shared", source="exact") == len(asked)
    assert server.metric("firth_model_loads_total", outcome="rejected") == 1
    # Workers do not outlive their supervisor, and the last one tidies up.
    server.process.kill()
    eventually(lambda: not list(server.cache.iterdir()))
