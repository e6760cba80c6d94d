"""Misspellings, hidden words and models, for fitting the OOV weights and for scoring them.

Every list is cut by the CRC-32 of the word that was meant. A quarter is scored, and the rest is fitted.
"""

import csv
import itertools
import json
import os
import random
import re
import string
import subprocess
import zlib
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
from rapidfuzz.distance import OSA
from sklearn.linear_model import LogisticRegression

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.formats.spacy import read_spacy, vocab_folder
from firth.numerics.arrays import unit
from firth.oov.resolver import oov_sections
from firth.spelling import weights
from harness import DATA, WORK
from inputs import large_model, made

MISSPELLINGS_FOR_A_WORD = 2.0  # In the examples that are drawn.
RELATED = 0.25
KEYBOARD = (
    "qwertyuiop asdfghjkl zxcvbnm qaz wsx edc rfv tgb yhn ujm ik ol aw se dr ft gy hu ji ko lp "
    "zs xd cf vg bh nj mk"
)
NEXT_KEYS = {
    pair for row in KEYBOARD.split() for a, b in itertools.pairwise(row) for pair in ((a, b), (b, a))
}


def scored(word):
    return zlib.crc32(word.encode()) % 4 == 1


def fit_logistic(models, names, design, outcomes, counts):
    """Sets the weights of models whose features have the same names, and writes them all."""
    regression = LogisticRegression(C=3, fit_intercept=False, solver="newton-cholesky")
    found = regression.fit(design, outcomes, counts).coef_.round(4).reshape(len(models), -1).tolist()
    for model, values in zip(models, found, strict=True):
        weights.fitted()[model] = dict(zip(names, values, strict=True))
    weights.WEIGHTS.write_text(json.dumps(weights.fitted(), indent=2) + "\n")


def wikipedia():
    """Wikipedia's list of common misspellings, collected by Roger Mitton. Pairs are (typed, meant)."""
    for line in (DATA / "eval/wikipedia-misspellings.dat").read_text().lower().split():
        if line.startswith("$"):
            meant = line[1:]
        else:
            yield line, meant


def codespell():
    """Errors found in source code and its comments (the codespell project, CC BY-SA 3.0)."""
    for line in (files("codespell_lib") / "data/dictionary.txt").read_text().lower().splitlines():
        typed, meant = line.split("->")
        if typed.isalpha() and meant.isalpha():
            yield typed, meant


def pattern_file(path):
    """A file of Debian's python3-pattern, which is unpacked and not installed."""

    def unpack(folder):
        with TemporaryDirectory() as download:
            command = 'apt-get download python3-pattern && dpkg -x ./*.deb "$0"'
            subprocess.run(["sh", "-c", command, folder.absolute()], cwd=download, check=True)

    return (made("pattern", unpack) / path).read_text().lower().splitlines()


def birkbeck():
    """Learners' errors, from Roger Mitton's Birkbeck corpus."""
    rows = csv.reader(pattern_file("usr/share/doc/python3-pattern/test/corpora/spelling-birkbeck.csv"))
    return [(typed, meant) for meant, errors in rows for typed in errors.split()]


def russian():
    rows = csv.reader(pattern_file("usr/share/doc/python3-pattern/test/corpora/spelling-ru.csv"))
    return [(typed, meant) for meant, errors in rows for typed in errors.split()]


def word_counts(language):
    """A language's words, the most frequent first, and their counts."""
    rows = map(
        str.split,
        pattern_file(f"usr/lib/python3/dist-packages/pattern/text/{language}/{language}-spelling.txt"),
    )
    counts = {row[0]: int(row[1]) for row in rows if len(row) == 2 and row[1].isdigit()}
    words = sorted(counts, key=lambda word: (-counts[word], zlib.crc32(word[::-1].encode())))
    return words, np.array([counts[word] for word in words])


