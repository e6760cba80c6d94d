"""Reads a query into weighted alternatives for each word. `expand` returns them, and `search` scores them.

A word stands for itself, for the other forms of its stem, and for the other ways in which the documents type
it: with other accents or signs, as two words, or joined to its neighbour. A word that is not a real one also
stands for its correction. A word that still has nothing stands for the words that are nearest in meaning.
"""

import itertools
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firth.documents import analysis
from firth.documents.vocabulary import StemmedVocabulary, vocabulary_sections
from firth.nearest.exact import nearest
from firth.numerics.arrays import Ints, top_k
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.runtime.once import once_property
from firth.space import Space
from firth.spelling.dictionary import is_listed
from firth.spelling.speller import model_speller
from firth.tokenization.letter_case import lowerable
from firth.tokenization.normal_forms import LONGEST_WORD

# The weights of another form, of another way to type a word that the documents have, and of a loose match.
FORM, RETYPED, LOOSE = 0.9, 0.7, 0.5
MOST_FORMS, MOST_RELATED, MOST_EXPANDED = 4, 2, 100  # The last counts a query's distinct words.
RELATED_WORDS = 20_000  # Related words are sought among this many of the vocabulary's most frequent.
MODEL_WORDS = 100_000  # Without a catalogue, a query expands into this many of the most frequent words.
LEAST_COSINE = 0.6  # Of a related word.
FUNCTION_SHARE = 0.002  # A word with this share of running text counts half, and commoner ones stand alone.
LEAST_WORDS = 1000  # In a smaller model every word has a large share.
TYPO_RATE = 0.005  # How often a word is mistyped as one given name, such as "camera" as "camra".


class Alternative(NamedTuple):
    term: str
    weight: float
    keys: tuple[int, ...]  # Its terms in the index.


@dataclass(slots=True, eq=False)
class Word:
    token: str
    importance: float  # Near 0 for a word such as "the", and 1 for a rare one.
    known: bool  # Whether the model knows what it means. Numbers and codes have no meaning.
    alternatives: list[Alternative]  # The token comes first, and then the others by falling weight.
    correction: str | None = None


