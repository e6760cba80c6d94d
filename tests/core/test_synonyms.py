import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import percentileofscore
from sklearn.preprocessing import normalize

from firth.errors import InputError
from firth.lexicon import wordnet
from firth.lexicon.filters import SynonymFilters, lookup_in
from firth.lexicon.links import Lexicon
from firth.lexicon.rules import rules as rules_of
from firth.lexicon.rules import term_of
from firth.lexicon.synonyms import SynonymSettings, write_synonyms


@pytest.fixture(autouse=True)
def no_wordnet(monkeypatch, tmp_path):
    monkeypatch.setattr(wordnet, "INSTALLED", tmp_path / "absent")


@pytest.fixture
def twins(make_model):
    """A model in which words 0 and 1 are near each other, as are 2 and 3, and so on."""

    def make(*words, **options):
        noise = 0.02 * np.random.default_rng(0).standard_normal((len(words), 32))
        return make_model(words, np.eye(32).repeat(2, axis=0)[: len(words)] + noise, index="none", **options)

    return make


@pytest.fixture
def rules(tmp_path):
    """Writes the file, and reads it as Solr's documentation describes. Lists are given as their text."""

    def write(model, **options):
        for name in {"within", "block", "lexicon"} & set(options):
            (tmp_path / name).write_text(options[name])
            options[name] = tmp_path / name
        settings = SynonymSettings(
            **{"k": 1, "percentile": 0, "related": True, "review": tmp_path / "review.csv"} | options
        )
        write_synonyms(model.space, tmp_path / "synonyms.txt", settings)
        found = {}
        for line in (tmp_path / "synonyms.txt").read_text("utf-8").splitlines():
            if not line.startswith("#"):
                hidden = re.sub(r"\\(.)", lambda match: chr(0xE000 + ord(match[1])), line)
                back = {0xE000 + code: code for code in range(128)}
                (left,), right = (
                    [t.strip().translate(back) for t in s.split(",")] for s in hidden.split("=>")
                )
                assert right[0] == left
                found[left] = right[1:]
        return found

    return write


