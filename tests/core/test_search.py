"""The index and the lists, against a plain numpy answer."""

import contextvars
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import firth
from firth.runtime import budget
from firth.storage.layout import HEADER_BYTES


def clustered(count, dim, random):
    centres = random.standard_normal((count // 50, dim))
    return centres[random.integers(len(centres), size=count)] + 0.6 * random.standard_normal((count, dim))


def repeated(count, dim, random):
    """Most rows are copies, a third of them of one vector, and some are zero."""
    rows = clustered(count // 10, dim, random)[random.integers(count // 10, size=count)]
    rows[::3], rows[5::100] = rows[1], 0
    return rows


def lopsided(count, dim, random):
    """A large shared direction and a few dominant ones, as in a transformer's embedding table."""
    return clustered(count, dim, random) / np.arange(1, dim + 1) ** 0.5 + 0.3


@pytest.fixture(
    scope="module", params=[(clustered, 42_000, 50), (repeated, 12_000, 200), (lopsided, 6000, 768)]
)
def indexed(request, tmp_path_factory):
    make, count, dim = request.param
    path = tmp_path_factory.mktemp("search") / "m.firth"
    vectors = make(count, dim, np.random.default_rng(1))
    firth.write(path, range(count), vectors, counts=np.arange(count) % 1000, items=True, precision="float32")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return firth.open(path), (vectors / np.where(lengths, lengths, np.nan)).astype(np.float32)


def right(hits, units, target, asked, k, allowed=None):
    """Whether each hit is among the true best k. Their scores must be true whatever the recall."""
    scores = np.nan_to_num(units @ (target / np.linalg.norm(target)), nan=-9)
    scores[asked] = -9
    if allowed is not None:
        scores[~allowed] = -9
    rows = [int(hit.word) for hit in hits]
    assert len({*rows}) == k
    np.testing.assert_allclose([hit.score for hit in hits], scores[rows], atol=1e-5)
    assert hits == sorted(hits, key=lambda hit: -hit.score)
    return scores[rows] >= np.partition(scores, -k)[-k] - 1e-5


def some_rows(units, shape):
    return np.random.default_rng(2).choice(np.flatnonzero(np.isfinite(units[:, 0])), shape)


def test_recall_of_words_and_vectors(indexed):
    model, units = indexed
    assert "word" in model.info().search["reach"]
    rows = some_rows(units, 300)
    assert np.mean([right(model.neighbors(str(r)), units, units[r], [r], 10) for r in rows]) >= 0.98
    assert np.mean([right(model.neighbors(units[r]), units, units[r], [], 10) for r in rows]) >= 0.97
    assert (
        np.mean([right(model.neighbors(str(r), 200), units, units[r], [r], 200) for r in rows[:30]]) >= 0.95
    )


def test_recall_of_analogies(indexed):
    model, units = indexed
    found = np.array(
        [
            right(model.analogy(*map(str, (a, b, c))), units, units[b] - units[a] + units[c], [a, b, c], 10)
            for a, b, c in some_rows(units, (300, 3))
        ]
    )
    assert found.mean() >= 0.95
    assert model.info().search["recall"]["analogies_first_answer"] >= 0.99


def test_frequent_words_exact_scans_and_sets_are_always_right(indexed):
    model, units = indexed
    counts = np.arange(len(units)) % 1000
    for row in (r for r in range(990, 1000) if np.isfinite(units[r, 0])):
        for k in (1, 10, 64):
            assert right(model.neighbors(str(row), k), units, units[row], [row], k).all()
    for row in [999, *some_rows(units, 10)]:
        word, target = str(row), units[row]
        assert right(model.neighbors(word, 1000, exact=True), units, target, [row], 1000).all()
        for floor in (100, 998):
            assert right(
                model.neighbors(word, 5, min_count=floor), units, target, [row], 5, counts >= floor
            ).all()
        members = [str(r) for r in np.flatnonzero(counts == 7)]
        assert right(model.neighbors(word, 3, within=members), units, target, [row], 3, counts == 7).all()


def test_threads_and_batches_give_the_single_answers(indexed):
    model, units = indexed
    words = [str(row) for row in some_rows(units, 100)]
    expected = [model.neighbors(word) for word in words]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.neighbors, words)) == expected
    assert [answer.results for answer in model.batch("neighbors", [{"word": w} for w in words])] == expected


def test_a_damaged_index_never_reaches_faiss(indexed, tmp_path):
    model, _ = indexed
    data = bytearray(model.space.file.path.read_bytes())
    start = data.index(model.space.file.section("index").arrays["faiss"][:64].tobytes(), HEADER_BYTES)
    data[start + 5] ^= 0x40
    (tmp_path / "bad.firth").write_bytes(data)
    with pytest.raises(firth.ModelFileError, match=r"index\.faiss"):
        firth.open(tmp_path / "bad.firth").neighbors("1")


def test_a_caller_that_must_not_block_is_told_before_a_scan(indexed):
    model, _ = indexed
    model.warm()

    def hurried(**options):
        budget.allowance.set(1_000_000)
        return model.neighbors("999", **options)

    assert contextvars.copy_context().run(hurried) == model.neighbors("999")
    with pytest.raises(budget.OverBudget):
        contextvars.copy_context().run(hurried, exact=True)


def test_vectors_without_structure_still_hold_their_recall(make_model):
    vectors = np.random.default_rng(3).standard_normal((7000, 300))
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    model = make_model(range(7000), vectors, items=True, precision="float32")
    found = [right(model.neighbors(str(r)), units, units[r], [r], 10) for r in range(6800, 7000)]
    assert np.mean(found) >= 0.98


def test_a_forked_child_can_search_after_its_parent(indexed):
    code = """
import os, sys, firth
model = firth.open(sys.argv[1])
ask = lambda: [model.neighbors("1", k, exact=exact) for k in (10, 1000) for exact in (False, True)]
expected = ask()
if os.fork() == 0:
    os._exit(ask() != expected)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    subprocess.run([sys.executable, "-c", code, indexed[0].space.file.path], check=True, timeout=60)


def test_many_queries_in_one_scan_find_the_true_best(indexed):
    model, units = indexed
    rows = some_rows(units, 40)
    answers = model.batch("neighbors", [{"word": str(row), "exact": True} for row in rows])
    for row, answer in zip(rows, answers, strict=True):
        assert right(answer.results, units, units[row], [row], 10).all()