@dataclass
class QueryReader:
    vocabulary: StemmedVocabulary
    model: Space
    native: bool = True  # Whether the model knows the vocabulary's language.
    postings: Container[int] = ()

    def read(self, text: str) -> list[list[Word]]:
        """The words of each chunk, which is a run between white space. A repeated word is one object."""
        budget.spend(budget.CHARACTER * len(text))
        text = analysis.END.join(lowerable(text, self.vocabulary.language == "turkish").split())
        chunks = [line.split() for line in " ".join(analysis.words(text)).split(analysis.END)]
        tokens = list(itertools.chain.from_iterable(chunks))
        distinct = enumerate(dict.fromkeys(tokens))
        words = {token: self._word(token, place < MOST_EXPANDED) for place, token in distinct}
        for first, second in dict.fromkeys(itertools.pairwise(tokens)):
            if first + second in self.vocabulary.words:
                for word in (words[first], words[second]):
                    word.alternatives.append(self._alternative(first + second, RETYPED))
        for word in words.values():
            word.alternatives.sort(key=lambda other: -other.weight)
        return [[words[token] for token in chunk] for chunk in chunks]

    def spellings(self, word: Word) -> list[str]:
        """The vocabulary's words that a word matches."""
        terms = {other.keys: other.term for other in word.alternatives if other.keys}
        stems = dict.fromkeys(map(self.vocabulary.stem, " ".join(terms.values()).split()))
        return [form for stem in stems for form in self.vocabulary.forms(stem)]

    def _word(self, token: str, expanded: bool) -> Word:
        budget.spend(budget.OBJECT)
        vocabulary, row = self.vocabulary, self.model.part(Resolver).find(token)
        stem, present = vocabulary.stem(token), token in vocabulary.words
        share = 0 if token.isdigit() else self._share(row)  # Even a common number tells sizes apart.
        # An engine may drop "be" as a stop word, and then "being" must not stand in for it.
        alone = share > FUNCTION_SHARE or not expanded or len(token) > LONGEST_WORD
        itself = Alternative(token, 1.0, (stem,) if stem >= 0 and (present or alone) else ())
        known = row >= 0 and not any(map(str.isdigit, token))
        word = Word(token, FUNCTION_SHARE / (FUNCTION_SHARE + share), known, [itself])
        if alone:
            return word
        weight, form_weight = 1.0 if stem < 0 else RETYPED, FORM
        others = [self._alternative(variant, weight) for variant in vocabulary.variants(token)]
        others += self._phrases(token, weight)
        if not others and (meant := self._correction(token, row)) and vocabulary.stem(meant) != stem:
            word.known = meant in self.model.words
            others, form_weight = [self._alternative(meant, weight)], LOOSE  # "cuting" is hardly "cute".
        if others and not present and token.isalpha():
            word.correction = others[0].term
        forms = [form for form in vocabulary.forms(stem) if form != token][:MOST_FORMS]
        word.alternatives += [Alternative(form, form_weight, (stem,)) for form in forms] + others
        if stem < 0 and not others:
            word.alternatives += self._stand_ins(word, row)
        return word

    def _alternative(self, term: str, weight: float) -> Alternative:
        return Alternative(term, weight, tuple(map(self.vocabulary.stem, term.split())))

    def _share(self, row: int) -> float:
        known = row >= 0 and self.model.frequency.known and len(self.model.words) >= LEAST_WORDS
        return float(self.model.frequency.shares(np.array([row]))[0]) if known else 0

    def _phrases(self, token: str, weight: float) -> Iterator[Alternative]:
        """Adjacent words of some document that spell the token, as "log out" spells logout."""
        words, stem = self.vocabulary.words, self.vocabulary.stem
        for head, tail in ((token[:cut], token[cut:]) for cut in range(1, len(token))):
            if words.find(tail) >= 0 and words.find(head) >= 0:
                key = analysis.pair_key(stem(head), stem(tail))
                yield from [Alternative(f"{head} {tail}", weight, (key,))] if key in self.postings else []

    def _correction(self, token: str, row: int) -> str | None:
        """The vocabulary's word that was meant. Documents have misspellings too, and models rare names."""
        words, present = self.vocabulary.words, token in self.vocabulary.words
        if not token.isalpha() or (present and row >= 0) or (self.native and is_listed(token)):
            return None
        speller = self.vocabulary.speller
        place = [*speller.candidates(token), (-1, 0)][0][0] if present else speller.correct([token])[0][0]
        if place < 0:
            return None
        likelier = self._share(row) < TYPO_RATE * self._share(self.model.words.find(words[place]))
        return words[place] if likelier or row < 0 or not self.native else None

    def _stand_ins(self, word: Word, row: int) -> list[Alternative]:
        """For a word that the vocabulary lacks: the model's correction, its own parts, or related words."""
        vocabulary, model, token = self.vocabulary, self.model, word.token
        if not token.isalpha():  # A code has no related words: 2019 is very near 2018, and is another thing.
            bare = token.rstrip("+#")
            return [self._alternative(bare, LOOSE)] if bare in vocabulary.words else []
        if row < 0 and self.native and (row := int(model.part(model_speller).correct([token])[0][0])) >= 0:
            word.correction, word.known = analysis.fold(model.words[row]), True
            if forms := vocabulary.forms(vocabulary.stem(word.correction)):
                return [self._alternative(forms[0], FORM)]
        if row < 0 and not is_listed(token) and min(parts := vocabulary.speller.split([token])[0]) >= 0:
            word.correction = " ".join(vocabulary.words[part] for part in parts)
            return [self._alternative(word.correction, LOOSE)]
        if row < 0 or not self.native or not len(self._model_rows):
            return []
        vector = model.vectors.unit(row)[None]
        (rows,), (cosines,) = nearest(model.vectors, vector, MOST_RELATED, self._model_rows)
        near = ((model.words[other], cosine) for other, cosine in zip(rows, cosines.tolist(), strict=True))
        return [self._alternative(other, LOOSE * cosine) for other, cosine in near if cosine >= LEAST_COSINE]

    @once_property
    def _model_rows(self) -> Ints:
        """The model's rows for the vocabulary's most frequent words."""
        own = self.vocabulary
        budget.spend(budget.OBJECT * min(RELATED_WORDS, len(own.words)))
        frequent = top_k(own.counts, RELATED_WORDS)
        rows = np.array([self.model.words.find(own.words[n]) for n in frequent.tolist()], np.intp)
        return np.unique(rows[rows >= 0])


def listed_reader(model: Space, listing: str | None = None) -> QueryReader:
    """Expands into the words of a listing, or else into the model's own. The model gives their counts."""
    budget.block()
    if listing is None:
        listing = " ".join(model.words[row] for row in model.frequency.most_frequent(MODEL_WORDS).tolist())
    words = list(dict.fromkeys(analysis.words(" ".join(listing.replace("_", " ").split()))))
    rows = np.fromiter(map(model.part(Resolver).find, words), np.intp, len(words))
    per_billion = np.where(rows >= 0, model.frequency.shares(rows.clip(0)) * 1e9 + 1, 1000).astype(np.int64)
    return QueryReader(StemmedVocabulary(vocabulary_sections(words, per_billion)[0]), model)
