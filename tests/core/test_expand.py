import json

import numpy as np
import pytest

import firth
from firth.documents.indexing import index_documents
from firth.queries.answers import to_json

WORDS = [
    "the",
    "lamp",
    "lamps",
    "jacket",
    "packet",
    "trousers",
    "pants",
    "coffee",
    "table",
    "fable",
    "leather",
    "wool",
]
CATALOGUE = [
    "Zorvex lamp",
    "leather jacket",
    "jacket",
    "wool trousers",
    "the coffee table",
    "the wool",
    "Жёлтый диван",
]


@pytest.fixture
def words(make_model):
    vectors = np.eye(len(WORDS))
    vectors[WORDS.index("pants"), WORDS.index("trousers")] = 2
    model = make_model(WORDS, vectors, by_frequency=True)
    model.space.sets.mkdir()
    (model.space.sets / "shop.txt").write_text("\n".join(CATALOGUE))
    return model


@pytest.fixture(params=["collection", "set"])
def expand(request, words, tmp_path):
    """Gives the terms of one token, in the catalogue's vocabulary."""
    model, options = words, {"within_set": "shop"}
    if request.param == "collection":
        index_documents(zip("abcdefg", CATALOGUE, strict=True), words.space, tmp_path / "shop.firth")
        model, options = firth.open(tmp_path / "shop.firth"), {}
    return lambda token: dict(model.expand(token, **options)[0].terms)


def test_forms_and_corrections_come_from_the_catalogue(expand):
    assert expand("lamp") == {"lamp": 1}
    assert expand("Lamps") == {"lamps": 1, "lamp": 0.9}
    assert expand("jakcet") == {"jakcet": 1, "jacket": 1}
    assert expand("zorvx") == {"zorvx": 1, "zorvex": 1}
    assert list(expand("желтый")) == ["желтый", "жёлтый"]
    assert list(expand("coffeetable")) == ["coffeetable", "coffee table"]


def test_a_real_word_gets_only_light_additions(expand):
    assert 0 < expand("pants")["trousers"] < 0.5
    assert expand("fable").get("table", 0) < 0.5
    assert expand("trousers") == {"trousers": 1}


def test_a_misspelling_in_the_catalogue_is_still_corrected(words, tmp_path):
    texts = ["leather sofa"] * 40 + ["lether sofa"] + ["oak table"] * 40
    index_documents(((str(n), text) for n, text in enumerate(texts)), words.space, tmp_path / "shop.firth")
    shop = firth.open(tmp_path / "shop.firth")
    assert [[term for term, _ in group.terms] for group in shop.expand("lether leather")] == [
        ["lether", "leather"],
        ["leather"],
    ]
    assert len(shop.search("lether", k=50)) == 41


def test_every_token_has_a_group(words):
    groups = words.expand("The XK-4410, the zzqxjk!")
    assert [group.token for group in groups] == ["the", "xk", "4410", "the", "zzqxjk"]
    assert all(group.terms == [(group.token, 1)] for group in groups)
    assert words.expand("") == words.expand("?!") == []
    strict = firth.open(words.space.file.path, unknown="error")
    assert [term for term, _ in strict.expand("jakcet")[0].terms] == ["jakcet", "jacket"]


def test_a_function_word_stands_alone(builtin):
    be, sofa = builtin.expand("be sofa")
    assert be.terms == [("be", 1)]
    assert ("sofas", 0.9) in sofa.terms


def test_a_changed_set_is_read_again(words):
    assert len(words.expand("zorvx", within_set="shop")[0].terms) == 2
    (words.space.sets / "shop.txt").write_text("lamp\n")
    assert len(words.expand("zorvx", within_set="shop")[0].terms) == 1
    (words.space.sets / "empty.txt").write_text("\n")
    assert words.expand("pants", within_set="empty")[0].terms == [("pants", 1)]


def test_json_names_each_part(words):
    terms = [{"term": "lamps", "weight": 1}, {"term": "lamp", "weight": 0.9}]
    assert json.loads(to_json(words.ask("expand", "lamps")))["groups"] == [{"token": "lamps", "terms": terms}]


def test_a_word_that_occurs_only_in_a_phrase_is_not_corrected(make_model):
    (group,) = make_model(["the", "sera", "yanı_sıra"], by_frequency=True).expand("sıra")
    assert [term for term, weight in group.terms if weight > 0.7] == ["sıra"]


def test_capital_i_is_dotless_in_a_turkish_collection(words, tmp_path):
    roots = ["ev", "göz", "el", "gün", "köy", "şehir", "deniz", "kalem", "defter", "çiçek"]
    forms = " ".join(root + end for root in roots for end in ("", "ler", "lerde", "lerden", "lerin"))
    index_documents([("a", forms), ("b", "kış kiş INTERNET")], words.space, tmp_path / "x.firth")
    winter, internet = firth.open(tmp_path / "x.firth").expand("KIŞ INTERNET")
    assert winter.terms == [("kış", 1), ("kiş", 0.7)]
    assert ("internet", 1) in internet.terms


def test_a_misspelling_is_no_form_of_a_word_that_shares_its_stem(builtin, tmp_path):
    texts = ["cute mug", "cutting board", "steel kettle", "leather sofa"]
    index_documents(zip(texts, texts, strict=True), builtin.space, tmp_path / "x.firth")
    shop = firth.open(tmp_path / "x.firth")
    assert shop.expand("cuting")[0].terms[1].term == "cutting"
    assert shop.search("cuting")[0].id == "cutting board"
    assert builtin.expand("innovaive")[0].terms[1].term == "innovative"


def test_a_code_is_followed_by_its_parts_and_a_name_keeps_its_signs(words):
    tokens = [group.token for group in words.expand("12V C++ c# men's 3.5")]
    assert tokens == ["12v", "12", "v", "c++", "c#", "men's", "3.5"]
