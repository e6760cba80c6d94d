"""Word senses, measured with pseudo-words: pairs of unrelated words that are merged before training."""

import itertools
import lzma
import time
from collections import defaultdict

import numpy as np

import firth
import firth_trainer
from firth.tokenization.tokenizer import DEFAULT, TOKENIZERS
from harness import record
from inputs import CORPUS, large_model, made

PAIRS, SENTENCES = 200, 20
RELATED = 0.3  # the mean cosine between a word and a sense's words at which the sense is that word's
tokenize = TOKENIZERS[DEFAULT]


def choose_pairs(reference):
    """Unrelated words that are next to each other in frequency."""
    words = [word for word in itertools.islice(reference, 500, 10_000) if word.isalpha() and len(word) > 3]
    pairs = [
        (a, b) for a, b in zip(words[::2], words[1::2], strict=False) if reference.similarity(a, b) < 0.15
    ]
    return [pairs[place] for place in np.random.default_rng(0).permutation(len(pairs))[:PAIRS]]


def merged_model(merged):
    lines = (line for part in CORPUS[:2] for line in lzma.open(part, "rt"))  # noqa: SIM115
    corpus = ([merged.get(token, token) for token in tokenize(line)] for line in lines)
    return firth.open(made("pseudo-words.firth", lambda path: firth_trainer.train(corpus, path)))


def held_out(merged):
    """For each word, sentences that training never saw, with the pseudo-word in its place."""
    found = defaultdict(list)
    with lzma.open(CORPUS[-1], "rt") as lines:
        for sentence in (s for line in itertools.islice(lines, 0, 200_000, 2) for s in line.split(". ")):
            tokens = tokenize(sentence)
            for word in merged.keys() & tokens if len(tokens) > 5 else ():
                if len(found[word]) < SENTENCES:
                    found[word].append(" ".join(merged.get(token, token) for token in tokens)[:2000])
    return found


def meaning(reference, sense, pair):
    """Which of the two words a sense stands for, as a model with no merged words sees it."""
    words = [word for word in sense.words if word in reference]
    cosines = reference.similarities(pair, words).mean(axis=1)
    return pair[cosines.argmax()] if cosines.max() >= RELATED else None


def measure(model, reference, pairs, sentences):
    both, right, took = [], [], []
    for pair in pairs:
        word, start = "x".join(pair), time.perf_counter()
        senses = model.senses(word)
        took.append(time.perf_counter() - start)
        both.append({meaning(reference, sense, pair) for sense in senses} >= set(pair))
        for meant in pair:
            for sentence in sentences[meant]:
                right.append(meaning(reference, model.senses(word, context=sentence)[0], pair) == meant)
    return np.mean(both), np.mean(right), np.median(took)


def main():
    reference = firth.open(large_model())
    pairs = choose_pairs(reference)
    merged = {word: "x".join(pair) for pair in pairs for word in pair}
    model = merged_model(merged)
    sentences, rows = held_out(merged), []
    for name, half in (("Held out", pairs[1::2]), ("Tuned on", pairs[::2])):
        both, right, took = measure(model, reference, half, sentences)
        rows.append(
            {
                "Pairs": name,
                "Both meanings found": f"{both:.0%}",
                "Right sense for a sentence": f"{right:.0%}",
                "Time": f"{took * 1e3:.1f} ms",
            }
        )
    method = (
        f"{PAIRS} pairs of unrelated words of like frequency are merged into pseudo-words in half of the "
        "corpus, and a model is trained with default settings. The constants were chosen on half of the "
        "pairs. Sentences are from another part of the corpus. A model of the unmerged corpus judges which "
        "word a sense stands for. Guessing between the two words would be right for 50% of the sentences."
    )
    record("senses", "Word senses", method, rows)


if __name__ == "__main__":
    main()
