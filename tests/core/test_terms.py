"""Terms of several words, and lists of results without padding."""

import numpy as np
import pytest

import firth
import firth_trainer
from firth.numerics.arrays import unit


def words_of(hits):
    return [hit.word for hit in hits]


def in_a_row(count):
    """Vectors that lie ever farther from the first."""
    angles = np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def test_the_parts_of_an_asked_term_are_left_out(make_model):
    words = ["new_york_times", "York", "new_york", "times", "new", "post", "paper"]
    model = make_model(words, in_a_row(7))
    for term in ("new_york_times", "New York Times", "new-york-times"):
        assert words_of(model.neighbors(term)) == ["post", "paper"]
        assert model.rank(term, "post") == 1
    assert set(words_of(model.neighbors("York post"))) == {*words} - {"York", "post"}
    assert words_of(model.analogy("paper", "new", "New York", 1)) == ["new_york_times"]
    assert words_of(model.neighbors("new york", within=["york", "paper"])) == ["york", "paper"]
    assert len(make_model(words, name="ids", items=True).neighbors("new_york_times")) == 6


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("CI/CD", "ci_cd"),
        ("ci cd", "ci_cd"),
        ("Node.js", "node_js"),
        ("node-js?", "node_js"),
        ("tcp ip", "TCP/IP"),
        ("St. Louis", "st_louis"),
        ("Wi-Fi", "wifi"),
        ("U.S", "u.s."),
        ("I/O", "i_o"),
        ("Socket.IO", "socket.io"),
        ("socket/io", "socket_io"),
    ],
)
def test_a_term_finds_its_commonest_stored_form(typed, stored, make_model):
    words = [
        "us",
        "io",
        "wifi",
        "socket_io",
        "ci_cd",
        "node_js",
        "TCP/IP",
        "st_louis",
        "cicd",
        "nodejs",
        "wi_fi",
        "u.s.",
        "i_o",
        "socket.io",
    ]
    found = make_model(words[::-1], counts=np.arange(1, 15)).resolve(typed, unknown="error")
    assert (found.source, found.based_on) == ("normalized", [stored])


@pytest.mark.parametrize("commonest", ["ci_cd", "ci-cd", "ci/cd"])
def test_among_forms_with_other_signs_the_commonest_wins(commonest, make_model):
    words = ["ci_cd", "ci-cd", "ci/cd"]
    model = make_model(words, counts=[50 if word == commonest else 2 for word in words])
    assert [model.resolve(typed).based_on for typed in ("ci.cd", "CI / CD", "CI CD")] == [[commonest]] * 3


def test_a_term_typed_as_one_word_is_found_but_numbers_are_not_joined(make_model):
    model = make_model(["hot_dog", "15", "1_5", "1-2", "nodejs", "am"])
    assert model.neighbors("15", within=["Node.js", "a.m"]).missing == ["a.m"]
    assert model.resolve("Hotdog").based_on == ["hot_dog"]
    assert model.neighbors("15", within=["1.5", "1/2"]).missing == ["1.5", "1/2"]


def test_a_term_is_found_as_its_corpus_typed_it(tmp_path):
    terms = {"CI/CD": "ci_cd", "24/7": "24_7", "Washington, D.C.": "washington_d.c"}
    lines = [f"w{n % 97} {term} w{n % 89}" for n in range(200) for term in terms]
    model = firth_trainer.train(lines, tmp_path / "m.firth", phrases=True, dim=8, epochs=1, threads=1)
    assert {term: model.resolve(term, unknown="error").based_on[0] for term in terms} == terms


TITLES = ["Chef", "software engineer", "Truck Driver", "sales & software", "hot dog", "driver (sales)"]


@pytest.fixture
def jobs(make_model):
    words = ["programmer", "software", "engineer", "truck", "driver", "chef", "hot_dog", "man", "sales"]
    return make_model(words, counts=np.arange(90, 0, -10) ** 3, precision="float32")


@pytest.mark.parametrize("named", [False, True])
def test_members_may_be_terms_and_come_back_as_given(jobs, named):
    members = [*TITLES, "zzqx engineer", "SKU-1"]
    jobs.space.sets.mkdir()
    (jobs.space.sets / "jobs.txt").write_text("\n".join(members))
    among = {"within_set": "jobs"} if named else {"within": members}
    expected = sorted(((t, jobs.similarity("programmer", t)) for t in TITLES), key=lambda pair: -pair[1])
    for k in (1, 3, 10):
        found = jobs.neighbors("programmer", k, **among)
        assert dict(found) == pytest.approx(dict(expected[:k]), abs=1e-5)
        assert (words_of(found), found.missing) == (list(dict(expected[:k])), members[-2:])
    a, b, c = (1 + unit(jobs[["man", "truck", "programmer"]]) @ unit(jobs[TITLES]).T) / 2
    found = jobs.analogy("man", "truck", "programmer", method="3cosmul", **among)
    assert dict(found) == pytest.approx(dict(zip(TITLES, b * c / a, strict=True)), abs=1e-4)


