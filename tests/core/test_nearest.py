"""The index, the lists and the scan, against a plain numpy answer."""

import contextvars
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import firth
from firth.build import writing
from firth.build.contents import Contents
from firth.nearest import build, exact, graph, kernels
from firth.nearest.index import Index
from firth.nearest.inverted_lists import InvertedLists, join_cells, pack_cell
from firth.runtime import budget
from firth.runtime.threads import allowed_threads
from firth.storage.layout import HEADER_BYTES, Section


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


def steep(count, dim, random):
    """Most directions vary less than the error of a code."""
    return random.standard_normal((count, dim)) / np.arange(1, dim + 1)


def uneven(count, dim, random):
    """Some clusters are a hundred times as tight as others, as rare words are beside frequent ones."""
    cluster = random.integers(60, size=count)
    noise = np.geomspace(0.02, 2, 60)[cluster, None] * random.standard_normal((count, dim))
    return random.standard_normal((60, dim))[cluster] + noise


def strays(count, dim, random):
    """Tight clusters, and a few rows that are far from all of them."""
    rows = random.standard_normal((100, dim))[random.integers(100, size=count)]
    rows[::40] = random.standard_normal(rows[::40].shape)
    return rows + 0.1 * random.standard_normal((count, dim))


def sparse(count, dim, random):
    """A few coordinates of each row are positive, as in a model of counts."""
    rows = random.random((count, dim)) * (random.random((count, dim)) < 0.06)
    rows[np.arange(count), random.integers(dim, size=count)] += 0.2
    return rows