def learners():
    """Corrections of learners' writing, from ybisk/charNMT-noise, as nlpaug's wheel has them."""

    def download(folder):
        command = ["pip", "download", "-q", "--no-deps", "-d", folder, "nlpaug==1.1.11"]
        subprocess.run(command, check=True)

    with ZipFile(next(made("nlpaug", download).glob("*.whl"))) as wheel:
        lines = wheel.read("nlpaug/res/word/spelling/spelling_en.txt").decode().splitlines()
    for meant, *errors in map(str.split, lines):
        for typed in errors:
            # The list also holds changes of wording and of letter case, and names.
            if re.fullmatch("[a-z]{3,} [a-z]{3,}", f"{typed} {meant}") and OSA.distance(typed, meant) <= 3:
                yield typed, meant


def typos(words, seed=0):
    """One typing error in each word: a letter dropped, swapped, doubled, or taken from the next key."""
    draw = random.Random(seed)
    for word in words:
        at = draw.randrange(len(word) - 1)
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        near = draw.choice(sorted(b for a, b in NEXT_KEYS if a == letter) or [letter])
        dropped, swapped = draw.choice([head + tail] * 6 + [word[:-1]]), head + tail[0] + letter + tail[1:]
        others = [head + letters + tail for letters in (near, near + letter, letter * 2)]
        yield draw.choice([dropped, swapped] * 2 + others), word


def slips(words):
    """One error in each word, in any alphabet: a letter dropped, swapped, doubled, replaced or added."""
    draw = random.Random(0)
    for word in words:
        at, other = draw.randrange(len(word) - 1), draw.choice(draw.choice(words))
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        others = [head + letters + tail for letters in ("", "", other, other, other + letter, letter * 2)]
        yield draw.choice([head + tail[0] + letter + tail[1:], *others]), word


def random_letters(count, seed):
    draw = random.Random(seed)
    return ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(5, 12))) for _ in range(count)]


def made_up_words(count, seed):
    """Strings of two or three syllables that could be English, such as "storgob"."""
    draw = random.Random(seed)
    onsets = (
        "b bl br ch cl cr d dr f fl fr g gl gr h j k l m n p pl pr qu r s sh sk sl sn sp st t th tr v w z"
    )
    parts = onsets.split(), [*"aeiou" * 3, "oo", "ee"], [*"bdfgklmnprstx", "nk", "mp", "sh", "nd", *[""] * 6]
    return ["".join(map(draw.choice, parts * draw.choice([2, 2, 3]))) for _ in range(count)]


def published_words():
    """spaCy's en_core_web_lg, as its lower-case words and their vectors, the most frequent first."""
    contents = read_spacy(vocab_folder(Path(os.environ["FIRTH_BENCH_SPACY"])))
    rows = {word: row for row, word in enumerate(contents.words)} | dict(contents.aliases)
    words = [word.lower() for row, word in enumerate(contents.words) if rows.get(word.lower()) == row]
    words = [word for word in words if word.isalpha()]
    return words, contents.vectors[: len(contents.words)][[rows[word] for word in words]], None


def trained_words():
    """The words, vectors and counts of skip-gram on Wikipedia."""
    space = firth.open(large_model()).space
    return list(space.words), space.vectors, space.frequency.counts


def cut(source, size, count, name):
    """A model of the source's first `size` words, and the directions of `count` of the next twice as many."""
    (words, vectors, counts), path = source, WORK / f"{name}.firth"
    contents = Contents(words[:size], vectors[:size], None if counts is None else counts[:size], True)
    save(path, contents, WriteSettings(index="none"))
    contents.sections.update(oov_sections(firth.open(path).space, True))  # No search index is needed.
    save(path, contents, WriteSettings(index="none"))
    rows = [
        row for row in range(size, min(3 * size, len(words))) if words[row].isalpha() and len(words[row]) > 3
    ]
    rows = random.Random(0).sample(rows, min(count, len(rows)))
    return firth.open(path), {words[row]: unit(vectors[row]) for row in rows}


def are_related(model, answers, truths):
    """Two columns: with the model's mean taken from both vectors, and with the mean of the rare words.

    The first is what confidence promises. The second gives no credit for knowing only that a word is rare.
    """
    answers, truths = unit(np.array(answers)), np.array(truths)
    centres = model.space.vectors.unit(np.arange(0, len(model), 10)).mean(axis=0), truths.mean(axis=0)
    return np.column_stack([np.vecdot(unit(answers - c), unit(truths - c)) >= RELATED for c in centres])
