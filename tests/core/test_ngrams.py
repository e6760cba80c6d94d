import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st

from firth.tokenization.ngrams import ngram_buckets


def split(ids, offsets):
    return [part.tolist() for part in np.split(ids, offsets[1:-1])]


@given(st.lists(st.text(max_size=12), min_size=1, max_size=6), st.integers(1, 5), st.integers(0, 8))
def test_buckets_are_those_of_gensims_fasttext(words, shortest, longest):
    expected = [ft_ngram_hashes(word, shortest, longest, 2_000_000) for word in words]
    assert split(*ngram_buckets(words, shortest, longest, 2_000_000)) == expected


@pytest.mark.parametrize("count", [0, 10_000])
def test_any_number_of_words(count):
    words = [f"{'слово' if number % 3 else 'word'}{number}" for number in range(count)]
    ids, offsets = ngram_buckets(words, 3, 6, 1000)
    assert len(offsets) == count + 1
    assert ids.tolist() == [bucket for word in words for bucket in ft_ngram_hashes(word, 3, 6, 1000)]