def test_filters_hold_for_members_that_are_terms(jobs, make_model):
    everyone = jobs.neighbors("programmer", within=TITLES)
    assert jobs.neighbors("programmer", within=TITLES, min_score=everyone[2].score - 1e-4) == everyone[:3]
    assert words_of(jobs.neighbors("programmer", within=TITLES, min_count=60**3)) == ["software engineer"]
    left = jobs.neighbors("truck driver", within=TITLES, exclude=["Software Engineer"])
    assert set(words_of(left)) == {*TITLES} - {"Truck Driver", "software engineer"}
    ids = make_model(["a", "b", "c"], name="ids", items=True)
    assert ids.neighbors("a", within=["b c", "B"]).missing == ["b c", "B"]


@pytest.mark.parametrize(
    ("options", "spelling"),
    [({}, str.upper), ({"counts": [1, 3, 2] * 12}, str.title), ({"by_frequency": False}, str.lower)],
)
def test_spellings_that_share_a_vector_are_one_result(options, spelling, make_model):
    words = [letter * 3 for letter in "qwertyuiopas"]
    keys = [case(word) for word in words for case in (str.upper, str.title, str.lower)]
    model = make_model(keys, in_a_row(12).repeat(3, axis=0), precision="float32", **options)
    for k in (1, 2, 10, 30):
        assert words_of(model.neighbors("qqq", k)) == list(map(spelling, words[1 : k + 1]))
    answers = model.batch("neighbors", [{"word": "qqq", "exact": True}] * 2)
    assert [answer.results for answer in answers] == [model.neighbors("qqq")] * 2


def test_other_ties_and_other_cases_stay(make_model):
    model = make_model(["z", "May", "may", "x", "y"], [[1, 0], [1, 1], [1, -1], [0, 1], [0, 1]])
    assert words_of(model.neighbors("z")) == ["May", "may", "x", "y"]


def test_distinct_gives_one_result_for_each_family(make_model):
    own = ["king", "Kings", "king's", "kingly", *(f"king{'.' * n}" for n in range(1, 30))]
    others = ["queens", "queen", "e-mails", "email", "1.5", "15", "Café", "cafe", "throne"]
    model = make_model(own + others, in_a_row(len(own + others)), precision="float32")
    expected = ["queens", "e-mails", "1.5", "15", "Café", "throne"]
    for k in (1, 4, 10):
        assert words_of(model.neighbors("king", k, distinct=True)) == expected[:k]
    assert set(words_of(model.analogy("throne", "kings", "queen", distinct=True))) == {*expected[1:-1]}


def test_distinct_drops_terms_that_contain_an_asked_word_or_a_better_result(make_model):
    words = ["king", "young_kings", "queen", "queen_mary", "san_jose", "san_diego", "prince_regent", "prince"]
    model = make_model(words, in_a_row(len(words)))

    def found(word, **options):
        return [hit.word for hit in model.neighbors(word, distinct=True, **options)]

    assert found("king") == ["queen", "san_jose", "san_diego", "prince_regent", "prince"]
    assert "san_diego" in found("San Jose")
    assert found("king", within=words[1:4]) == words[1:4]


def test_distinct_stems_in_the_models_language(make_model):
    stems = ["cant", "habl", "trabaj", "camin", "mir", "compr", "llam", "lleg", "pas", "dej", "tom", "busc"]
    words = [stem + ending for ending in ("ar", "amos", "aron", "ando", "aba") for stem in stems]
    found = make_model(words).neighbors("cantar", 20, distinct=True)
    assert sorted(hit.word[:3] for hit in found) == sorted(stem[:3] for stem in stems[1:])


def test_whole_numbers_that_could_be_ids_or_a_vector_are_refused(make_model):
    model = make_model(range(20), dim=4, items=True)
    with pytest.raises(firth.InputError, match="ids or a vector"):
        model.neighbors([1, 0, 2, 3])
    assert model.neighbors([1, 2, 3]) == model.neighbors(positive=[1, 2, 3])
    assert model.neighbors([1.0, 0, 2, 3]) == model.neighbors(vector=[1, 0, 2, 3])
