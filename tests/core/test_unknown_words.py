"""On models of a few words, where every answer can be stated."""

import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer
from tokenizers.models import WordPiece

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.numerics.arrays import unit
from firth.oov.pieces import PIECES, pieces_section
from firth.oov.resolver import Resolver
from firth.runtime import budget

FIVE = ["cat", "receive", "cloud", "storage", "friendly"]
CASED = [
    "apple",
    "Paris",
    "Apple",
    "iPhone",
    "New_York",
    "café",
    "Straße",
    "PARIS",
    "don't",
    "İzmir",
    "c",
    "5",
]


@pytest.fixture(params=["auto", "none"])
def make(request, make_model):
    return lambda words, **options: make_model(words, index=request.param, **options)


def test_other_forms_of_a_word_are_that_word(make):
    model = make(CASED, by_frequency=True)
    forms = {
        "paris": "Paris",
        "APPLE": "apple",
        "Ａｐｐｌｅ": "Apple",
        "iphone": "iPhone",
        "new york": "New_York",
        "New-York": "New_York",
        unicodedata.normalize("NFD", "café"): "café",
        "CAFÉ": "café",
        "STRASSE": "Straße",
        "don’t": "don't",
        "izmir": "İzmir",
        " “apple,” ": "apple",
        "\ufeffapple": "apple",
    }
    for typed, stored in forms.items():
        found = model.resolve(typed, unknown="error")
        assert (found.word, found.source, found.based_on) == (typed, "normalized", [stored])
        assert np.array_equal(found.vector, model.vector(stored))


@pytest.mark.parametrize("typed", ["cafe", "c++", "c#", "-5", "$5", ".5"])
def test_an_accent_or_a_sign_is_more_than_form(make, typed):
    with pytest.raises(firth.UnknownWordError):
        make(CASED).resolve(typed, unknown="error")


@pytest.mark.parametrize(
    ("words", "typed", "stored"),
    [
        (["bir", "ırmak", "irmak", "ılık"], "Irmak", "ırmak"),
        (["sık", "sik"], "SİK", "sik"),
        (["sik", "ılık"], "SIK", None),
        (["sık"], "sik", None),
        (["Maße"], "masse", None),
        (["οδός"], "ΟΔΟΣ", "οδός"),
        (["یک"], "يك", "یک"),
        (["يك"], "یک", "يك"),
        (["کتاب\u200cها", "۱۲"], "١٢", "۱۲"),
        (["كتاب"], "«كِتَـاب»؟", "كتاب"),
        (["și"], "Şi", "și"),
        (["oʻzbek"], "O‘zbek", "oʻzbek"),
        (["צה״ל"], 'צה"ל', "צה״ל"),
        (["किताब"], "किताब।", "किताब"),
        (["ሰላም"], "ሰላም።", "ሰላም"),
        (["中文"], "《中文》，", "中文"),
        (["❤️"], "❤", "❤️"),
        (["U.S."], "(u.s)", "U.S."),
        (["leur", "l'", "euro"], "L’euro", "euro"),
        (["arte", "dell'arte"], "Dell’arte", "dell'arte"),
        (["clock"], "o'clock", None),
    ],
)
def test_forms_in_other_languages(make_model, words, typed, stored):
    model = make_model(words, index="none")
    row = model.space.part(Resolver).find(typed)
    assert (words[row] if row >= 0 else None) == stored


@pytest.mark.parametrize("typed", ["qzxvkj", "table", "SKU-99812", "cat-99812", "🙂", "?!", " ", "x" * 500])
def test_a_guess_is_always_given(make_model, typed):
    model = make_model(FIVE)
    found = model.resolve(typed, unknown="guess")
    assert found.confidence == found.inputs[0].confidence < 0.5
    assert set(found.based_on) <= set(FIVE)
    assert model.similarity(typed, "zzqj77", unknown="guess") < 0.95
    with pytest.raises(firth.UnknownWordError):
        model.resolve(typed)


def test_counts_choose_among_letter_cases(make):
    assert make(["PARIS", "Paris"], counts=[1, 9]).resolve("paris").based_on == ["Paris"]


@pytest.mark.parametrize(
    ("typed", "source", "based_on"),
    [
        ("cat", "exact", set()),
        ("recieve", "spelling", {"receive"}),
        ("Freindly", "spelling", {"friendly"}),
        ("clöud", "spelling", {"cloud"}),
        ("cloudstorage", "subword", {"cloud", "storage"}),
        ("unfriendliness", None, None),
        ("cloud storage", "phrase", {"cloud", "storage"}),
        ("cloud/stroage", "phrase", {"cloud", "storage"}),
        ("cloud qzxvkj", None, None),
        ("qzxvkj", None, None),
        ("table", None, None),
        ("c1oud", None, None),
        ("cat-99812", None, None),
    ],
)
def test_five_words_are_enough(make, typed, source, based_on):
    found = make(FIVE).space.part(Resolver)
    found = found.resolve(typed) if source else found.estimate(typed)
    assert (found and found.source, found and set(found.based_on)) == (source, based_on)


def test_a_phrase_leans_on_its_rare_words_and_uses_stored_phrases(make):
    model = make(["the", "new", "york", "times", "new_york"], counts=[10**6, 500, 90, 80, 70])
    found = model.resolve("the new york times")
    assert found.based_on == ["new_york", "times", "the"]
    expected = sum(entry.weight * unit(model.vector(entry.word)) for entry in found.evidence)
    assert unit(found.vector) @ unit(expected) > 0.9999
    assert model.resolve("new yrok").based_on == ["new_york"]


