"""Rebuilds the built-in model from public sources. docs/builtin-model.md lists them, with their licences."""

import argparse
import functools
import logging
import pickle
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from blending import blended
from corpus import Corpus, read_descriptions
from evidence import Views, combined, defined, glossed, principal
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.formats.spacy import read_spacy, vocab_folder
from firth.numerics.arrays import Floats, Ints, unit
from firth.text.weighting import POOLING, pooling_section
from firth.tokenization.phrases import PHRASES, phrases_section
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.corpus.sources import read_documents
from firth_trainer.distillation.fitting import bags_of
from firth_trainer.distillation.pipeline import spelled_out
from firth_trainer.distillation.teacher import Teacher, Transformer, teacher_vectors
from lexical import definition_words
from sentences import choose_sentences
from terms import candidate_terms, choose_terms
from vocabulary import (
    ADDED,
    ADDED_TERMS,
    GLOSSES,
    choose_words,
    dictionary_words,
    evidenced,
    is_worth_storing,
    newcomers,
    software_words,
    well_spelled,
    word_shares,
)
from wordnet import read_senses

WORD_TEACHER = "sentence-transformers/all-mpnet-base-v2"
TEXT_TEACHERS = {  # Each has its weight.
    "sentence-transformers/all-MiniLM-L6-v2": 1.0,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": 0.8,
}
SOURCES = "SmolLM2, spaCy's vectors, Wikipedia, Debian's descriptions, wordfreq, WordNet and SCOWL"
WORDS, TERMS = 100_100, 20_100  # With their lists and index, these fill 49 MB.
CANDIDATE_WORDS, CANDIDATE_TERMS, DEBIAN_TERMS = 112_000, 45_000, 1500
WIKIPEDIA_USES, DEBIAN_USES = 10, 3  # This many uses are evidence of what a word means.
MOST_DEBIAN_USES = 40  # Its descriptions repeat their stock phrases thousands of times.
ADDED_USES = 200  # An added term counts as this many uses in Wikipedia.
ALIAS_USES = 60  # Another name for a one-word name needs more uses than this.
COMMON_WORDS, KNOWN_WORDS = 30_000, 80_000  # Every source knows the first. Maps are fitted on the second.
ORDINARY_WORDS = 40_000  # A newcomer is compared with the lower-case words among so many.
TAUGHT = 50_000  # The text teachers are asked about so many entries alone.
TOKENS = 1e9  # Counts are given for a text this long.
SMOOTHING = 2e-4  # A word with this share of all text counts half in a context or a definition.
NAMELIKE = re.compile(r"(?:[^\W\d]|&){3,}")  # Numbers, initials and contractions are ordinary words.
T = TypeVar("T")


class Candidates(NamedTuple):
    vocabulary: Vocabulary  # all of them, the most frequent first
    words: list[str]  # the most useful first
    new: list[str]
    terms: dict[str, float]

    @property
    def weights(self) -> Floats:
        return (SMOOTHING / (SMOOTHING + self.vocabulary.counts / TOKENS)).astype(np.float32)


