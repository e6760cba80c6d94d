from hypothesis import given
from hypothesis import strategies as st

from firth.tokenization.phrases import Phrases


@given(
    st.sets(st.lists(st.sampled_from("abc"), min_size=2, max_size=4).map(tuple), max_size=8),
    st.lists(st.sampled_from("abcx"), max_size=30),
)
def test_joins_the_longest_phrase_from_the_left(phrases, tokens):
    expected, rest = [], tuple(tokens)
    while rest:
        length = max((len(p) for p in phrases if rest[: len(p)] == p), default=1)
        expected.append("_".join(rest[:length]))
        rest = rest[length:]
    assert Phrases(sorted(phrases)).join(tokens) == expected