def review(folder):
    with (folder / "review.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_rules_are_the_mutual_neighbours_by_brute_force(make_model, rules, tmp_path):
    words = ["".join(chr(97 + int(digit)) for digit in str(n)) for n in range(1500)]
    vectors = np.random.default_rng(2).standard_normal((1500, 12))
    model = make_model(words, vectors, precision="float32", index="none", by_frequency=True)
    units, used = normalize(vectors[15:1200]), words[15:1200]  # the first 1% are stop words
    cosines = units @ units.T - 9 * np.eye(len(units))
    nearest = np.argsort(-cosines)[:, :3]
    usual = np.take_along_axis(cosines, nearest, 1).ravel()
    expected = {}
    for a, others in enumerate(nearest):
        for b in others:
            if a in nearest[b] and percentileofscore(usual, cosines[a, b], "mean") >= 60:
                expected.setdefault(used[a], []).append(used[b])
    assert len(expected) > 500
    assert rules(model, k=3, top=1200, percentile=60) == expected
    assert {row["verdict"] for row in review(tmp_path)} == {"kept", "too far"}


def test_the_cut_off_follows_the_models_own_scale(make_model, rules):
    words = [a + b for a in "abcdefghijklmnopqrst" for b in "abcdefghij"]
    vectors = normalize(np.random.default_rng(3).standard_normal((200, 8)))
    crowded = np.hstack([vectors, np.full((200, 1), 3)])  # every cosine becomes 0.9 + cosine / 10
    options = {"precision": "float32", "index": "none"}
    spread, packed = make_model(words, vectors, "a", **options), make_model(words, crowded, "b", **options)
    assert rules(spread, percentile=70) == rules(packed, percentile=70) != {}


def test_every_objection_shows_in_the_review(twins, rules, tmp_path):
    model = twins("sofa", "couch", "hot", "cold", "mp3", "mp4", "red", "blue", "apple", "pear", "tv", "radio")
    lexicon = "hot,cold,antonym\nred,colour,hypernym\nblue,colour,hypernym\n"
    found = rules(model, lexicon=lexicon, block="Apple\nradio,tv\nsofa,radio\n")
    assert found == {"sofa": ["couch"], "couch": ["sofa"]}
    assert {row["word"]: row["verdict"] for row in review(tmp_path)} == {
        "sofa": "kept",
        "hot": "antonyms",
        "mp3": "numbers",
        "red": "siblings",
        "apple": "blocked",
        "tv": "blocked",
    }


def test_antonyms_are_known_through_inflections_and_similar_words(builtin):
    pairs = [("large", "antonyms", "small"), ("huge", "similar", "large"), ("tiny", "similar", "small")]
    forms = [("larger", "base_forms", "large"), ("smallest", "base_forms", "small")]
    filters = SynonymFilters(
        [lookup_in(Lexicon.of([*pairs, *(pair[::-1] for pair in pairs), *forms]), builtin.space)], "english"
    )
    assert (
        filters.reason_to_drop("larger", "smallest") == filters.reason_to_drop("tiny", "huge") == "antonyms"
    )
    assert filters.reason_to_drop("larger", "huge") is filters.reason_to_drop("large", "larger") is None


def test_without_any_lexicon_it_says_so(twins, rules, caplog):
    rules(twins("hot", "cold"))
    assert "No antonyms are known" in caplog.text


def test_by_default_only_forms_and_confirmed_synonyms_are_kept(twins, rules, tmp_path):
    model = twins("sofa", "dallin", "lamp", "lamps", "cab", "taxi", "e-mail", "email", "car", "machine")
    lexicon = "cab,taxi\ncar,auto\ncar,automobile\ncar,motorcar\ncar,machine\n"
    found = rules(model, related=False, lexicon=lexicon)
    assert set(found) == {"lamp", "lamps", "cab", "taxi", "e mail", "email"}
    assert {row["word"] for row in review(tmp_path) if row["verdict"] == "only related"} == {"sofa", "car"}
    assert set(rules(model, related=False)) == {"lamp", "lamps", "e mail", "email"}


def test_terms_are_written_as_an_analyser_leaves_them(twins, rules):
    words = "Wi-Fi", "WLAN", "New_York", "NYC", "²", "½", "№", "c++", "Car", "car"
    found = rules(twins(*words), percentile=30)
    assert (found["wi fi"], found["nyc"]) == (["wlan"], ["new york"])
    assert set(found) == {"wi fi", "wlan", "new york", "nyc"}


@pytest.mark.system
def test_lucene_loads_the_file_and_every_rule_fires(builtin, tmp_path):
    """Elasticsearch analyses the rules as it does text. Solr, unless told otherwise, only splits them."""
    words = [
        "Wi-Fi",
        "U.S",
        "men's",
        "1,000",
        "3.5",
        "New_York",
        "İzmir",
        "ΟΔΟΣ",
        "हिन्दी",
        "c++",
        "²",
        "½",
        "№",
    ]
    write_synonyms(builtin.space, tmp_path / "builtin.txt", SynonymSettings(top=3000, related=True))
    terms = [term for word in words if (term := term_of(word, False))]
    assert len(terms) == len(words) - 4
    (tmp_path / "odd.txt").write_text("".join(rules_of((term, "other") for term in terms)))
    letters = {
        term_of(chr(code), False) for code in range(sys.maxunicode + 1) if code < 0x3200 or code % 16 == 0
    }
    (tmp_path / "letters.txt").write_text(
        "".join(rules_of((term, f"x{n}") for n, term in enumerate(letters - {None})))
    )
    (tmp_path / "bad.txt").write_text("½ => ½, half\n")
    (tmp_path / "idle.txt").write_text("Wi-Fi => Wi-Fi, wlan\n")
    jars = [
        jar
        for name in ("core", "analyzers-common")
        for jar in Path("/usr/share/java").glob(f"lucene-{name}-8*.jar")
    ]
    names = ["builtin.txt", "odd.txt", "letters.txt", "bad.txt", "idle.txt"]
    command = [
        "java",
        "-Dfile.encoding=UTF-8",
        "-Dstdout.encoding=UTF-8",
        "-cp",
        ":".join(map(str, jars)),
        Path(__file__).with_name("LoadSynonyms.java"),
        *names,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["all fire"] * 6 + ["refused", "idle: ½", "all fire", "idle: Wi-Fi"]


def test_a_file_that_firth_did_not_write_is_not_replaced(twins, rules, tmp_path):
    (tmp_path / "synonyms.txt").write_text("sofa, couch\n")
    with pytest.raises(InputError, match="not a synonyms file"):
        rules(twins("a", "b"))


def test_ids_stay_as_they_are(twins, rules, tmp_path):
    model = twins(
        "a,b", "c=>d", "#tag", "back\\", "New_York", "=cmd()", "line\nbreak", "x", "--", "y", items=True
    )
    found = rules(model, percentile=30)
    assert found == {
        "a,b": ["c=>d"],
        "c=>d": ["a,b"],
        "#tag": ["back\\"],
        "back\\": ["#tag"],
        "New_York": ["=cmd()"],
        "=cmd()": ["New_York"],
    }
    assert "'=cmd()" in [row["synonym"] for row in review(tmp_path)]


def test_the_floor_follows_counts_not_order(twins, rules):
    model = twins("rare", "scarce", "sofa", "couch", "cab", "taxi", counts=[2, 1, 90, 80, 9, 8])
    assert set(rules(model, top=2)) == set(rules(model, min_count=10)) == {"sofa", "couch"}
    assert set(rules(model, top=4, stop_words=2)) == {"cab", "taxi"}


def test_within_keeps_the_whole_models_scale(twins, rules, caplog, tmp_path):
    model = twins("sofa", "couch", "cab", "taxi", "lift", "elevator")
    assert set(rules(model, within="Sofa\ncouch\ncab\nsettee\n")) == {"sofa", "couch"}
    assert 'not in the model: 1, the first "settee"' in caplog.text
    assert rules(model, within="sofa\ncab\n", percentile=1) == {}
    assert [row["verdict"] for row in review(tmp_path)] == ["too far"]


def test_equal_and_zero_vectors(make_model, rules):
    model = make_model(["b", "a", "zero", "c"], [[1, 0], [1, 0], [0, 0], [0, 1]], index="none")
    assert rules(model) == {"a": ["b"], "b": ["a"]}
    assert set(rules(model, k=50)) == {"a", "b", "c"}


def test_refusals_write_nothing(twins, rules, tmp_path):
    model = twins("a", "b", "c", "d")
    for options, message in [
        ({"min_count": 5}, "needs word counts"),
        ({"top": 3}, "does not say which of its words are frequent"),
        ({"within": "a\n"}, "Fewer than two words"),
        ({"review": tmp_path / "synonyms.txt"}, "named twice"),
        ({"review": tmp_path / "model.firth"}, "named twice"),
        ({"review": tmp_path / "nowhere" / "r.csv"}, "no folder"),
    ]:
        with pytest.raises(InputError, match=message):
            rules(model, **options)
    assert not (tmp_path / "synonyms.txt").exists()


@pytest.mark.parametrize(("words", "warns"), [(["hot", "cold"], False), (["heiß", "kalt"], True)])
def test_wordnet_is_no_guard_for_another_language(twins, rules, monkeypatch, tmp_path, caplog, words, warns):
    for part in wordnet.PARTS_OF_SPEECH:
        for name in (f"data.{part}", f"index.{part}", f"{part}.exc"):
            (tmp_path / name).touch()
    (tmp_path / "index.adj").write_text("cold a 1 1 ! 1 1 02\nhot a 1 1 ! 1 1 01\n")
    (tmp_path / "data.adj").write_text(
        "01 00 a 01 hot 0 001 ! 02 a 0101\n02 00 a 01 cold 0 001 ! 01 a 0101\n"
    )
    monkeypatch.setattr(wordnet, "INSTALLED", tmp_path)
    assert bool(rules(twins(*words))) == ("opposites are kept" in caplog.text) == warns
