import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth.tokenization.tokenizer import TOKENIZERS

TRICKY = "aΣσ9.,'’_- \t\u00a0\u00ad\u200c\u0301ﬁ¨\x1cह\u093f"


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The cat's 3.5 lives, e.g. 1,000.", ["the", "cat's", "3.5", "lives", "e", "g", "1,000"]),
        ("हिन्दी किताबें।", ["हिन्दी", "किताबें"]),
        ("Привет, ЁЖИК!", ["привет", "ёжик"]),
        ("می\u200cخواهم", ["می\u200cخواهم"]),
        ("Cafe\u0301 ﬁne don’t hy\u00adphen", ["café", "fine", "don't", "hyphen"]),
        ("'new_york' _x_ well-known", ["new_york", "x", "well", "known"]),
    ],
)
def test_words_stay_whole(text, tokens):
    assert TOKENIZERS["unicode"](text) == tokens


@given(st.text(TRICKY) | st.text())
def test_whitespace_is_str_split(text):
    assert TOKENIZERS["whitespace"](text) == text.split()


@pytest.mark.parametrize("name", TOKENIZERS)
@given(st.text(TRICKY))
def test_a_text_reads_as_its_chunks_do(name, text):
    tokenize = TOKENIZERS[name]
    assert [token for token in tokenize.by_line(text.replace(" ", "\n")) if token != "\n"] == tokenize(text)
