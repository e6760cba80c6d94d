"""The sentences that the teacher is asked about. None comes from a test set."""

import random
import re
from collections.abc import Iterable, Mapping
from itertools import accumulate

from corpus import tokenize
from wordnet import Sense

WORDS = 100_000  # The sentences use only this many words, the most frequent.
DEFINITIONS, ENCYCLOPEDIC, FRAMED = 15_000, 50_000, 15_000  # sentences, besides WordNet's examples
SENTENCE_END = re.compile(r"(?<=[a-z][.?!])\s+(?=[A-Z])")
# An encyclopedia has few questions, requests or first persons. These frames, which a language model
# wrote, are filled with random words: n is a noun, v a verb, a an adjective, and w any word at all.
FRAMES = """\
how do I {v} my {n}?|how can I {v} a {n} {n}?|how to {v} {w} {n}|how long does it take to {v} the {n}?
how much is a {a} {n}?|how many {w} can I {v}?|how does {w} {n} work?|what is the {n} for {w}?
what is a {n} {n}?|what are the best {w} for {w}?|what should I do if my {n} is {a}?|what does {w} mean?
what's the difference between {w} and {w}?|what happened to the {w} {n}?|which {n} do you {v}?
why is my {n} {w}?|why did the {n} {v} {w}?|why can't I {v} {w}?|why was there a {n} on my {w}?
when will the {n} be {w}?|when can we {v} your {w}?|where is the {a} {n}?|where can I {v} some {w}?
who is the {n} of {w}?|is there a {n} to {v} {w}?|is it possible to {v} with {w}?|are {w} {w} {a}?
can I {v} {w} from my {n}?|can you {v} me the {w} {n}?|could you please {v} this {n}?
do I need a {n} to {v} {w}?|do you have any {a} {w}?|does the {n} {v} {w}?|should I {v} or {v} my {n}?
I need to {v} my {w} {n}.|I want to {v} a {a} {n}.|I would like {w} {w}, thanks.|I think the {n} is {w}.
I tried to {v} the {n} but it was {w}.|I don't {v} {w} {w}.|I have a {n} with my {w}.|I'm {w} about {w}.
I haven't {w} the {n} yet.|I just {w} a {n} and it's {a}.|my {n} is not {w}.|my {w} {n} didn't {v}.
please help, the {n} won't {v}.|we are still {w} for our {n}.|you can {v} the {w} if you {v}.
this {n} was really {a} and {w}.|the {n} doesn't {v} {w}.|it isn't {a}, it's {w} {w}.
a {n} is {w} a {n}.|a {a} {n} {w} on the {n}.|two {w} are {w} in a {n}.|the {n} {w} her {n} at the {n}.
he {w} the {n} with his {w}.|she has {w} a {a} {n}.|they {w} {w} after the {n}.|{w} {w} {w} in {w}
{w} {w} {w}|{a} {n} {n} for {w}|{w} {w} {w} {w} {w}"""


def choose_sentences(
    paragraphs: Iterable[str], shares: Mapping[str, float], senses: Mapping[str, list[Sense]]
) -> list[str]:
    counts = {
        word: round(shares[word] * 1e9) for word in sorted(shares, key=shares.get, reverse=True)[:WORDS]
    }
    parts = {word: found[0].part for word, found in senses.items() if len(word) > 2}
    return [
        *examples(senses),
        *definitions(senses, list(counts)[100:])[:DEFINITIONS],
        *encyclopedic(paragraphs, counts)[:ENCYCLOPEDIC],
        *framed(counts, parts, FRAMED),
    ]


def examples(senses: Mapping[str, list[Sense]]) -> list[str]:
    found = {example for each in senses.values() for sense in each for example in sense.examples}
    return _shuffled(example for example in found if 3 <= len(example.split()) <= 14)


def definitions(senses: Mapping[str, list[Sense]], words: Iterable[str]) -> list[str]:
    """Each word with the definition of its first sense, where that is short."""
    defined = ((word, senses[word][0].definition) for word in words if word in senses and len(word) > 2)
    return [f"{word}: {definition}" for word, definition in defined if len(definition.split()) <= 12]


def encyclopedic(paragraphs: Iterable[str], counts: Mapping[str, int]) -> list[str]:
    """Short sentences of known words. Each adds a word that the others lack, the commonest words first."""
    ranks = {word: rank for rank, word in enumerate(counts)}
    found = []
    for sentence in (s for paragraph in paragraphs for s in SENTENCE_END.split(paragraph.strip())):
        if 25 <= len(sentence) <= 90 and sentence[-1] in ".?!" and sentence.isascii():
            tokens = tokenize(sentence)
            if len(tokens) >= 5 and all(token in ranks for token in tokens):
                found.append(sentence)
    seen, worth = dict.fromkeys(counts, 0), {}
    for sentence in _shuffled(set(found)):
        tokens = tokenize(sentence)
        gain = sum(min(counts[token], 20_000) ** 0.5 / (1 + seen[token]) for token in tokens) / len(sentence)
        if gain > 0.5:
            worth[sentence] = gain
            for token in tokens:
                seen[token] += 1
    return list(worth)


def framed(counts: Mapping[str, int], parts: Mapping[str, str], size: int) -> list[str]:
    """`parts` gives each word's usual part of speech. Common words are drawn more often."""
    rng, pools = random.Random(0), {}
    for slot, part in {"n": "noun", "v": "verb", "a": "adj", "w": None}.items():
        words = [word for word in counts if part is None or parts.get(word) == part]
        weights = (min(counts[word], 200_000) ** 0.85 for word in words)
        pools[slot] = words, list(accumulate(weights))

    def fill(slot: re.Match[str]) -> str:
        words, totals = pools[slot[1]]
        return rng.choices(words, cum_weights=totals)[0]

    frames = re.split(r"[|\n]", FRAMES)
    return [re.sub(r"\{(.)\}", fill, rng.choice(frames)) for _ in range(size)]


def _shuffled(texts: Iterable[str]) -> list[str]:
    shuffled = sorted(texts)
    random.Random(0).shuffle(shuffled)
    return shuffled