SHAPES = {
    "sparse": (sparse, 30_000, 100),
    "clustered": (clustered, 42_000, 50),
    "repeated": (repeated, 12_000, 200),
    "wide": (lopsided, 3000, 1026),
    "steep": (steep, 21_000, 101),
    "uneven": (uneven, 17_000, 128),
    "strays": (strays, 17_000, 128),
    "int8": (strays, 32_000, 64),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Gives the model of a shape, and its rows at length 1."""
    models = {}

    def get(shape):
        if shape not in models:
            make, count, dim = SHAPES[shape]
            path = tmp_path_factory.mktemp("search") / "m.firth"
            vectors, counts = make(count, dim, np.random.default_rng(1)), np.arange(count) % 1000
            precision = "int8" if shape == "int8" else "float32"
            firth.write(path, range(count), vectors, counts=counts, items=True, precision=precision)
            if shape == "int8":
                vectors = firth.open(path).space.vectors[:]
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            models[shape] = (
                firth.open(path),
                (vectors / np.where(lengths, lengths, np.nan)).astype(np.float32),
            )
        return models[shape]

    return get


@pytest.fixture(params=SHAPES)
def every_shape(request, built):
    model, units = built(request.param)
    assert model.info().search["index"] == "IVF-PQ"
    return model, units


@pytest.fixture
def indexed(built):
    return built("clustered")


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


def test_recall_of_kinds_of_query_that_calibration_never_draws(every_shape):
    model, units = every_shape
    random, (a, b, c) = np.random.default_rng(4), units[some_rows(units, (3, 40))]
    usable = np.nan_to_num(units[:1000])
    axes = np.linalg.svd(usable[:300] - usable.mean(axis=0), full_matrices=False)[2]
    nearest = usable[np.argsort(-a @ usable.T)[:, 3]]
    kinds = {
        "a word minus its neighbour": a - nearest + 1e-3 * c,
        "a word minus its neighbours": a - usable[np.argsort(-a @ usable.T)[:, :4]].mean(axis=1) + 1e-3 * b,
        "one minus two": a - b - c,
        "a sum of many": np.nansum(units[some_rows(units, (20, 40))], axis=0),
        "one coordinate": np.eye(model.dim)[random.integers(model.dim, size=40)],
        "a principal axis": axes[:40],
        "a word plus the mean": a + usable.mean(axis=0) / np.linalg.norm(usable.mean(axis=0)),
        "near the mean": 0.1 * a + usable.mean(axis=0),
        "away from the mean": 0.1 * a - usable.mean(axis=0),
    }
    for kind, targets in kinds.items():
        assert np.mean([right(model.neighbors(t), units, t, [], 10) for t in targets]) >= 0.97, kind


@pytest.mark.parametrize("every_shape", ["clustered", "repeated", "sparse", "int8"], indirect=True)
@pytest.mark.parametrize(("k", "count"), [(1, 150), (10, 60), (25, 30), (50, 15), (400, 10), (1000, 4)])
def test_recall_at_any_k(every_shape, k, count):
    model, units = every_shape
    found = []
    for a, b, c in some_rows(units, (count, 3)):
        found.append(right(model.neighbors(str(a), k), units, units[a], [a], k))
        found.append(right(model.neighbors(negative=[str(a)], k=k), units, -units[a], [a], k))
        target = units[b] - units[a] + units[c]
        found.append(right(model.analogy(*map(str, (a, b, c)), k), units, target, [a, b, c], k))
    assert np.mean(found[0::3]) >= 0.97 and np.mean(found[1::3]) >= 0.97 and np.mean(found[2::3]) >= 0.97


@pytest.mark.parametrize("rewritten", [False, True])
def test_real_vectors_hold_their_recall_for_a_word_minus_its_neighbour(make_model, rewritten):
    """The answers to these lie in cells that promise little, which no made-up shape imitates."""
    model = firth.open()
    if rewritten:
        model = make_model(range(25_000), model.space.vectors[-25_000:], items=True)
    units = model.space.vectors.unit(slice(None))
    rows = some_rows(units, 100)
    words = units[rows]
    targets = words - units[np.argpartition(-words @ units.T, 4)[:, 4]]
    found = [[model.space.words.find(hit.word) for hit in model.neighbors(target)] for target in targets]
    scores = targets @ units.T
    least = np.partition(scores, -10)[:, -10, None] - 1e-5
    assert (np.take_along_axis(scores, np.array(found), 1) >= least).mean() >= 0.97
    deserving = np.flatnonzero(scores[np.arange(100), rows] > least[:, 0] + 1e-4)
    assert np.mean([rows[place] in found[place] for place in deserving]) >= 0.9  # the word itself


def test_the_builtin_model_holds_its_recall_for_words_estimates_and_texts():
    model, random = firth.open(), np.random.default_rng(0)
    words = [model.space.words[row] for row in random.integers(len(model.space.words), size=60).tolist()]
    for asked in (
        [{"word": word} for word in words],
        [{"word": word + "ish", "unknown": "guess"} for word in words[:30]],
        [{"vector": vector} for vector in model.encode(map(" ".join, np.reshape(words, (-1, 2))))],
    ):
        truths = model.batch("neighbors", [given | {"exact": True} for given in asked])
        pairs = zip(model.batch("neighbors", asked), truths, strict=True)
        assert np.mean([hit.score >= t.results[-1].score for a, t in pairs for hit in a.results]) >= 0.97


def test_recall_of_3cosmul(every_shape):
    model, units = every_shape
    found = []
    for asked in some_rows(units, (30, 3)):
        a, b, c = (1 + units[asked] @ units.T) / 2
        scores = np.nan_to_num(b * c / (a + 1e-6), nan=-9)
        scores[asked] = -9
        hits = model.analogy(*map(str, asked), method="3cosmul")
        found.append(scores[[int(hit.word) for hit in hits]] >= np.sort(scores)[-10] - 1e-5)
    assert np.mean(found) >= 0.97


def test_the_index_answers_filtered_searches_without_a_scan(indexed, monkeypatch):
    model, units = indexed
    counts, found = np.arange(len(units)) % 1000, []
    model.space.sets.mkdir(exist_ok=True)
    (model.space.sets / "low.txt").write_text("\n".join(map(str, np.flatnonzero(counts < 300))))
    monkeypatch.delattr(exact, "candidates")
    for row in some_rows(units, 40):
        word, target = str(row), units[row]
        found.append(right(model.neighbors(word, min_count=700), units, target, [row], 10, counts >= 700))
        found.append(right(model.neighbors(word, within_set="low"), units, target, [row], 10, counts < 300))
    assert np.mean(found) >= 0.97


def test_words_are_looked_up_and_related_sums_walk_with_no_index(indexed, monkeypatch):
    model, units = indexed
    monkeypatch.delattr(Index, "candidates")
    found = []
    for row in some_rows(units, 50):
        hits = model.neighbors(str(row))
        found.append(right(hits, units, units[row], [row], 10))
        other = int(hits[3].word)
        hits = model.neighbors(positive=[str(row), str(other)])
        found.append(right(hits, units, units[row] + units[other], [row, other], 10))
        near = units[row] + 0.2 * units[0]
        found.append(right(model.neighbors(near), units, near, [], 10))
    assert np.mean(found) >= 0.98


@pytest.mark.parametrize("every_shape", ["clustered", "sparse", "uneven"], indirect=True)
def test_recall_where_filters_take_the_best_rows_away(every_shape):
    model, units = every_shape
    model.space.sets.mkdir(exist_ok=True)
    side = units @ units[0] <= np.median(units @ units[0])
    (model.space.sets / "side.txt").write_text("\n".join(map(str, np.flatnonzero(side))))
    rare, found = np.arange(len(units)) % 1000 >= 950, []
    for row in some_rows(units, 40):
        word, target, best = str(row), units[row], np.argsort(-units @ units[row])
        page = [int(hit.word) for hit in model.neighbors(word, 20)]
        found += [
            right(model.neighbors(word, exclude=best[:8]), units, target, [row, *best[:8]], 10),
            right(model.neighbors(word, exclude=best[:150]), units, target, [row, *best[:150]], 10),
            right(model.neighbors(word, exclude=page), units, target, [row, *page], 10),
            right(model.neighbors(word, within_set="side"), units, target, [row], 10, side),
            right(model.neighbors(word, min_count=950), units, target, [row], 10, rare),
        ]
    assert np.reshape(found, (-1, 5, 10)).mean(axis=(0, 2)).min() >= 0.97


@pytest.mark.parametrize("every_shape", ["clustered", "sparse", "uneven"], indirect=True)
def test_recall_on_pages_of_one_result(every_shape):
    model, units = every_shape
    found = []
    for row in some_rows(units, 100):
        seen = [row]
        for _ in range(7):
            page = model.neighbors(str(row), 1, exclude=seen)
            found.append(right(page, units, units[row], seen, 1))
            seen = [*seen, int(page[0].word)]
    assert np.reshape(found, (-1, 7)).mean(axis=0).min() >= 0.97


def test_the_gap_of_a_released_index_serves_only_what_it_was_calibrated_for(built, tmp_path, monkeypatch):
    model, units = built("sparse")
    section = Section(model.space.file.section("codes").arrays, {"word_margins": {"gap": 0.01}})
    old, best, probed = forged(model, tmp_path / "old.firth", "ivfpq", section), InvertedLists.best, []
    monkeypatch.setattr(InvertedLists, "best", lambda *given: probed.append(len(given[2])) or best(*given))
    old.neighbors("1")
    assert probed[0] < len(section.arrays["sizes"]) / 4
    rows = some_rows(units, 20)
    assert np.mean([right(old.neighbors(str(r), 100), units, units[r], [r], 100) for r in rows]) >= 0.99
    assert np.mean([right(old.neighbors(units[r]), units, units[r], [], 10) for r in rows]) >= 0.99


def test_recall_of_weighted_sums_whose_answers_may_lie_far_from_every_word(every_shape):
    model, units = every_shape
    for weights in ([1, 1], [1, 1, 1, 1], [1, 0.2], [1, -0.5], [1, -1, -1], [0.3, -1]):
        found = []
        for rows in some_rows(units, (40, len(weights))):
            hits = model.neighbors(positive=rows, weights=weights)
            found.append(right(hits, units, weights @ units[rows], rows, 10))
        assert np.mean(found) >= 0.97, weights


@pytest.mark.parametrize(("precision", "dim"), [("float16", 300), ("int8", 16), ("float32", 33)])
def test_a_walk_that_reaches_every_row_gives_numpys_best(make_model, precision, dim):
    random = np.random.default_rng(0)
    stored = make_model(range(200), random.standard_normal((200, dim)), precision=precision).space.vectors
    edges = graph.pack_edges((np.arange(200)[:, None] + np.arange(32)) % 200, 9)
    query = stored.unit(7)
    best, least = kernels.walk(
        stored.kernel_rows, stored.scales, edges, 9, 300, query, np.array([150]), -1.0, 15, 9.0, -2.0
    )
    scores = stored.unit(slice(None)) @ query
    assert best.tolist() == np.argsort(-scores)[:15].tolist()
    assert least == pytest.approx(scores[best[-1]], abs=1e-4)


def test_the_kernel_sums_the_codewords_of_the_layout_that_the_format_states():
    random = np.random.default_rng(0)
    codebook, query = random.standard_normal((6, 16, 2), np.float32), random.standard_normal(12, np.float32)
    codes, groups = random.integers(16, size=(100, 6), dtype=np.uint8), np.split(np.arange(100), [1, 33])
    packed = join_cells([pack_cell(codes[rows], rows) for rows in groups])
    lists = InvertedLists(codebook, np.array([0, 2, 0]), np.array([1, 32, 67], np.uint32), packed)
    offsets = np.array([3, -1, 0], np.float32)
    rows, sums = lists.best(query, np.arange(3), offsets, 120, None)
    products = codebook[np.arange(6), codes].reshape(100, 12) @ query
    expected = products * np.repeat([1, 0.25, 1], [1, 32, 67]) + offsets.repeat([1, 32, 67])
    assert sorted(rows) == [-1] * 20 + list(range(100))
    np.testing.assert_allclose(sums[:100], expected[rows[:100]], atol=0.1)


@pytest.mark.parametrize("precision", ["float16", "int8", "float32"])
@pytest.mark.parametrize("dim", [1, 3, 17, 32, 300])
def test_an_exact_scan_is_exact_at_any_width_and_precision(make_model, monkeypatch, precision, dim):
    random = np.random.default_rng(dim)
    vectors = 1 + 0.05 * random.standard_normal((900, dim))  # closer together than int8 can tell
    vectors[7] = 0
    model = make_model(range(900), vectors, items=True, precision=precision)
    units = model.space.vectors.unit(slice(None))
    units[7] = np.nan
    monkeypatch.setattr(exact, "PART_VALUES", 100 * dim)
    with threadpool_limits(2):
        for target in (*random.standard_normal((5, dim)), units[899]):
            assert right(model.neighbors(target), units, target, [], 10).all()
    assert len(model.neighbors(units[0], 1000)) == 899


def test_a_scan_passes_on_few_of_many_copies(make_model):
    model = make_model(range(3000), np.ones((3000, 4)), items=True)
    assert len(exact.candidates(model.space.vectors, model.space.vectors.unit(0), 10)) == 10
    assert [hit.word for hit in model.neighbors("1", 3)] == ["0", "2", "3"]


def test_words_that_differ_by_more_than_case_are_not_left_out(make_model):
    model = make_model(["Maße", "maße", "Masse", "Gewicht"])
    assert {hit.word for hit in model.neighbors("Maße")} == {"Masse", "Gewicht"}


def test_frequent_words_exact_scans_and_sets_are_always_right(indexed):
    model, units = indexed
    counts = np.arange(len(units)) % 1000
    for row in range(990, 1000):
        for k in (1, 10, 24):
            assert right(model.neighbors(str(row), k), units, units[row], [row], k).all()
    for row in [999, *some_rows(units, 10)]:
        word, target = str(row), units[row]
        assert right(model.neighbors(word, 1000, exact=True), units, target, [row], 1000).all()
        for floor in (990, 998):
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
    start = data.index(model.space.file.section("codes").arrays["lists"][:64].tobytes(), HEADER_BYTES)
    data[start + 5] ^= 0x40
    (tmp_path / "bad.firth").write_bytes(data)
    with pytest.raises(firth.ModelFileError, match=r"codes\.lists"):
        firth.open(tmp_path / "bad.firth").neighbors(negative=["1"])


def test_lists_hold_their_recall_as_far_as_they_are_trusted(every_shape):
    model, units = every_shape
    lists, found = graph.Graph(model.space, model.space.file.section("graph")), []
    for row in some_rows(units, 300).tolist():
        if listed := lists.listed(row):
            scores = np.nan_to_num(units @ units[row], nan=-9)
            scores[row] = -9
            assert (np.diff(scores[listed]) < 1e-5).all() and len({*listed}) == len(listed)
            found.append(np.mean(scores[listed] >= np.sort(scores)[-len(listed)] - 1e-5))
    assert len(found) > 250 and np.mean(found) >= 0.97


def test_exact_lists_miss_nothing(tmp_path):
    vectors = np.random.default_rng(0).standard_normal((7000, 300))
    contents = Contents(list(map(str, range(7000))), vectors, items=True)
    writing.save(tmp_path / "m.firth", contents, writing.WriteSettings(precision="int8"), exact_lists=True)
    space = firth.open(tmp_path / "m.firth").space
    lists, units = graph.Graph(space, space.file.section("graph")), space.vectors.unit(slice(None))
    for row in range(0, 7000, 20):
        scores = units @ units[row]
        np.testing.assert_allclose(scores[lists.listed(row)], np.sort(scores)[-2:-26:-1], atol=1e-5)


def test_a_huge_model_lists_only_its_frequent_words(make_model, monkeypatch):
    monkeypatch.setattr(build, "MOST_LINKED", 5000)
    monkeypatch.setattr(build, "LISTED", 1000)
    vectors = clustered(7000, 300, np.random.default_rng(0))
    model = make_model(range(7000), vectors, counts=np.arange(7000) % 7, items=True)
    lists, units = (
        graph.Graph(model.space, model.space.file.section("graph")),
        model.space.vectors.unit(slice(None)),
    )
    assert [row for row in range(7000) if lists.listed(row)] == list(range(6, 7000, 7))
    assert (
        np.mean([right(model.neighbors(str(r)), units, units[r], [r], 10) for r in range(6900, 7000)]) >= 0.98
    )
    assert (
        right(model.analogy("1", "2", "3"), units, units[2] - units[1] + units[3], [1, 2, 3], 10).mean() > 0.8
    )


def test_a_stored_words_neighbours_need_no_compiler(indexed):
    code = (
        "import sys, firth; [firth.open(sys.argv[1]).neighbors(5, k) for k in (9, 50)]; print(*sys.modules)"
    )
    assert b"numba" not in subprocess.check_output([sys.executable, "-c", code, indexed[0].space.file.path])


def forged(model, path, name, section):
    """A copy of `model` with this section, under right checksums."""
    contents = replace(Contents.of(model.space), sections={name: section})
    writing.save(path, contents, writing.WriteSettings(index="none", precision="float32"))
    return firth.open(path)


@pytest.mark.parametrize(
    ("name", "key", "change"),
    [
        ("codes", "sizes", lambda sizes: sizes + 32),
        ("codes", "sizes", lambda sizes: sizes.astype(np.int32)),
        ("codes", "lists", lambda lists: lists[:-64]),
        ("codes", "lists", lambda lists: np.full_like(lists, 0x11)),
        ("codes", "codebook", lambda codebook: codebook[:-2]),
        ("codes", "codebook", lambda codebook: codebook * 1e30),
        ("codes", "centroids", lambda centroids: centroids[:, 1:]),
        ("codes", "phases", lambda phases: phases[:8]),
        ("codes", "assignments", lambda cells: cells + 1),
        ("graph", "edges", lambda edges: edges | 0xFFFF),
        ("graph", "edges", lambda edges: edges[1:]),
        ("graph", "edges", lambda edges: edges.view(np.uint16)),
        ("graph", "depths", lambda depths: depths[1:]),
        ("graph", "rows", lambda _: np.arange(42_000, dtype=np.uint32)),
    ],
)
def test_a_forged_section_is_refused(built, tmp_path, name, key, change):
    model, _ = built("clustered")
    section = model.space.file.section(name)
    section = replace(section, arrays=section.arrays | {key: change(section.arrays[key])})
    with pytest.raises(firth.ModelFileError, match="damaged"):
        forged(model, tmp_path / "forged.firth", name, section).neighbors("1")


def test_a_walk_stays_inside_the_vectors_whatever_its_edges_say(indexed, tmp_path):
    model, units = indexed
    section = model.space.file.section("graph")
    edges = np.full_like(section.arrays["edges"], 0xFFFF_FFFF)
    model = forged(
        model, tmp_path / "wild.firth", "graph", replace(section, arrays=section.arrays | {"edges": edges})
    )
    assert right(model.neighbors(positive=["1", "2"]), units, units[1] + units[2], [1, 2], 10).all()


def test_codes_that_disagree_with_the_vectors_lead_to_a_scan(indexed, tmp_path):
    """As they would if a later FAISS read them in another order."""
    model, units = indexed
    section = model.space.file.section("codes")
    section = replace(section, arrays=section.arrays | {"codebook": -section.arrays["codebook"]})
    model = forged(model, tmp_path / "other.firth", "codes", section)
    assert all(right(model.neighbors(str(r)), units, units[r], [r], 10).all() for r in range(20))


def test_the_serialized_index_of_an_old_file_is_never_parsed(indexed, tmp_path):
    model, units = indexed
    junk = Section({"faiss": np.ones(99, np.uint8)}, {"reach": {"word": {"nprobe": 1, "candidates": 9}}})
    old = forged(model, tmp_path / "old.firth", "index", junk)
    assert right(old.neighbors(negative=["1"]), units, -units[1], [1], 10).all()
    assert old.info().search["index"] == "exact scan"


def test_the_build_obeys_threads_and_gives_one_file_at_any_count(indexed, tmp_path, monkeypatch):
    seen = []

    def watch(*_):
        seen.append({allowed_threads(), *(pool["num_threads"] for pool in threadpool_info())})
        return {}

    monkeypatch.setattr(writing, "DERIVED", (*writing.DERIVED, watch))
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)  # it reads a container's quota
    vectors, versions = clustered(7000, 300, np.random.default_rng(0)), set()
    with threadpool_limits(4):
        for threads in (1, None):
            firth.write(tmp_path / "m.firth", range(7000), vectors, items=True, threads=threads)
            versions.add(firth.open(tmp_path / "m.firth").info().version)
    assert seen == [{1}, {2}]
    assert len(versions) == 1


def test_a_caller_that_must_not_block_is_told_before_a_scan(indexed):
    model, _ = indexed
    model.warm()

    def hurried(**options):
        budget.allowance.set(500_000)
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


def test_a_model_of_a_few_vectors_and_their_copies_is_built_and_searched(make_model):
    units = np.eye(128)[np.arange(16_000) % 128]
    model = make_model(range(len(units)), units, items=True)
    assert right(
        model.neighbors(negative=["0"], positive=["1"]), units, units[1] - units[0], [0, 1], 10
    ).all()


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
