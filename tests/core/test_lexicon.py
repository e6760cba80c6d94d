import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth.errors import InputError
from firth.lexicon.files import read_blocked, read_lexicon, read_pairs
from firth.lexicon.links import RELATIONS, Lexicon
from firth.lexicon.wordnet import INSTALLED, PARTS_OF_SPEECH, WordNet

# Written for these tests, in WordNet's format.
WORDNET = {
    "data.noun": """\
  1 An indented line is the licence.
00000010 05 n 02 dog 0 domestic_dog 0 001 @ 00000020 n 0000 | barks @ night
00000020 05 n 01 animal 0 002 ~ 00000010 n 0000 + 00000099 v 0101 | lives
00000030 27 n 02 helium 0 He 0 000 | a gas
""",
    "index.noun": """\
animal n 1 1 ~ 1 0 00000020
dog n 1 1 @ 1 1 00000010
domestic_dog n 1 1 @ 1 0 00000010
he n 1 0 1 0 00000030
helium n 1 0 1 0 00000030
""",
    "data.adj": """\
00000010 00 a 02 large 0 big(a) 0 002 ! 00000020 a 0101 ! 00000020 a 0202 | above average
00000020 00 a 02 small 0 little 0 002 ! 00000010 a 0101 ! 00000010 a 0202 | below average
""",
    "index.adj": "".join(
        f"{word} a 1 1 ! 1 1 000000{n}0\n"
        for word, n in {"big": 1, "large": 1, "little": 2, "small": 2}.items()
    ),
    "adj.exc": "bigger big\n",
}


@pytest.fixture
def wordnet(tmp_path):
    for part in PARTS_OF_SPEECH:
        for name in (f"data.{part}", f"index.{part}", f"{part}.exc"):
            (tmp_path / name).write_text(WORDNET.get(name, ""))
    return tmp_path


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return tmp_path / "list.csv"

    return save


def filled(related):
    return {relation: words for relation, words in related.items() if words}


def test_wordnet_files(wordnet):
    related = Lexicon.of(WordNet(wordnet)).related
    assert filled(related("dog")) == {"synonyms": ["domestic_dog"], "hypernyms": ["animal"]}
    assert filled(related("animal")) == {"hyponyms": ["dog", "domestic_dog"]}
    assert filled(related("big")) == {"synonyms": ["large"], "antonyms": ["little"]}
    assert [related(form)["base_forms"] for form in ("dogs", "larger", "bigger")] == [
        ["dog"],
        ["large"],
        ["big"],
    ]
    assert filled(related("He")) == filled(related("helium")) == {}


def test_damaged_wordnet_is_named(wordnet):
    (wordnet / "data.adj").write_text(WORDNET["data.adj"].splitlines()[0])
    with pytest.raises(InputError, match=r"data\.adj lacks an entry"):
        list(WordNet(wordnet))
    (wordnet / "data.noun").write_text(WORDNET["data.noun"].partition("~")[0])
    with pytest.raises(InputError, match=r"data\.noun, line 3"):
        list(WordNet(wordnet))
    (wordnet / "index.verb").unlink()
    with pytest.raises(InputError, match=r"has no index\.verb"):
        list(WordNet(wordnet))


@pytest.mark.system
def test_the_real_wordnet():
    related = Lexicon.of(WordNet(INSTALLED)).related
    assert related("dog")["hypernyms"][:2] == ["canine", "canid"]
    assert related("car")["synonyms"][:4] == ["auto", "automobile", "machine", "motorcar"]
    assert related("hot")["antonyms"] == ["cold"]
    assert related("Einstein")["hypernyms"][0] == "physicist"
    assert related("geese")["base_forms"] == ["goose"]
    assert "be" not in related("bed")["base_forms"]


@given(st.lists(st.tuples(st.text(max_size=2), st.sampled_from(RELATIONS), st.text(max_size=2))))
def test_a_lexicon_keeps_each_link_once_and_in_order(links):
    lexicon = Lexicon.of(links + links)
    assert sorted(lexicon) == sorted(set(links))
    for word, relation, _ in links:
        expected = dict.fromkeys(other for w, r, other in links if (w, r) == (word, relation))
        assert lexicon.related(word)[relation] == list(expected)


