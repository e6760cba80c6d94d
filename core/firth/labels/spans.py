"""Finds the spans of a text that are on a classifier's subject, such as the request in an email.

A term's log-odds compare its frequency in the examples with that in the language. They are positive for the
subject's words and negative for names, addresses and legal notices, so the request is a run of words with a
high sum. No greeting or signature is listed anywhere.

The constants were chosen on questions held out of banking77's training set, for classifiers of 120 to 7,000
examples, inside the first set of emails in benchmarks/emails.py.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firth.labels.features import Features
from firth.numerics.arrays import Array, Floats, Ints, owners, top_k
from firth.runtime import budget
from firth.storage.words import Words, pack_words
from firth.text.encoder import TextEncoder

# A span is made of chunks. Chinese and Japanese have no spaces, so their punctuation ends a chunk too.
CHUNK = re.compile(r"[^\s。！？，、]+[\s。！？，、]*")
SENTENCE_END = re.compile(r"[.!?]\s|[\n。！？]")
CUT_PENALTY = 2.5  # A span's score loses this much for each end that is inside a sentence.
LEAST_GAIN = 2  # Its score must beat the whole text's by this, so that a plain request is judged whole.
BEST_SPANS, BEST_SENTENCES = 4, 2  # So many of each are tried, beside the whole text.
# A few words of any text resemble some example, so a span's confidence is halved at this much evidence.
HALFWAY_EVIDENCE = 4.5
SCORE_WEIGHT = 0.07  # Spans compete by their log-confidence plus this share of their score.
LARGEST_EXPONENT = 700  # The exponential of more would overflow.


class Span(NamedTuple):
    text: str
    discount: float = 1.0  # Its confidence is multiplied by this.
    preference: float = 1.0  # And by this too, when the spans of a text compete.


@dataclass
class SpanFinder:
    terms: Words
    # These two have an entry for each term, and a last one for any term that the examples lack.
    log_odds: Floats
    weights: Floats  # from 0 for a function word to 1 for a rare one

    @classmethod
    def fit(cls, examples: Sequence[str], encoder: TextEncoder) -> "SpanFinder":
        """The examples' frequencies are smoothed with the language's, by Witten and Bell's rule."""
        chunks = Counter(chunk for text in examples for chunk in CHUNK.findall(text))
        read = Features(list(chunks), encoder)
        counts = np.bincount(read.columns, read.counts * np.array([*chunks.values()])[owners(read.starts)])
        odds = (np.append(counts / read.frequencies, 0) + len(counts)) / (counts.sum() + len(counts))
        weights = np.append(np.minimum(read.weights / encoder.rarest, 1), 1)
        return cls(Words(pack_words(read.terms)), np.log(odds).astype(np.float32), weights.astype(np.float32))

    def find(self, texts: Sequence[str], encoder: TextEncoder) -> Iterator[list[Span]]:
        """For each text, the spans that are more on the subject than the whole of it."""
        budget.spend(budget.CHARACTER * sum(map(len, texts)) + budget.OBJECT * len(texts))
        chunked = [CHUNK.findall(text) for text in texts]
        numbers: dict[str, int] = {}
        places = [[numbers.setdefault(chunk, len(numbers)) for chunk in chunks] for chunks in chunked]
        read = encoder.read_batch(list(numbers), "estimate")
        (terms, columns), rows = read.terms(), owners(read.starts)
        known = np.fromiter(map(self.terms.find, terms), np.intp, len(terms))[columns]
        odds, weights = read.counts * self.log_odds[known], self.weights[known]
        # Function words help to tell where a request ends, but are no evidence that there is one.
        scores, evidence = (np.bincount(rows, odds * weights**n, len(numbers)) for n in (0.5, 1))
        evidence = np.minimum(evidence, HALFWAY_EVIDENCE * 2 / 3)  # One word of a signature is no request.
        penalties = np.array([0 if SENTENCE_END.search(chunk) else CUT_PENALTY for chunk in numbers])
        for chunks, own in zip(chunked, places, strict=True):
            cuts = np.concatenate([[0], penalties[own[:-1]], [0]])
            worth_cutting = -np.minimum(scores[own], 0).sum() > LEAST_GAIN
            yield [
                Span(
                    "".join(chunks[start:end]).strip(),
                    (1 + np.tanh((evidence[own[start:end]].sum() - HALFWAY_EVIDENCE) / 2)) / 2,
                    np.exp(min(SCORE_WEIGHT * gain, LARGEST_EXPONENT)),
                )
                for start, end, gain in (best_spans(scores[own], cuts) if worth_cutting else ())
            ]


def best_spans(scores: Array, cuts: Array) -> list[tuple[int, int, float]]:
    """(start, end, gain) of those whose `scores[start:end].sum() - cuts[start] - cuts[end]` beats the whole.

    The candidates are the best span to each end, the best from each start, and the sentences. As in Kadane's
    algorithm, running extremes of the cumulative sums find them in linear time.
    """
    sums, places = np.append(0, scores.cumsum()), np.arange(len(scores))
    opening, closing = (sums + cuts)[:-1], (sums - cuts)[1:]

    def best(starts: Ints, lasts: Ints, most: int) -> dict[tuple[int, int], float]:
        gains = closing[lasts] - opening[starts] - sums[-1]
        order = top_k(gains, 2 * most)  # A span may be listed twice.
        found = {(int(starts[i]), int(lasts[i]) + 1): float(gains[i]) for i in order if gains[i] > LEAST_GAIN}
        return dict(list(found.items())[:most])

    starts, lasts = _running_argmin(opening), places[-1] - _running_argmin(-closing[::-1])[::-1]
    found = best(np.append(starts, places), np.append(places, lasts), BEST_SPANS)
    stops = np.flatnonzero(cuts == 0)
    found |= best(stops[:-1], stops[1:] - 1, BEST_SENTENCES)
    return [(*span, gain) for span, gain in found.items()]


def _running_argmin(values: Array) -> Ints:
    return np.maximum.accumulate(np.arange(len(values)) * (values == np.minimum.accumulate(values)))
