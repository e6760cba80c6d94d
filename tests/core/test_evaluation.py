from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from scipy.stats import spearmanr

import firth
from firth import InputError
from firth.evaluation import analogies, evaluate, spearman

PAIRS = [
    ("cat", "dog", 9.5),
    ("Cat", "car", 2.25),
    ("sun", "moon", 7),
    ("king", "sun", 1),
    ("qzxvkj", "cat", 3),
]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Vectors in which about half of the analogies hold, with words that differ by case; and the test."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("noisy")
    stems = random.standard_normal((30, 12))
    vectors = np.vstack([stems, stems + 0.6 + 0.5 * random.standard_normal((30, 12))])
    vectors = np.vstack([vectors, vectors[::2] + 0.3 * random.standard_normal((30, 12))])
    words = [f"{kind}{n}" for kind in "ab" for n in range(30)]
    words += [word.upper() for word in words[::2]] + [f"other{n}" for n in range(2500)]
    vectors, order = np.vstack([vectors, random.standard_normal((2500, 12))]), random.permutation(len(words))
    peer = KeyedVectors(12)
    peer.add_vectors([words[row] for row in order], vectors[order])
    firth.write(folder / "m.firth", peer.index_to_key, peer.vectors, precision="float32", index="none")
    lines = [[f": part {i}", *(f"a{i} b{i} A{j} b{j}" for j in range(32))] for i in range(0, 30, 3)]
    (folder / "test").write_text("\n".join(line for part in lines for line in part))
    return peer, firth.open(folder / "m.firth"), folder / "test"


@pytest.mark.parametrize(("limit", "case_sensitive"), [(None, False), (1800, False), (None, True)])
def test_analogies_agree_with_gensim(noisy, limit, case_sensitive, monkeypatch):
    monkeypatch.setattr(analogies, "QUESTIONS_AT_ONCE", 55)
    peer, model, path = noisy
    accuracy, sections = peer.evaluate_word_analogies(str(path), limit or 10**6, not case_sensitive)
    (score,) = evaluate(model, path, limit=limit, case_sensitive=case_sensitive)
    assert 0.1 < accuracy < 0.9
    assert score.accuracy == pytest.approx(accuracy)
    assert (score.total, score.covered) == (320, len(sections[-1]["correct"] + sections[-1]["incorrect"]))
    for ours, theirs in zip(score.sections, sections[:-1], strict=True):
        assert ours.section == theirs["section"]
        assert round((ours.accuracy or 0) * ours.covered) == len(theirs["correct"])


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_3cosmul_agrees_with_gensim(noisy):
    peer, model, path = noisy
    questions = [line.split() for line in path.read_text().splitlines() if line[0] != ":"]
    right = [
        peer.most_similar_cosmul([b, c], [a], 1)[0][0] == d
        for a, b, c, d in questions
        if all(word in peer for word in (a, b, c, d))
    ]
    assert evaluate(model, path, case_sensitive=True)[0].accuracy_3cosmul == pytest.approx(np.mean(right))


@pytest.mark.parametrize("name", ["wordsim353.tsv", "simlex999.txt"])
def test_word_pairs_agree_with_gensim(make_model, name):
    peer = KeyedVectors.load_word2vec_format(datapath("lee_fasttext.vec"))
    _, rho, unknown = peer.evaluate_word_pairs(datapath(name))
    model = make_model(peer.index_to_key, peer.vectors, precision="float32", index="none")
    (score,) = evaluate(model, datapath(name))
    assert score.spearman == pytest.approx(rho.statistic, abs=1e-3)
    assert score.coverage == pytest.approx(1 - unknown / 100)


def test_spearman_shares_ranks_as_scipy_does():
    a, b = np.random.default_rng(0).integers(0, 5, (2, 50))
    assert spearman(a, b) == pytest.approx(spearmanr(a, b).statistic)
    assert spearman([1, 1], [1, 2]) is None


