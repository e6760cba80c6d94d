"""Training against gensim, with the same corpus, settings and threads.

    python benchmarks/training.py [MILLIONS_OF_WORDS]

The default, 7, takes about seven minutes on two cores. With more words (up to 17), start-up counts for less.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from gensim.models import Word2Vec

import firth
from firth.evaluation import evaluate
from firth.runtime.threads import usable_cores
from firth.tokenization.tokenizer import DEFAULT, TOKENIZERS
from harness import DATA, FIRTH, WORK, record, run, seconds
from inputs import raw_text

SHARED = {"window": 5, "min_count": 5, "sample": 1e-4, "rate": 0.05, "threads": usable_cores()}
JOBS = {
    "Skip-gram, 100 dimensions": {"method": "skipgram", "dim": 100, "epochs": 5},
    "Skip-gram, 300 dimensions": {"method": "skipgram", "dim": 300, "epochs": 3},
    "CBOW, 100 dimensions": {"method": "cbow", "dim": 100, "epochs": 5},
}
PAIRS = ("wordsim-353", "men-3000", "simlex-999", "rare-words-2034")
GENSIM_NAMES = {"dim": "vector_size", "rate": "alpha", "threads": "workers"}


def write_corpus(folder, words):
    """The text as it is for firth, and its tokens for gensim, which has no tokeniser."""
    with raw_text().open() as lines, (folder / "raw").open("w") as raw, (folder / "tokens").open("w") as out:
        for line in lines:
            raw.write(line)
            if tokens := TOKENIZERS[DEFAULT](line):
                out.write(" ".join(tokens) + "\n")
            if (words := words - len(tokens)) <= 0:
                return


def scores(path):
    model, tests = firth.open(path), DATA / "eval"
    (analogies,) = evaluate(model, tests / "google-analogies.txt", limit=30_000)
    values = []
    for syntactic in (False, True):
        sections = [s for s in analogies.sections if s.section.startswith("gram") == syntactic and s.covered]
        right = sum(section.accuracy * section.covered for section in sections)
        values.append(right / max(1, sum(section.covered for section in sections)))
    values += [pairs.spearman for pairs in evaluate(model, *(tests / f"{name}.txt" for name in PAIRS))]
    return ", ".join(f"{value:.3f}" for value in values)


def with_firth(folder, settings):
    """The seconds without the derived sections, and with them."""
    flags = [part for name, value in settings.items() for part in (f"--{name.replace('_', '-')}", str(value))]
    train = [*FIRTH, "train", "-o", str(folder / "firth.firth"), *flags]
    with (folder / "raw").open("rb") as text:  # the first run after installing compiles the kernels
        sample = b"".join(text.readlines(200_000))
    subprocess.run([*train, "-", "--index", "none"], input=sample, capture_output=True, check=True)
    return run(*train, folder / "raw", "--index", "none")[0], run(*train, folder / "raw")[0]


def with_gensim(folder, settings):
    options = {GENSIM_NAMES.get(name, name): value for name, value in settings.items() if name != "method"}

    def train():
        vectors = Word2Vec(corpus_file=str(folder / "tokens"), sg=settings["method"] != "cbow", **options).wv
        vectors.save(str(folder / "gensim"))
        return vectors

    took, vectors = seconds(train)
    firth.write(folder / "gensim.firth", vectors.index_to_key, vectors.vectors, index="none")
    return took


def main(millions):
    rows = []
    raw_text()
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        write_corpus(folder := Path(name), millions * 1e6)
        for label, settings in JOBS.items():
            (bare, whole), peer = (
                with_firth(folder, SHARED | settings),
                with_gensim(folder, SHARED | settings),
            )
            rows.append(
                {
                    "Job": f"{label}, {settings['epochs']} epochs",
                    "gensim": f"{peer:.1f} s",
                    "firth, vectors only": f"{bare:.1f} s ({peer / bare:.1f}×)",
                    "firth, by default": f"{whole:.1f} s ({peer / whole:.1f}×)",
                    "firth's scores": scores(folder / "firth.firth"),
                    "gensim's scores": scores(folder / "gensim.firth"),
                }
            )
    record(
        "training",
        "Training",
        f"{millions:g} million words of Wikipedia on {SHARED['threads']} threads, with the same settings. "
        "firth is timed as a command, from raw text to the saved file, once its kernels are compiled. "
        "With `--index none` it writes only the vectors, as gensim does; by default it also builds the index "
        "and the tables for unknown words and texts. gensim gets tokens through `corpus_file=`, and its "
        "start-up is not counted. The scores are Google's semantic and syntactic analogies among the 30,000 "
        "most frequent words, then WordSim-353, MEN, SimLex-999 and Rare Words on the pairs that the corpus "
        "has. The way firth combines its weights into vectors was chosen on this corpus and these sets.",
        rows,
    )


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 7)
