"""The large inputs that several benchmarks use. Each is made once, in the work folder."""

import lzma
import os

from harness import DATA, FIRTH, WORK, run

CORPUS = sorted((DATA / "corpus").glob("enwiki-*.txt.xz"))


def made(name, make):
    path = WORK / name
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        draft = path.with_name(f"draft-{name}")
        make(draft)
        draft.replace(path)
    return path


def raw_text():
    """The first 17 million words of the corpus, as plain text."""

    def make(path):
        words = 0
        with path.open("w") as out:
            for line in (line for part in CORPUS for line in lzma.open(part, "rt")):  # noqa: SIM115
                out.write(line)
                if (words := words + len(line.split())) >= 17_000_000:
                    return

    return made("wiki17.txt", make)


def large_model():
    """Skip-gram on the whole corpus: about 300,000 words at 300 dimensions."""
    settings = ["--dim", 300, "--min-count", 2, "--epochs", 5]
    return made("large.firth", lambda path: run(*FIRTH, "train", *CORPUS, "-o", path, *settings))


def spacy_model():
    """spaCy's en_core_web_lg, from the folder that FIRTH_BENCH_SPACY names."""
    return made("spacy.firth", lambda path: run(*FIRTH, "convert", os.environ["FIRTH_BENCH_SPACY"], path))
