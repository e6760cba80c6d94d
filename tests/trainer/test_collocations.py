import numpy as np
from gensim.models.phrases import Phrases

from firth.tokenization.phrases import stored_phrases
from firth.tokenization.tokenizer import TOKENIZERS, model_tokenizer
from firth_trainer.corpus import collocations


def test_finds_the_pairs_that_gensim_finds(learn, news, monkeypatch):
    monkeypatch.setattr(collocations, "MOST_WORDS", 2)
    monkeypatch.setattr(collocations, "BLOCK", 10_000)
    model, texts = learn(news, phrases=True, epochs=1, min_count=1), list(map(TOKENIZERS["words"], news))
    theirs = Phrases(texts, min_count=5, threshold=0.5, scoring="npmi").freeze()
    assert set(model) == {token for text in texts for token in theirs[text]}
    assert "new_york" in model
    assert "of_the" not in model
    assert model.resolve("New York").based_on == ["new_york"]
    assert [model_tokenizer(model.space)(text) for text in news] == [theirs[text] for text in texts]


def test_terms_have_up_to_four_words_and_may_hold_connectors(learn):
    terms = [
        "statue of liberty",
        "lord of the rings",
        "new york stock exchange",
        "new york",
        "new big red car",
    ]
    random, longer = np.random.default_rng(0), "one two three four five"
    filler = [*(f"w{n}" for n in range(300)), *["of", "the"] * 40, *["new"] * 2]
    middles = [*terms, longer] * 30 + [""] * 2000
    texts = [" ".join([*random.choice(filler, 3), term, *random.choice(filler, 3)]) for term in middles]
    model = learn(texts, phrases=True, epochs=1)
    found = {word.replace("_", " ") for word in model if "_" in word}
    assert found == {*terms, "one two three four"}
    assert model_tokenizer(model.space)("The Lord of the Rings") == ["the", "lord_of_the_rings"]


def test_listed_phrases_are_kept_however_rare_and_never_span_lines(learn, tmp_path):
    (tmp_path / "list.txt").write_text("\ufeffBank of America\r\nbank_of\nnot here\nb a\n")
    texts = ["a Bank of America b", "a bank of b", "a b"]
    model = learn(texts, phrases_file=tmp_path / "list.txt", min_count=2, epochs=1)
    assert set(model) == {"a", "b", "bank_of_america", "bank_of"}
    assert stored_phrases(model.space) == [("bank", "of", "america"), ("bank", "of")]


def test_a_phrase_is_found_as_a_script_without_spaces_types_it(learn, tmp_path):
    (tmp_path / "phrases.txt").write_text("東京大学\n")
    model = learn(["私は東京大学の学生です。", "東京は大きい。"] * 20, phrases_file=tmp_path / "phrases.txt")
    found = model.resolve("東京大学")
    assert (found.source, found.based_on) == ("normalized", ["東京_大学"])
