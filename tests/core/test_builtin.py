"""What the built-in model must know, however it is rebuilt."""

import pytest

EVERYDAY = "invoice covid sofa refund emoji selfie wifi login checkout c++ don't i'm e-mail 😂"


def nearest(model, word, k=5):
    return {other for other, _ in model.neighbors(word, k=k)}


def test_it_is_large_enough_and_small_enough(builtin):
    assert len(builtin.space.words) >= 100_000
    assert builtin.space.file.size <= 25_000_000


def test_it_has_everyday_words(builtin):
    assert [word for word in EVERYDAY.split() if word not in builtin.space.words] == []


def test_it_leaves_misspellings_out(builtin):
    mistakes = ["teh", "recieve", "definately", "seperate", "tommorow", "becuase", "freind", "dont"]
    assert [word for word in mistakes if word in builtin.space.words] == []


@pytest.mark.parametrize(
    ("word", "related", "lookalikes"),
    [
        ("invoice", "receipt", "voice unvoiced"),
        ("covid", "coronavirus", "ovid bovid"),
        ("refund", "reimbursement", "defund refurb"),
        ("sofa", "couch", "sofia soda"),
        ("coupon", "discount", "coup coups coupe"),
    ],
)
def test_neighbours_share_meaning_not_letters(builtin, word, related, lookalikes):
    assert related in nearest(builtin, word, 15)
    assert not nearest(builtin, word) & set(lookalikes.split())


def test_a_paraphrase_is_nearer_than_a_text_with_the_same_words(builtin):
    asked, same_meaning, same_words = builtin.encode(
        ["how can I get a refund", "I want to be reimbursed", "how can I get a haircut"]
    )
    assert asked @ same_meaning > asked @ same_words


def test_an_estimate_names_no_word_that_only_begins_like_it(builtin):
    assert all(word.startswith("guitar") for word in builtin.resolve("guitarless").based_on)