@pytest.mark.parametrize(
    ("heading", "layout"),
    [
        ("", "{a} {b} {r}\n"),
        ("\ufeffMy ratings\r\n\r\nWord 1,Word 2,Human (mean)\r\n", '"{a}",{b},{r}\r\n'),
        ("", "{a};{b};{comma};\n"),
        ("word1\tword2\tPOS\tSimLex999\tconc\n", "{a}\t{b}\tN\t{r}\t1.5\n"),
        (",a,b,score\n", "1,{a},{b},{r}\n"),
    ],
)
def test_layouts_of_rated_pairs(builtin, tmp_path, heading, layout):
    rows = [layout.format(a=a, b=b, r=r, comma=str(r).replace(".", ",")) for a, b, r in PAIRS]
    (tmp_path / "t").write_bytes((heading + "".join(rows)).encode())
    (score,) = evaluate(builtin, tmp_path / "t")
    rho = spearmanr([(builtin.similarity(a.lower(), b), r) for a, b, r in PAIRS[:4]]).statistic
    assert (score.kind, score.total, score.covered) == ("word pairs", 5, 4)
    assert score.spearman == pytest.approx(rho)


def test_estimates_raise_the_coverage(builtin, tmp_path):
    (tmp_path / "t").write_text("goverment state 9\ncat dog 8\nsun car 1\n")
    assert [evaluate(builtin, tmp_path / "t", estimate=e)[0].covered for e in (False, True)] == [2, 3]


def test_text_pairs(builtin, tmp_path):
    texts = ["A man plays the guitar.", "A man is playing music.", "Stocks fell, and so did oil."]
    pairs = [(texts[0], texts[1], 4), (texts[0], texts[2], 1), (texts[2], texts[2], 5)]
    (tmp_path / "t").write_text("".join(f'"{a}","{b}",{rating}\n' for a, b, rating in pairs))
    (score,) = evaluate(builtin, tmp_path / "t")
    assert (score.kind, score.covered, score.spearman) == ("text pairs", 3, pytest.approx(1))


@pytest.mark.parametrize(
    "text",
    [
        "$government\ngoverment\nqzxvkj\nstate\n$zzyzxq\nzzyzq\n",
        "goverment->government\nqzxvkj->government, state\nstate->government\nzzyzq->zzyzxq\n",
        "goverment\tgovernment\nqzxvkj\tgovernment\nstate\tgovernment\nzzyzq\tzzyzxq\n",
    ],
)
def test_a_refused_misspelling_counts_as_wrong(builtin, tmp_path, text):
    (tmp_path / "t").write_text(text)
    (score,) = evaluate(builtin, tmp_path / "t")
    assert (score.kind, score.total, score.covered, score.accuracy) == ("misspellings", 4, 2, 0.5)


def test_nothing_covered_gives_no_score(make_model):
    model = make_model(["x", "y"], index="none")
    for score in evaluate(model, datapath("questions-words.txt"), datapath("wordsim353.tsv")):
        assert (score.coverage, score.accuracy, score.spearman) == (0, None, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (": one\na b c d\na b c\n", "line 3: an analogy has 4 words, not 3"),
        ("a\tb\t1\nc\td\t2\ne\tf\thigh\n", 'line 3: the rating "high"'),
        (Path(datapath("lee_background.cor")).read_text()[:9000], "not a test set"),
    ],
    ids=["empty", "analogy", "rating", "prose"],
)
def test_a_malformed_test_set_is_refused(builtin, tmp_path, text, message):
    (tmp_path / "t").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate(builtin, tmp_path / "t")


@pytest.mark.parametrize("rating", ["NaN", "inf", "n/a", "#DIV/0!", "\uff17.\uff15"])
def test_a_first_row_with_a_faulty_rating_is_not_a_heading(builtin, tmp_path, rating):
    (tmp_path / "t").write_text(f"a,b,SimLex999\ncat,dog,{rating}\nsun,moon,7\ncar,bus,6\n", "utf-8")
    with pytest.raises(InputError, match="line 2: the rating"):
        evaluate(builtin, tmp_path / "t")