class Build:
    """The slow stages are kept in the work folder. Delete a stage's file to run it again."""

    def __init__(self, given: argparse.Namespace) -> None:
        self.given, self.senses = given, read_senses(given.wordnet)
        self.descriptions = read_descriptions(given.debian)
        self.listed = dictionary_words(given.scowl) | set(self.senses)
        self.lower_case = dictionary_words(given.scowl, "words")
        self.web = read_spacy(vocab_folder(given.spacy))
        # Of a word's spellings, the commonest comes first, and so gives the row.
        self.web_rows = {word.lower(): row for row, word in reversed(list(enumerate(self.web.words)))}

    def kept(self, name: str, make: Callable[[], T]) -> T:
        if not (path := self.given.work / f"{name}.pickle").exists():
            logging.info("Making the %s.", name)
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    @functools.cached_property
    def paragraphs(self) -> list[str]:
        return [document.text for document in read_documents(self.given.corpus)]

    def corpora(self) -> tuple[Corpus, Corpus]:
        return self.kept("wikipedia", lambda: Corpus(self.paragraphs)), Corpus(self.descriptions)

    def ask(self, teacher: Teacher, texts: list[str]) -> Floats:
        path = self.given.work / f"{Path(teacher.name).name}.sqlite"
        order = np.argsort(np.array(texts, object))  # The language model shares work between neighbours.
        vectors = np.empty((len(texts), len(teacher.embed(["word"])[0])), np.float16)
        for some in np.array_split(order, 10):
            vectors[some] = teacher_vectors(teacher, [texts[place] for place in some], path, shuffle=False)
        return vectors

    def candidates(self) -> Candidates:
        wikipedia, debian = self.corpora()
        shares, counts = word_shares(wikipedia.counts), wikipedia.counts
        packaged = {word for word, count in debian.counts.items() if count >= DEBIAN_USES}
        used = {word for word, count in counts.items() if count >= WIKIPEDIA_USES}
        used |= packaged | self.listed | self.web_rows.keys() | ADDED
        attested = {word: share for word, share in shares.items() if word in used or not word.isalnum()}
        words = choose_words(attested, counts, self.listed, CANDIDATE_WORDS)
        new = newcomers(shares, counts, {*self.senses, *(self.listed & self.web_rows.keys())}, packaged)
        software = software_words(debian.counts, shares)
        new, shares = [*new, *software], shares | software
        found = {word: round(shares[word] * TOKENS) for word in words}

        web = sorted(self.web_rows, key=self.web_rows.get)
        nouns = {word for word, senses in self.senses.items() if senses[0].part == "noun"}
        terms = Counter(
            candidate_terms(wikipedia, self.paragraphs, self.senses, web, found, nouns, CANDIDATE_TERMS)
        )
        packaged_terms = candidate_terms(debian, self.descriptions, {}, web, found, nouns, DEBIAN_TERMS)
        terms.update({term: min(uses, MOST_DEBIAN_USES) for term, uses in packaged_terms.items()})
        terms.update(dict.fromkeys(ADDED_TERMS, ADDED_USES))

        found |= {word: round(shares[word] * TOKENS) for word in new}
        total = sum(counts.values())
        found |= {term: round(uses * TOKENS / total) for term, uses in terms.items()}
        entries = sorted(found, key=lambda entry: (-found[entry], entry))
        return Candidates(Vocabulary(entries, np.array([found[e] for e in entries])), words, new, dict(terms))

    def views(self, candidates: Candidates) -> Views:
        from language_model import LanguageModel  # torch is slow to import

        entries = candidates.vocabulary.words
        texts, common = list(map(spelled_out, entries)), set(candidates.words[:KNOWN_WORDS])
        known = np.array([entry in common for entry in entries])
        states = self.ask(LanguageModel(), texts)
        states /= 30 * states[known][::8].std(axis=0, dtype="f")  # A few dimensions would drown the rest.
        states = principal(states, known, 768, 0.25)

        # The sentence encoder is older than the newcomers, so it is not asked about them.
        new = set(candidates.new) - set(candidates.words)
        asked, taught = np.array([entry not in new for entry in entries]), np.zeros((len(texts), 768), "f2")
        taught[asked] = self.ask(_transformer(WORD_TEACHER), np.array(texts, object)[asked].tolist())
        taught = principal(taught, known, 512, 0)

        rows = np.array([self.web_rows.get(e, self.web_rows.get(e.replace("_", "-"), -1)) for e in entries])
        web = unit(self.web.vectors[:][rows]) * (rows >= 0)[:, None]
        web = principal(web, known & (rows >= 0), 300, 0.15, dropped=2)  # Those two mostly tell frequency.

        contexts, uses = self.kept("contexts", lambda: self.contexts(entries))
        definitions = definition_words(entries, self.senses)
        for words in contexts, definitions:
            words.data *= candidates.weights[words.indices]
        glosses = bags_of([GLOSSES.get(entry, []) for entry in entries], entries, len(entries))
        views = combined(web, states, taught, contexts, uses, definitions, known)
        return Views(*(glossed(view, glosses) for view in views))

    def contexts(self, entries: list[str]) -> tuple:
        first, second = (corpus.contexts(entries) for corpus in self.corpora())
        return first[0] + second[0], first[1] + second[1]

    def stored_words(self, candidates: Candidates, views: Views) -> list[str]:
        entries, words = candidates.vocabulary.words, candidates.words
        rows = dict(zip(entries, views.usage, strict=True))
        shares = dict(zip(entries, candidates.vocabulary.counts / TOKENS, strict=True))
        sure = {*words[:COMMON_WORDS], *self.lower_case, *self.senses, *ADDED}
        sure |= {word for word in words if not word.isalpha()}  # A number is like the numbers near it.
        both = dict(zip(entries, unit(np.hstack([views.usage, views.teacher[:, -200:]])), strict=True))
        sure |= evidenced([word for word in words if word not in sure], words, both).keys()
        ordinary = [word for word in words[300:ORDINARY_WORDS] if word in self.lower_case]
        nearest = evidenced(sorted(set(candidates.new) - set(words)), ordinary, rows)
        new = [word for word in nearest if is_worth_storing(word, shares[word], nearest[word], rows)]
        new = well_spelled(new, words[:COMMON_WORDS], shares, rows)
        chosen = [*sorted(ADDED), *evidenced(new, words, rows), *(word for word in words if word in sure)]
        return list(dict.fromkeys(chosen))[:WORDS]

    def stored(self, candidates: Candidates, views: Views) -> Ints:
        """The places of the candidates that the model gets."""
        entries = candidates.vocabulary.words
        chosen = set(self.kept("words", lambda: self.stored_words(candidates, views)))
        terms = choose_terms(candidates.terms, entries, views.teacher * candidates.weights[:, None])
        terms = [term for term in terms if chosen.issuperset(term.split("_"))]
        terms = [term for term in terms if candidates.terms[term] > ALIAS_USES or not self.is_alias(term)]
        chosen.update(list(dict.fromkeys([*ADDED_TERMS, *terms]))[:TERMS])
        return np.flatnonzero([entry in chosen for entry in entries])

    def is_alias(self, term: str) -> bool:
        """WordNet has other names for a name: "capital of france" and "french capital" for "paris"."""
        synonyms = self.senses[term][0].words if term in self.senses else []
        return any(word.isalpha() and word not in self.lower_case for word in synonyms)

    def chosen(self) -> tuple[Vocabulary, Views]:
        candidates = self.kept("candidates", self.candidates)
        views = self.kept("views", lambda: self.views(candidates))
        places, every = self.stored(candidates, views), candidates.vocabulary
        vocabulary = Vocabulary([every.words[place] for place in places], every.counts[places])
        definitions = definition_words(vocabulary.words, self.senses)
        definitions.data *= candidates.weights[places][definitions.indices]
        return vocabulary, Views(*(defined(view[places], definitions) for view in views))

    def sentences(self) -> list[str]:
        return choose_sentences(self.paragraphs, word_shares(self.corpora()[0].counts), self.senses)

    def taught(self, texts: list[str]) -> Floats:
        """The text teachers' vectors, side by side."""
        parts = [self.ask(_transformer(name), texts) * weight for name, weight in TEXT_TEACHERS.items()]
        return np.hstack(parts, dtype=np.float32)

    def write(self) -> None:
        (vocabulary, views), sentences = self.chosen(), self.kept("sentences", self.sentences)
        entries = vocabulary.words
        taught, targets = np.split(self.taught([*map(spelled_out, entries[:TAUGHT]), *sentences]), [TAUGHT])
        ordinary = np.array([entry in self.lower_case or not NAMELIKE.fullmatch(entry) for entry in entries])
        rows, gains = blended(vocabulary, views, ordinary, sentences, taught, targets)
        terms = [tuple(entry.split("_")) for entry in entries if "_" in entry]
        sections = {POOLING: pooling_section(np.diag(gains), damped=False), PHRASES: phrases_section(terms)}
        made = {"command": "distill", "teacher": ", ".join([WORD_TEACHER, *TEXT_TEACHERS]), "dim": len(gains)}
        made |= {"sentences": len(sentences), "words": len(entries), "phrases": len(terms)}
        made |= {"sources": SOURCES, "licence": "CC-BY-SA-4.0"}
        contents = Contents(entries, rows, vocabulary.counts, sections=sections, made=[made])
        save(self.given.output, contents, WriteSettings(precision="int8"), exact_lists=True)


def _transformer(name: str) -> Transformer:
    """A processor with AVX-512 BF16 or AMX is four times as fast at bfloat16. On another, use float32."""
    return Transformer(name, cpu_type="bfloat16")


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path, help="Wikipedia as plain text, a paragraph a line.")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--spacy", type=Path, required=True, help="The folder of en_core_web_lg.")
    parser.add_argument("--debian", type=Path, required=True, help="Debian's Translation-en, unpacked.")
    parser.add_argument("--work", type=Path, default=Path("build/builtin"), help="Keeps the slow stages.")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--scowl", type=Path, default=Path("/usr/share/dict/scowl"))
    return parser


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    given = arguments().parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    Build(given).write()
