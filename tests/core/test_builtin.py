"""What the built-in model must know, however it is rebuilt."""

import pytest

EVERYDAY = "invoice covid sofa refund emoji selfie wifi login checkout c++ don't i'm e-mail 😂"


def nearest(model, word, k=5):
    return {other for other, _ in model.neighbors(word, k=k)}


def test_it_is_large_enough_and_small_enough(builtin):
    terms = sum("_" in word for word in builtin.space.words)
    assert terms >= 20_000
    assert len(builtin.space.words) - terms >= 100_000
    assert builtin.space.file.size <= 49_000_000


def test_it_spends_no_rows_on_possessives(builtin):
    assert [word for word in ("john's", "people's", "company's") if word in builtin.space.words] == []


def test_it_has_everyday_words(builtin):
    assert [word for word in EVERYDAY.split() if word not in builtin.space.words] == []


def test_it_leaves_misspellings_out(builtin):
    mistakes = ["teh", "recieve", "definately", "seperate", "tommorow", "becuase", "freind", "dont", "thier"]
    assert [word for word in mistakes if word in builtin.space.words] == []


@pytest.mark.parametrize(
    ("word", "related", "lookalikes"),
    [
        ("invoice", "receipt", "voice unvoiced"),
        ("covid", "coronavirus", "ovid bovid"),
        ("refund", "reimbursement", "defund refurb"),
        ("sofa", "couch", "sofia soda"),
        ("coupon", "discount", "coup coups coupe"),
        ("barista", "bartender", "bariatric barrister"),
        ("hollande", "sarkozy", "holland hollander"),
        ("kubernetes", "openshift", "kurds"),
        ("transitory", "fleeting", "transitivity transit"),
    ],
)
def test_neighbours_share_meaning_not_letters(builtin, word, related, lookalikes):
    assert related in nearest(builtin, word, 15)
    assert not nearest(builtin, word) & set(lookalikes.split())


@pytest.mark.parametrize(
    ("term", "meant", "literal"),
    [("hot dog", "sausage", "puppy"), ("Wall Street", "finance", "alleyway"), ("hat trick", "goal", "cap")],
)
def test_a_term_means_more_than_its_words(builtin, term, meant, literal):
    assert builtin.similarity(term, meant) > builtin.similarity(term, literal)
    in_text, near, far = builtin.encode([f"a {term}", meant, literal])
    assert in_text @ near > in_text @ far


def test_a_paraphrase_is_nearer_than_a_text_with_the_same_words(builtin):
    asked, same_meaning, same_words = builtin.encode(
        ["how can I get a refund", "I want to be reimbursed", "how can I get a haircut"]
    )
    assert asked @ same_meaning > asked @ same_words


def test_an_estimate_names_no_word_that_only_begins_like_it(builtin):
    based_on = set(builtin.resolve("guitarless").based_on) - {"less"}  # Its own ending may count too.
    assert "guitar" in based_on
    assert all(word.startswith("guitar") for word in based_on)
