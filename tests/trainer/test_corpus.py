import itertools
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth import InputError
from firth.tokenization.tokenizer import TOKENIZERS
from firth_trainer.corpus import encoder
from firth_trainer.corpus.encoded import END, GAP, STOP, IdFile
from firth_trainer.corpus.loading import Needs, read_corpus
from firth_trainer.corpus.settings import CorpusSettings


def spelt(ids, words):
    return [{END: "¶", GAP: "?", STOP: "."}.get(number) or words[number] for number in ids]


def read(source, needs=None, **settings):
    corpus = read_corpus(source, CorpusSettings(**settings), needs)
    return " ".join(spelt(corpus.ids.read(0, len(corpus.ids)), corpus.vocabulary.words)), corpus


@pytest.mark.parametrize("name", TOKENIZERS)
@given(text=st.text("abÉΣ9.,'- \t\r\n\u00a0", max_size=200), cut=st.integers(1, 50))
def test_the_encoder_agrees_with_the_tokenizer_wherever_the_text_is_cut(name, text, cut):
    data, encoding = f"{text}\n".encode(), encoder.Encoder(name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder, "BLOCK", 16)
        patch.setattr(encoder, "MOST_CHUNKS", 24)  # so that chunks are forgotten too
        blocks = list(encoding.encode_text(data[at : at + cut] for at in range(0, len(data), cut)))
    expected = [token for line in text.split("\n") for token in [*TOKENIZERS[name](line), "¶"]]
    assert spelt(np.concatenate(blocks), encoding.tokens) == expected
    assert dict(zip(encoding.tokens, encoding.counts, strict=True)) == Counter(
        t for t in expected if t != "¶"
    )


def test_words_are_ranked_and_the_dropped_are_counted():
    text, corpus = read(["b a c c", "A rare, b c"], min_count=2)
    assert text == "b a c c ¶ a b c ¶"
    assert (corpus.vocabulary.words, corpus.vocabulary.counts.tolist()) == (["c", "a", "b"], [3, 2, 2])
    assert corpus.summary["dropped"] == {"rare_words": 1, "rare_tokens": 1, "undecodable_lines": 0}
    assert read(["b a c c", "a rare b c"], max_words=2)[1].vocabulary.words == ["c", "a"]


def test_gaps_and_sentences_are_marked_on_request():
    text, _ = read(['a rare b." A b'], Needs(gaps=True, sentences=True), min_count=2)
    assert text == "a ? b . a b ¶"


def test_memory_does_not_follow_the_length_of_a_line(tmp_path):
    def peak(megabytes):
        with (tmp_path / "line.txt").open("w") as file:
            file.writelines(itertools.repeat("alphabetical betterment " * 43_690, megabytes))
        tracemalloc.start()
        corpus = read_corpus(tmp_path / "line.txt", CorpusSettings())
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert corpus.vocabulary.counts.tolist() == [43_690 * megabytes] * 2
        return most

    read(["compile the kernels"])
    assert peak(100) < peak(20) + 20e6


@given(st.lists(st.sampled_from([END, 0, 1, 2]), min_size=1, max_size=60), st.integers(1, 9))
def test_pieces_cover_the_ids_and_know_their_text(ids, size):
    file = IdFile()
    file.append(np.array(ids))
    pieces = file.pieces(size)
    assert [n for piece in pieces for n in file.read(piece.start, piece.stop)] == ids
    assert all(p.stop - p.start <= size and p.text == ids[: p.start].count(END) for p in pieces)
    assert all(block[-1] == END for block in list(file.blocks(size, whole_texts=True))[:-1])


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        ([], {}, "holds no words"),
        (["", " ... !"], {}, "holds no words"),
        (["a b c"], {"min_count": 5}, "lower min_count="),
        (
            ["自然语言处理是人工智能的一个分支。它研究人与计算机之间的通信。"],
            {"tokenizer": "whitespace"},
            "Leave out tok",
        ),
        (
            ["ภาษาไทยเขียนติดกันโดยไม่เว้นวรรค ระหว่างคำในประโยคเดียวกัน"],
            {"tokenizer": "whitespace"},
            "Leave out tok",
        ),
        (["a b", ["c", "d"]], {}, 'Text "2" is a list'),
        ([["a", None]], {}, "the token None"),
        ([["a", "\ud800"]], {}, "not valid Unicode"),
        (["missing.txt"], {}, "no file or folder missing.txt"),
        (["a b"], {"field": "text"}, "field= has no effect"),
    ],
)
def test_refusals_say_what_to_do(texts, settings, message):
    with pytest.raises(InputError, match=message):
        read(texts, **settings)


def test_segmented_chinese_is_taken():
    assert read(["自然 语言 处理 是 人工智能"], tokenizer="whitespace")[0] == "自然 语言 处理 是 人工智能 ¶"


@pytest.mark.parametrize(
    ("texts", "tokenizer", "tokens"),
    [
        (["我喜欢学习中文。", "ผมชอบดื่มน้ำ"], "words", "我 喜欢 学习 中文 ¶ ผม ชอบ ดื่ม น้ำ ¶"),
        (["İzmir sıcak", "Irmak, ırmak"], "turkish", "izmir sıcak ¶ ırmak ırmak ¶"),
        (["I like C++ and covid-19 🎉"], "words", "i like c++ and covid-19 🎉 ¶"),
    ],
)
def test_raw_text_in_any_script(texts, tokenizer, tokens):
    text, corpus = read(texts)
    assert (text, corpus.tokenizer) == (tokens, tokenizer)
