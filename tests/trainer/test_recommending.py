import json
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firth
import firth_trainer
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.evaluation import sessions as scoring
from firth.formats.selection import keep_rows
from firth.items.companions import Companions
from firth_trainer.items import fitting
from firth_trainer.predictive.words import standing_alone


def shop(count, seed):
    """Sessions that keep to one of 30 departments, each with a long tail of 100 items."""
    random = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 101) ** 1.2
    sessions = []
    for department in random.integers(0, 30, count):
        shelves = np.where(random.random(6) < 0.75, department, random.integers(0, 30, 6))
        items = random.choice(100, 6, p=shares / shares.sum())
        sessions.append([f"{shelf}-{item}" for shelf, item in zip(shelves, items, strict=True)])
    return sessions


def cooccurrence(sessions):
    counts = defaultdict(Counter)
    for items in sessions:
        for place, item in enumerate(items):
            for distance, other in enumerate(items[place + 1 : place + 11], 1):
                if other != item:
                    counts[item][other] += 1 / distance
                    counts[other][item] += 1 / distance
    return counts


def hit_rate(answer):
    steps = [(items[:n], items[n]) for items in HELD_OUT for n in range(1, 6) if items[n] != items[n - 1]]
    return np.mean([due in answer(basket) for basket, due in steps])


def words(hits):
    return [word for word, _ in hits]


LOG, HELD_OUT = shop(800, 0), shop(200, 1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("items") / "shop.firth"
    return firth_trainer.train([*LOG, ["alone"]], path, items=True, threads=1, epochs=20)


def test_companions_are_the_heaviest_cooccurrences(learn):
    log = [*LOG, [f"x{n}" for n in range(15)], *(["hub", f"y{n % 130}"] for n in range(200))]
    space, counts = learn(log, items=True, method="ppmi-svd", dim=8).space, cooccurrence(log)
    for item, expected in counts.items():
        rows, weights, _ = space.part(Companions).of([space.words.find(item)])
        assert weights == pytest.approx([weight for _, weight in expected.most_common(100)])
        assert weights == pytest.approx([expected[space.words[row]] for row in rows])


def test_the_answers_beside_cooccurrence(model):
    counts = cooccurrence(LOG)
    baseline = hit_rate(lambda basket: words(counts[basket[-1]].most_common(10)))
    assert hit_rate(lambda b: words(model.neighbors(b[-1])) if b[-1] in model else []) > 0.9 * baseline
    assert hit_rate(lambda basket: words(model.recommend(basket[-1]))) > baseline
    assert hit_rate(lambda basket: words(model.recommend(basket))) > 1.1 * baseline
    for word, score in model.neighbors("0-0"):
        a, b = model["0-0"], model[word]
        assert score == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-5)


def test_evaluation_agrees_with_a_plain_loop(model, tmp_path):
    path, counts = tmp_path / "held.jsonl", cooccurrence(LOG)
    path.write_text("\n".join(map(json.dumps, HELD_OUT)))
    seen = Counter(item for items in LOG for item in items)
    common = sorted(seen, key=lambda item: (-seen[item], item))

    def baseline(ranked, basket):
        return [item for item in dict.fromkeys(ranked + common[:11]) if item != basket[-1]][:10]

    def heaviest(near):
        return sorted(near, key=lambda item: (-round(near[item], 4), -seen[item], item))

    expected = {
        scoring.BASKET: hit_rate(lambda basket: words(model.recommend(basket))),
        scoring.COOCCURRENCE: hit_rate(lambda basket: baseline(heaviest(counts[basket[-1]]), basket)),
        scoring.POPULARITY: hit_rate(lambda basket: baseline([], basket)),
    }
    scores = scoring.score_sessions(model, path).scores
    assert {method: scores[method]["hit@10"] for method in expected} == pytest.approx(expected)
    for text, message in (("p q\nr s\n", "none of the items"), ("0-0\n0-1 0-1\n", "nothing to predict")):
        (tmp_path / "other.txt").write_text(text)
        with pytest.raises(firth.InputError, match=message):
            scoring.score_sessions(model, tmp_path / "other.txt")


def test_sessions_are_told_from_rated_pairs(tmp_path):
    texts = {"session,item,time\n1,a,17\n1,b,18\n": True, "a b c\nd e\n": True, "a,b,0.5\nc,d,0.7\n": False}
    for text, expected in texts.items():
        (tmp_path / "test.txt").write_text(text)
        assert scoring.holds_sessions(tmp_path / "test.txt") == expected


def test_unknown_items_are_skipped_and_named(model):
    mixed = model.recommend(["0-0", "new", "0-1", "new"])
    assert (mixed, mixed.skipped, mixed.fallback) == (model.recommend(["0-0", "0-1"]), ["new"], False)
    assert not {"0-0", "0-1"} & set(words(mixed))
    for basket, skipped in ((["new"], ["new"]), ([], []), ("alone", []), (7, ["7"])):
        popular = model.recommend(basket, 5)
        assert (len(popular), popular.skipped, popular.fallback) == (5, skipped, True)
        assert all(word.endswith("-0") for word in words(popular))


