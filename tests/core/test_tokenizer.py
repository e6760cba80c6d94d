import random
import subprocess
import sys
import unicodedata

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from firth.tokenization import normal_forms
from firth.tokenization.letter_case import InAnyCase
from firth.tokenization.tokenizer import TOKENIZERS, model_tokenizer

TRICKY = "aclΣσIİ9.,'’_-+#& \t\u00a0\u00ad\u200c\u200d\u0301ﬁ¨\x1cह\u093f中文น\u0e49😀\ud800"


@pytest.mark.parametrize("name", ["words", "unicode"])
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The cat's 3.5 lives, 1,000.", ["the", "cat's", "3.5", "lives", "1,000"]),
        ("हिन्दी किताबें।", ["हिन्दी", "किताबें"]),
        ("Привет, ЁЖИК!", ["привет", "ёжик"]),
        ("می\u200cخواهم", ["می\u200cخواهم"]),
        ("Cafe\u0301 ﬁne don’t hy\u00adphen Ｗｉｄｅ", ["café", "fine", "don't", "hyphen", "wide"]),
        ("'new_york' _x_ well-known", ["new_york", "x", "well", "known"]),
    ],
)
def test_words_stay_whole(name, text, tokens):
    assert TOKENIZERS[name](text) == tokens


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("C++, c#; (COVID-19) 4K .NET AT&T U.S. e-mail", "c++ c# covid-19 4k .net at&t u.s e-mail"),
        ("1990-1995 a+b 19th-century end.Next Acme™", "1990 1995 a b 19th century end next acme"),
        ("good👍🏽👍 ❤️ 🇫🇷🇩🇪 👩‍👩‍👧 ©", "good 👍🏽 👍 ❤️ 🇫🇷 🇩🇪 👩‍👩‍👧"),
        ("น้ำ ทำ ㅋㅋㅠㅠ nº m² և", "น้ำ ทำ ㅋㅋㅠㅠ nº m² և"),
        ("L’euro jusqu'à dell'arte aujourd'hui o'clock", "l' euro jusqu' à dell' arte aujourd'hui o'clock"),
        ("İzmir col·lecció צה״ל", "izmir col·lecció צה״ל"),
        ("我喜欢学习中文，iPhone手机3个。", "我 喜欢 学习 中文 iphone 手机 3 个"),
        ("私はｺｰﾋｰが好き", "私 は コーヒー が 好き"),
        ("ผมชอบดื่มน้ำ", "ผม ชอบ ดื่ม น้ำ"),
    ],
)
def test_words_are_kept_as_people_type_them(text, tokens):
    assert TOKENIZERS["words"](text) == tokens.split()


def test_the_released_tokenizer_is_unchanged():
    assert TOKENIZERS["unicode"]("C++ covid-19 l'eau e.g. 中文好") == [
        "c",
        "covid",
        "19",
        "l'eau",
        "e",
        "g",
        "中文好",
    ]


def test_turkish_letter_case():
    assert TOKENIZERS["turkish"]("İzmir Irmak IŞIK") == ["izmir", "ırmak", "ışık"]


def test_an_imported_model_reads_by_its_own_vocabulary(make_model):
    words = ["的", "研究", "生命", "起源", "研究生", "命", "北京大学", "mid", "COVID-19", "ดื่มน้ำ"]
    tokenize = make_model(words).space.part(model_tokenizer)
    assert tokenize("研究生命的起源，北京大学喜欢足球") == [
        "研究",
        "生命",
        "的",
        "起源",
        "北京大学",
        "喜欢",
        "足球",
    ]
    assert tokenize("mid-1990s covid-19 ชอบดื่มน้ำ") == ["mid", "1990s", "covid-19", "ชอบ", "ดื่มน้ำ"]
    assert make_model(["bir", "ırmak"], name="tr").space.part(model_tokenizer)("Irmak") == ["ırmak"]


@pytest.mark.parametrize(
    ("words", "same", "other"),
    [
        (["maße"], ["Maße", "MASSE"], ["masse", "Masse"]),
        (["sık"], ["Sık", "SIK"], ["sik", "SİK"]),
        (["sik", "ılık"], ["SİK", "Ilık"], ["SIK", "sık", "ilik"]),
        (["India"], ["india", "INDIA"], ["ındia"]),
    ],
)
def test_only_letter_case_is_ignored(make_model, words, same, other):
    asked = InAnyCase(make_model(words).space, words)
    assert [word for word in same + other if word in asked] == same


def test_the_segmenter_is_loaded_only_for_text_that_needs_it():
    program = "import firth, sys; firth.open().text_vector('A café'); sys.exit('icu4py' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@given(st.text(TRICKY[:-1]) | st.text())
def test_whitespace_is_str_split(text):
    assert TOKENIZERS["whitespace"](text) == text.split()


@pytest.mark.parametrize("name", TOKENIZERS)
@given(st.lists(st.sampled_from(TRICKY)).map("".join))
def test_a_text_reads_as_its_chunks_do(name, text):
    tokenize = TOKENIZERS[name]
    assert [token for token in tokenize.by_line(text.replace(" ", "\n")) if token != "\n"] == tokenize(text)
    assert [token for chunk in text.split(" ") for token in tokenize(chunk)] == tokenize(text)


@given(st.text(st.sampled_from("acelnst.,-&#+'_( 019\n\x1c") | st.characters(max_codepoint=127), max_size=60))
def test_ascii_text_is_split_as_it_is_beside_other_letters(text):
    for tokenizer in TOKENIZERS.values():
        assert [*tokenizer(text), "é"] == tokenizer(f"{text} é")


def test_letters_that_are_their_own_key_stay_so_in_any_company():
    own = [letter for letter in map(chr, range(0x10000)) if normal_forms._is_own_key(letter)]
    assert {*"жλ中한"} < {*own}
    text = "".join(random.Random(0).sample(own, len(own)))
    assert normal_forms._loosened(text) == text
    # No two of them are the parts of one character.
    parts = (unicodedata.decomposition(chr(code)).split() for code in range(0x10000))
    pairs = [{chr(int(part, 16)) for part in pair} for pair in parts if len(pair) == 2 and "<" not in pair[0]]
    assert not any(map({*own}.issuperset, pairs))
    assert normal_forms.loose_key("한\u1100\u1161") == "한가"


@given(st.text("ae\u0301\u0316\u0f73\uff9eｶﬁ", max_size=30), st.sampled_from(["NFC", "NFD", "NFKC"]))
def test_normalising_is_unicodes_own_for_runs_of_up_to_30_marks(text, form):
    assert normal_forms.normalized(form, f"{text} " * 3) == unicodedata.normalize(form, f"{text} " * 3)


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\u0301\uff9e"])
def test_a_longer_run_of_marks_is_broken_so_that_sorting_it_is_quick(marks):
    runs = normal_forms.normalized("NFKC", "a" + marks * 2000).split("\u034f")
    assert max(map(len, runs)) <= 61


@given(st.text("\U0001f1fa\U0001f1f8\u200d\ufe0f\u0903 ", max_size=12))
def test_flags_are_grapheme_clusters(text):
    clusters = [cluster for cluster in regex.findall(r"\X", text) if cluster[0] > "\uffff"]
    assert TOKENIZERS["words"](text) == clusters