@pytest.mark.parametrize(
    "text",
    [
        "car,auto\nhot,cold,antonym\ndog,animal,hypernym\n",
        "a,b,type,notes\ncar,auto,,US\nhot,cold,antonym,checked\ndog,animal,hypernym,\n",
        "car auto\nhot  cold antonym\nanimal dog hyponym",
        "\ufeffcar;auto;\r\n;;\r\nhot;cold;Antonyms\r\ndog;animal;HYPERNYM\r\n",
        "Our list\n\nword\trelated\trelation\ncar\tauto\nhot\tcold\tantonym\ndog\tanimal\thypernym\n",
        '# by hand\nWord 1,Word 2\n"car", "auto"\nhot,cold,antonym\n# animals\ndog,animal,hypernym\n',
    ],
)
def test_pairs_as_people_save_them(saved, text):
    assert set(read_pairs(saved(text))) == {
        ("car", "synonyms", "auto"),
        ("auto", "synonyms", "car"),
        ("hot", "antonyms", "cold"),
        ("cold", "antonyms", "hot"),
        ("dog", "hypernyms", "animal"),
        ("animal", "hyponyms", "dog"),
    }


@pytest.mark.parametrize("text", ["word,hypernym\ndog,animal\n", "hypernym,word\nanimal,dog\n"])
def test_a_heading_names_the_relation(saved, text):
    assert set(read_pairs(saved(text))) == {("dog", "hypernyms", "animal"), ("animal", "hyponyms", "dog")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("car,auto\nhot,cold,opposite\n", 'line 2: "opposite" is not a relation'),
        ("hot,cold,opposite\ncar,auto\n", 'line 1: "opposite" is not a relation'),
        ("old\tnew\t1.58\n", 'line 1: "1.58" is not a relation'),
        ("car,auto\nbus\n", "line 2: this is not a pair"),
        ("car,auto\n,bus\n", "line 2: this is not a pair"),
    ],
)
def test_what_is_not_a_pair_is_refused(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        list(read_pairs(saved(text)))


def test_links_take_the_models_spelling(make_model, saved):
    space = make_model(["new_york", "city", "car"], index="none").space
    lexicon = read_lexicon(saved("New York,City,hypernym\ncar,motorcar\nCar,car\nyak,ox\n"), space)
    assert set(lexicon) == {
        ("new_york", "hypernyms", "city"),
        ("city", "hyponyms", "new_york"),
        ("car", "synonyms", "motorcar"),
    }
    for text in ("", "car,voiture\n"):
        with pytest.raises(InputError, match="links no two words"):
            read_lexicon(saved(text), space)
    with pytest.raises(InputError, match=r"nowhere\.csv"):
        read_lexicon(Path("nowhere.csv"), space)


@pytest.mark.parametrize(
    "text",
    [
        "apple\nhot,cold\n",
        "apple\r\n\r\nhot cold\r\n",
        "\ufeffapple;\nhot;cold\n",
        "word,synonym,score,percentile,verdict\nhot,cold,0.7,93.1,kept\napple\n",
    ],
)
def test_block_lists(saved, text):
    assert {tuple(words) for words in read_blocked(saved(text))} - {("hot cold",)} == {
        ("apple",),
        ("hot", "cold"),
    }


def test_a_block_list_on_one_line_is_refused(saved):
    with pytest.raises(InputError, match="line 1: there are 3 words"):
        list(read_blocked(saved("apple, pear, plum\n")))


@pytest.mark.parametrize(
    "text",
    [
        "adjective,antonym\nhot,cold\n",
        "Wort;Antonym\nhot;cold\n",
        "word,opposite\nhot,cold\n",
        "word,antonym,note\nhot,cold,checked\n",
        "similar,different,antonym\nhot,cold,antonym\n",
    ],
)
def test_a_heading_names_the_relation_whatever_else_it_says(tmp_path, text):
    (tmp_path / "pairs.csv").write_text(text)
    links = list(read_pairs(tmp_path / "pairs.csv"))
    assert links[-2:] == [("hot", "antonyms", "cold"), ("cold", "antonyms", "hot")]
    assert len(links) == (4 if text.startswith("similar") else 2)
