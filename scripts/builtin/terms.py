"""Chooses the terms of several words: names, and those whose meaning their parts do not give."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np
from scipy import sparse

from corpus import LONGEST_TERM, Corpus, tokenize
from firth.numerics.arrays import Floats, Ints, unit
from firth_trainer.distillation.fitting import bags_of
from wordnet import Sense

# These may be inside a term, but none begins or ends one. In a text, "live in" is seldom one.
_FUNCTION_WORDS = """
a about after also an and are as at be because been before between but by can could did do does during each
few for from had has have he her him his how i if in into is it its like me more most my no not of often on or
other our several she should so some such than that the their them then there these they this those through to
too until us very was we were what when where which while who whose will with would you your"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w']+(?:(?: of| de| van| von| da)? [A-Z][\w']+)+")
# These go before any noun, so only a dictionary can tell that they begin a term.
MODIFIER = re.compile(r"one|two|three|four|five|six|seven|eight|ten|many|same|last|next|recent|future|young")
FRAGMENT_SHARE = 0.6  # A fragment has more than this share of its uses inside one longer term.
LEAST_NOVELTY = 0.15  # A term this near to its words is not worth a row, however common it is.
LEAST_NAMED, LEAST_PAIRED = 10, 12  # uses
LEAST_NPMI = 0.3  # normalised pointwise mutual information (Bouma 2009)
NAME_WEIGHT = 0.4  # An encyclopedia uses names far more than other writing does.
# It seldom says "cold feet", so an entry in WordNet counts as up to this many uses, if its words are common.
DICTIONARY_USES, COMMON_COUNT = 40, 1000
WEB_USES = 6e6  # A hyphenated term counts as this many uses, divided by its rank on the web.


def candidate_terms(
    corpus: Corpus,
    paragraphs: Iterable[str],
    senses: Mapping[str, list[Sense]],
    web: Iterable[str],
    words: Mapping[str, int],
    nouns: Container[str],
    size: int,
) -> dict[str, float]:
    """The `size` most used of WordNet's terms, the web's hyphenated ones, and names and collocations."""
    names = Counter(name for paragraph in paragraphs for name in NAME.findall(paragraph))
    named = {_joined(name): count for name, count in reversed(names.most_common()) if count >= LEAST_NAMED}
    defined = {_joined(word) for word in senses if not word.isalpha()}
    hyphenated = {_joined(word): rank for rank, word in enumerate(web) if "-" in word.strip("-")}
    total, counts, npmi = sum(corpus.counts.values()), corpus.counts, {}
    for (first, second), count in corpus.pairs(3).items():
        odds = count * total / counts[first] / counts[second]
        npmi[f"{first}_{second}"] = math.log(odds) / math.log(total / count)

    def is_wanted(term: str) -> bool:
        parts = term.split("_")
        return (
            2 <= len(parts) <= LONGEST_TERM
            and all(part in words and part.replace("'", "").isalpha() for part in parts)
            and parts[0] not in FUNCTION_WORDS
            and parts[-1] not in FUNCTION_WORDS
            and (term in defined or not MODIFIER.fullmatch(parts[0]))
            and len(term) >= 2 * len(parts) + 2
        )

    def is_noun_phrase(pair: str) -> bool:
        last = pair.partition("_")[2]
        return last in nouns or last.removesuffix("s") in nouns

    paired = {pair for pair, strength in npmi.items() if strength >= LEAST_NPMI and is_noun_phrase(pair)}
    terms, uses = sorted(filter(is_wanted, {*named, *defined, *hyphenated, *paired})), {}
    counted = dict(zip(terms, corpus.count(terms).tolist(), strict=True))
    # These mostly begin or end a longer term, as "york city" does.
    fragments = {
        part
        for term, count in counted.items()
        for part in (term.partition("_")[2], term.rpartition("_")[0])
        if count > FRAGMENT_SHARE * counted.get(part, math.inf) and part not in defined
    }
    for term, count in counted.items():
        if term in fragments or (term.count("_") > 1 and not count and term not in hyphenated):
            continue  # WordNet's long, unused terms are mostly its own headings: "thai monetary unit".
        on_web = term in hyphenated and (term in defined or npmi.get(term, 0) >= LEAST_NPMI / 2)
        if term in named or term in defined or on_web or (term in paired and count >= LEAST_PAIRED):
            rarest = min(words[part] for part in term.split("_"))
            uses[term] = count - (1 - NAME_WEIGHT) * min(count, named.get(term, 0))
            if not (term in named or term in defined or on_web):
                uses[term] *= npmi[term] ** 2  # Most weak collocations are no terms: "few months".
            uses[term] += DICTIONARY_USES * rarest / (rarest + COMMON_COUNT) if term in defined else 0
            uses[term] += WEB_USES / hyphenated[term] if on_web else 0
    return {term: uses[term] for term in sorted(uses, key=uses.get, reverse=True)[:size]}


def choose_terms(uses: Mapping[str, float], entries: Sequence[str], rows: Floats) -> list[str]:
    """The terms by their worth. The best are much used, and far from the `rows` of their words."""
    places = {entry: place for place, entry in enumerate(entries)}
    terms = np.array([places[term] for term in uses])
    parts = bags_of([term.split("_") for term in uses], entries, len(entries))
    # One word may say all that a term does, as "albania" does for "republic of albania".
    pairs = parts.tocoo()
    pairs.data = np.vecdot(unit(rows[terms[pairs.row]]), unit(rows[pairs.col]))
    distances = np.minimum(novelty(rows, terms, parts), 1 - pairs.max(axis=1).toarray())
    worth = dict(zip(uses, np.sqrt(list(uses.values())) * (distances - LEAST_NOVELTY), strict=True))
    return sorted(worth, key=worth.get, reverse=True)


def novelty(rows: Floats, terms: Ints, parts: sparse.csr_array) -> Floats:
    """The cosine distance of each term from the sum of its parts."""
    return 1 - np.vecdot(unit(parts @ rows), unit(rows[terms]))


def _joined(term: str) -> str:
    return "_".join(tokenize(term.replace("_", " ").replace("-", " ")))
