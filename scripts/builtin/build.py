"""Rebuilds the built-in model from public sources. docs/builtin-model.md lists them, with their licences.

python scripts/builtin/build.py enwiki-*.txt.xz -o core/firth/builtin.firth
"""

import argparse
import logging
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import firth
import firth_trainer
from firth.build.writing import WriteSettings, save
from firth.numerics.arrays import unit
from firth.space import Space
from firth.text.fitting import POOLING
from firth.text.weighting import pooling_section
from firth.tokenization.tokenizer import IMPORTED, TOKENIZERS
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.corpus.sources import read_documents
from firth_trainer.distillation.fitting import Blend, blend_of, centred, completed, fit_rows, reduced
from firth_trainer.distillation.pipeline import fit_texts, take_lesson
from firth_trainer.distillation.sources import Material
from firth_trainer.distillation.teacher import Teacher, Transformer
from lexical import Dictionary
from lookalikes import COMMON_WORDS, evidence_of, parted, rarity
from polysemy import with_common_senses
from sentences import definitions, encyclopedic, examples, framed
from vocabulary import choose_words, dictionary_words
from wordnet import Sense, read_senses

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
LARGER = "sentence-transformers/all-mpnet-base-v2"
WORDS, DIM = 100_000, 168
DEFINITIONS, ENCYCLOPEDIC, FRAMED = 15_000, 50_000, 15_000  # sentences, besides WordNet's examples
SHARES = 0.58, 0.3, 0.12  # of a word's squared length: the teacher's, skip-gram's and the larger model's
MEANINGS, SYNONYMS, ANTONYMS, EVIDENCE = 0.15, 0.15, 0.15, 0.9  # how far each moves a word of length 1
WEIGHT_POWER = 1.1  # of the rows' lengths; people weigh content words a little more than the teacher does
WHITENING = 0.15  # a dimension of the words is divided by its variance to this power
tokenize = TOKENIZERS[IMPORTED]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="+", type=Path, help="Wikipedia as plain text, a paragraph a line.")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("build/builtin"), help="Keeps the slow steps.")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--scowl", type=Path, default=Path("/usr/share/dict/scowl"))
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    senses = read_senses(given.wordnet)
    listed = dictionary_words(given.scowl) | set(senses)

    given.work.mkdir(parents=True, exist_ok=True)
    if not (path := given.work / "skipgram.firth").exists():
        firth_trainer.train(given.corpus, path, dim=300, min_count=2, epochs=5, index="none")
    skipgram = firth.open(path).space

    wikipedia = dict(zip(skipgram.words, skipgram.frequency.counts.tolist(), strict=True))
    counts = choose_words(wikipedia, listed, tokenize, WORDS)
    paragraphs = (document.text for document in read_documents(given.corpus))
    parts = {word: found[0].part for word, found in senses.items() if len(word) > 2}
    sentences = [
        *examples(senses),
        *definitions(senses, list(counts)[100:])[:DEFINITIONS],
        *encyclopedic(paragraphs, counts, tokenize)[:ENCYCLOPEDIC],
        *framed(counts, parts, FRAMED),
    ]
    write(Transformer(TEACHER), counts, sentences, senses, skipgram, given.work, given.output)


def write(
    teacher: Teacher,
    counts: dict[str, int],
    sentences: list[str],
    senses: dict[str, list[Sense]],
    skipgram: Space,
    work: Path,
    output: Path,
) -> None:
    vocabulary = Vocabulary(list(counts), np.array(list(counts.values())))
    material = Material(vocabulary, sentences, IMPORTED)
    # The teacher's subword pieces are left out, since their bytes are better spent on dimensions.
    lesson = take_lesson(teacher, material, [], work / "teacher.checkpoint")
    dictionary, usage = (
        Dictionary(vocabulary, senses, tokenize),
        blend_of(skipgram, vocabulary.words, len(counts)),
    )
    alone = lesson.alone
    views = [dictionary.families(alone), dictionary.meanings(alone * lesson.weights), completed(usage, alone)]
    full = fit_rows([alone, *views], lesson)
    del views

    fitted, meanings, rare = unit(full), dictionary.meanings(full), rarity(len(counts))
    related = SYNONYMS * dictionary.synonyms(fitted) - ANTONYMS * dictionary.antonyms(fitted)
    forms = completed(input_embeddings(vocabulary.words), unit(fitted + alone))
    parts = unit(fitted + MEANINGS * meanings + related), completed(usage, fitted), forms
    directions = reduced(
        np.hstack([part * share**0.5 for part, share in zip(parts, SHARES, strict=True)]), None, DIM
    )
    directions = unit(directions * directions[:COMMON_WORDS].var(axis=0) ** -WHITENING)
    evidence = evidence_of(directions, meanings, usage.rows * usage.trust)
    rows, projection = fit_texts(unit(directions + EVIDENCE * rare * evidence), full, lesson)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True) ** WEIGHT_POWER
    rows = parted(unit(rows), evidence, vocabulary.words, dictionary.stems) * lengths
    rows = with_common_senses(rows, vocabulary.words, senses, tokenize)

    made = {"command": "distill", "teacher": teacher.name, "dim": DIM, "sentences": len(lesson.targets)}
    made |= {"sources": "Wikipedia, wordfreq, WordNet and SCOWL", "licence": "CC-BY-SA-4.0"}
    contents = material.contents(rows, made, {POOLING: pooling_section(projection)})
    save(output, contents, WriteSettings(precision="int8"))


def input_embeddings(words: list[str]) -> Blend:
    """The first layer of a larger transformer. It costs nothing to ask, and keeps inflections regular."""
    table = load_file(hf_hub_download(LARGER, "model.safetensors"))["embeddings.word_embeddings.weight"]
    pieces = Path(hf_hub_download(LARGER, "vocab.txt")).read_text("utf-8").split("\n")
    numbers = {piece: number for number, piece in enumerate(pieces)}
    found = np.array([numbers.get(word, -1) for word in words])
    rows = np.zeros((len(words), 256), np.float32)
    rows[found >= 0] = reduced(centred(table[found[found >= 0]]), None, 256)
    return Blend(rows, (found >= 0).astype(np.float32)[:, None])


if __name__ == "__main__":
    main()
