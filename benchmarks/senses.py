"""Word senses, measured with pseudo-words: pairs of unrelated words that are merged before training."""

import itertools
import lzma
import time
from collections import Counter, defaultdict

import numpy as np

import firth
import firth_trainer
from firth.lexicon.wordnet import INSTALLED
from firth.tokenization.tokenizer import DEFAULT, TOKENIZERS
from harness import record
from inputs import CORPUS, large_model, made

PAIRS, SENTENCES = 200, 10
RELATED = 0.3  # the mean cosine between a word and a sense's words at which the sense is that word's
tokenize = TOKENIZERS[DEFAULT]


def choose_pairs(reference):
    """Unrelated words that are next to each other in frequency."""
    words = [word for word in itertools.islice(reference, 500, 10_000) if word.isalpha() and len(word) > 3]
    pairs = [
        (a, b) for a, b in zip(words[::2], words[1::2], strict=False) if reference.similarity(a, b) < 0.15
    ]
    return [pairs[place] for place in np.random.default_rng(1).permutation(len(pairs))[:PAIRS]]


def merged_model(merged):
    lines = (line for part in CORPUS[:2] for line in lzma.open(part, "rt"))  # noqa: SIM115
    corpus = ([merged.get(token, token) for token in tokenize(line)] for line in lines)
    return firth.open(
        made("pseudo-words.firth", lambda path: firth_trainer.train(corpus, path, index="none"))
    )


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


def with_one_meaning(model):
    """Every fourth common word that has a single sense in WordNet."""
    senses = Counter()
    for line in (line for path in INSTALLED.glob("index.*") for line in path.read_text().splitlines()):
        if len(fields := line.split()) > 5 and not line.startswith(" "):
            senses[fields[0]] += int(fields[2])
    return [word for word in itertools.islice(model, 1000, 14_000) if senses[word] == 1][1::4]


def main():
    reference = firth.open(large_model())
    pairs = choose_pairs(reference)
    merged = {word: "x".join(pair) for pair in pairs for word in pair}
    model = merged_model(merged)
    sentences = held_out(merged)
    both, right, took = measure(model, reference, pairs, sentences)
    split = np.mean([len(model.senses(word)) > 1 for word in with_one_meaning(model)])
    row = {
        "Both meanings found": f"{both:.0%}",
        "Right sense for a sentence": f"{right:.0%}",
        "Words with one meaning that are split": f"{split:.0%}",
        "Time": f"{took * 1e3:.1f} ms",
    }
    method = (
        f"{PAIRS} pairs of unrelated words of like frequency are merged into pseudo-words in half of the "
        "corpus, and a model is trained with default settings. The constants were chosen on another draw "
        "of such pairs. Sentences are from another part of the corpus. A model of the unmerged corpus judges "
        "which word a sense stands for. Guessing between the two words would be right for 50% of the "
        "sentences. The words with one meaning are common words that have a single sense in WordNet."
    )
    record("senses", "Word senses", method, [row])


if __name__ == "__main__":
    main()