def test_other_scripts(make):
    model = make(["молоко", "собака", "किताब", "北京", "大学", "ёлка"])
    for typed, based_on in {"малоко": "молоко", "СОБАКА": "собака", "कितबा": "किताब", "елка": "ёлка"}.items():
        assert model.resolve(typed).based_on == [based_on]
    assert set(model.resolve("北京大学").based_on) == {"北京", "大学"}
    with pytest.raises(firth.UnknownWordError):
        model.resolve("南京")  # another city, not a slip


@pytest.mark.parametrize(
    ("words", "typed", "is_corrected"),
    [
        (["unzuverlässigkeit"], "zuverlässigkeit", False),
        (["зависимость"], "независимость", False),
        (["government"], "gogovernment", True),
        (["compartment"], "comportment", False),
        (["the", "superboy"], "superbly", False),
        (["the", "xv"], "xxxv", False),
        (["the", "can't"], "cant", True),
        (["le", "langage"], "language", True),
    ],
)
def test_a_prefix_or_the_dictionary_makes_another_word(make_model, words, typed, is_corrected):
    found = make_model(words, by_frequency=True, index="none").resolve(typed, unknown="guess")
    assert (found.source == "spelling") == is_corrected


def test_the_policy_of_a_query_overrides_the_models(make):
    strict = firth.open(make(FIVE).space.file.path, unknown="error")
    with pytest.raises(firth.UnknownWordError) as refusal:
        strict.vector("recieve")
    assert refusal.value.suggestions[0] == "receive"
    assert np.array_equal(strict.vector("recieve", unknown="estimate"), strict.vector("receive"))


@pytest.mark.parametrize("typed", ["Cat", "cat ", "recieve", "cloud storage"])
def test_ids_match_exactly_whatever_is_asked(make, typed):
    with pytest.raises(firth.UnknownWordError) as refusal:
        make(FIVE, items=True).resolve(typed, unknown="guess", context=["cat cloud"])
    assert refusal.value.suggestions == []


def test_a_zero_vector_is_no_evidence(make_model):
    model = make_model(["receive", "cat"], np.array([[0, 0], [1, 2]]))
    for typed in ("recieve", "receivers"):
        with pytest.raises(firth.UnknownWordError):
            model.resolve(typed, context=["receive"])


def test_context_in_a_small_model(make):
    model = make(FIVE)
    found = model.resolve("qzxvkj", context="The qzxvkj, a cat!")
    assert (found.source, found.based_on) == ("context", ["cat"])
    assert unit(found.vector) @ unit(model.vector("cat")) > 0.9999
    assert model.resolve("cloud", context=["a cat"]).source == "exact"
    with pytest.raises(firth.InputError, match="forbids"):
        model.resolve("qzxvkj", context=["a cat"], unknown="error")


def test_suggestions(make):
    model = make(
        ["car", "Carbon", "cart", "cat", "cárcel", "new_york", "news"], counts=[5, 9, 1, 50, 7, 3, 4]
    )
    assert model.suggest("CAR", by="prefix") == ["Carbon", "cárcel", "car", "cart"]
    assert model.suggest("car", k=2, by="prefix") == ["Carbon", "cárcel"]
    assert model.suggest("new ", by="prefix") == ["new_york"]
    assert model.suggest("cta", k=1, by="spelling") == ["cat"]
    assert model.suggest("carbo", k=1) + model.suggest("catt", k=1) == ["Carbon", "cat"]
    assert model.suggest("nexxxqqz", by="spelling") == ["news", "new_york"]
    assert model.suggest("я") == []


def test_ids_complete_only_as_typed(make):
    model = make(["sku-2", "SKU-3", "sku-1", "sku_4"], items=True)
    assert model.suggest("sku-") == ["sku-1", "sku-2"]
    with pytest.raises(firth.InputError, match="ids"):
        model.suggest("sku", by="spelling")


def test_building_at_first_use_is_kept_off_an_event_loop(make_model):
    model = make_model([f"word{number}" for number in range(3000)], index="none")
    token = budget.allowance.set(10_000_000)
    try:
        with pytest.raises(budget.OverBudget):
            model.resolve("wrod")
    finally:
        budget.allowance.reset(token)


@given(words=st.lists(st.text(min_size=1), min_size=1, max_size=5, unique=True), typed=st.text(min_size=1))
def test_any_text_gets_an_answer_or_a_refusal(tmp_path_factory, words, typed):
    path = tmp_path_factory.getbasetemp() / "any.firth"
    firth.write(path, words, np.random.default_rng(0).standard_normal((len(words), 3)))
    model = firth.open(path)
    for word in (typed, words[0] + typed, f"{words[0]} {words[-1]}"):
        assert set(model.suggest(word)) <= set(words)
        assert np.isfinite(model.vector(word, unknown="guess")).all()
        try:
            assert np.isfinite(model.resolve(word, context=[typed]).vector).all()
        except firth.UnknownWordError as refusal:
            assert set(refusal.suggestions) <= set(words)


def test_a_distilled_model_knows_the_words_that_are_its_teachers_pieces(tmp_path):
    tokenizer = Tokenizer(WordPiece({"[UNK]": 0, "cat": 1, "cart": 2, "##wheel": 3}, unk_token="[UNK]"))
    pieces = np.diag([0, 1, 1, 0.1])
    sections = {PIECES: pieces_section(tokenizer.to_str(), pieces)}
    save(tmp_path / "m.firth", Contents(["cat", "dog"], np.eye(4)[1::-1], sections=sections), WriteSettings())
    model = firth.open(tmp_path / "m.firth")
    assert (model.resolve("cart").source, model.vector("cart").argmax()) == ("subword", 2)
    assert model.vector("cartwheel", unknown="guess").argmax() == 2