@pytest.mark.parametrize("basket", [["0-0", "0-1"], ["new"]])
def test_filters(model, basket):
    first, *rest = words(model.recommend(basket, 5))
    assert words(model.recommend(basket, 4, exclude=[first, "new"])) == rest
    stock = ["0-0", "0-2", "7-3", "alone"]
    model.space.sets.mkdir(exist_ok=True)
    (model.space.sets / "stock.txt").write_text("\n".join([*stock, "gone"]))
    offered = model.recommend(basket, within_set="stock", exclude="7-3")
    assert set(words(offered)) == {*stock} - {*basket, "7-3"}
    assert (offered.missing, offered.missing_count) == (["gone"], 1)
    assert model.recommend(basket, within=[]) == []
    many = model.recommend(basket, 1000)
    assert len(set(words(many))) == 1000
    assert [score for _, score in many] == sorted((score for _, score in many), reverse=True)


def test_order_matters_only_where_the_log_says_so(model, learn):
    walks = [[str((start + step) % 50) for step in range(5)] for start in range(300)]
    ordered = learn(walks, items=True, epochs=2)
    assert ordered.space.part(Companions).decay > 1 > model.space.part(Companions).decay
    assert abs(int(ordered.recommend([10, 30])[0].word) - 30) == 1


def test_what_sells_now_comes_first(learn):
    log = [["tea", "old"]] * 60 + [["tea", "new"]] * 50
    model = learn(log, items=True, epochs=2)
    assert words(model.recommend("tea")) == ["new", "old"] == words(model.recommend([], exclude="tea"))


def test_a_model_without_a_log_recommends_by_its_vectors(tmp_path):
    vectors = [[1, 0], [1, 0.1], [1, -0.1], [-1, 0]]
    firth.write(
        tmp_path / "a.firth", ["a", "rare", "common", "far"], vectors, counts=[5, 1, 9, 50], items=True
    )
    assert words(firth.open(tmp_path / "a.firth").recommend("a")) == ["common", "rare", "far"]


def test_a_trimmed_model_offers_only_what_it_has(model, tmp_path):
    save(tmp_path / "few.firth", keep_rows(Contents.of(model.space), np.arange(0, 400, 2)), WriteSettings())
    few = firth.open(tmp_path / "few.firth")
    item = few.space.words[1]
    assert words(few.recommend(item, 3)) == words(model.recommend(item, 3, within=list(few)))


def test_continuing_adds_to_the_companions(model, learn):
    log = [["0-0", "fresh"]] * 30
    later = learn(log, init=model.space.file.path, freeze=True)
    assert later.recommend("0-0")[0].word == "fresh"
    assert words(later.recommend("5-0", 3, exclude="fresh"))[0].startswith("5-")
    assert later["0-0"] == pytest.approx(model["0-0"], abs=1e-3)


def test_an_item_that_a_later_log_lacks_is_no_longer_popular(learn):
    earlier = learn([["sledge", "skis"]] * 600, "winter", items=True, dim=4, epochs=1)
    later = learn([["skis", "towel"], *[["towel", "sandals"]] * 400], init=earlier.space.file.path, epochs=1)
    assert set(words(later.recommend(k=2))) == {"towel", "sandals"}


def test_the_kernel_takes_the_step_in_its_docstring():
    random, size = np.random.default_rng(0), 60
    units = random.standard_normal((size, 8)).astype(np.float32)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    others, pool = np.arange(1, 11, dtype=np.int32), np.arange(20, 20 + fitting.POOL)
    draws, samples = np.array([[0.05, 0.15, 0.25, 0.35, 0.45]]), np.append([1, 2, 3, 4, 5], pool)
    chances = fitting.POOL / size + (samples < 20) * fitting.OWN / 10
    errors = np.exp(fitting.SCALE * units[samples] @ units[0]) / chances
    errors = errors / errors.sum() - (samples == 1)
    errors[abs(errors) < fitting.NEGLIGIBLE] = 0
    expected = units.copy()
    expected[0] -= 0.1 * errors @ units[samples]
    expected[samples] -= 0.1 * np.outer(errors, units[0])
    lists = np.linspace(0, 1, 11), others, np.array([0, 10], np.int32)
    fitting.descend(units, np.ones(size, bool), *lists, np.array([0]), draws, pool, np.float32([0.1]))
    assert units == pytest.approx(expected / np.linalg.norm(expected, axis=1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("method", ["skipgram", "glove", "ppmi-svd"])
def test_an_item_that_only_repeats_itself_tells_nothing(learn, method):
    log = [["tea", "milk"], ["tea", "sugar"], ["nail", "hammer"]] * 100 + [["solo"], ["twice", "twice"]]
    model = learn(log, items=True, method=method, dim=4)
    assert [model.ask("recommend", item).fallback for item in ("solo", "twice", "tea")] == [True, True, False]


@given(st.lists(st.lists(st.integers(0, 2), max_size=4)))
def test_standing_alone_agrees_with_a_plain_loop(texts):
    ids = np.array([word for text in texts for word in (*text, -1)], np.int32)
    assert standing_alone(ids).tolist() == [word for text in texts if len(set(text)) == 1 for word in text]
