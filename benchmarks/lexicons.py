"""What retrofitting to WordNet does to each test set, and what a synonyms file holds at each cut-off."""

import csv
import tempfile
from pathlib import Path

import firth
from firth.evaluation import evaluate
from firth.lexicon.files import read_lexicon
from firth.lexicon.wordnet import INSTALLED
from harness import DATA, FIRTH, record, run

PAIRS = {
    "SimLex-999": "simlex-999.txt",
    "MEN": "men-3000.txt",
    "WordSim-353": "wordsim-353.txt",
    "Rare words": "rare-words-2034.txt",
}


def scores(model):
    found = evaluate(model, *(DATA / "eval" / name for name in PAIRS.values()))
    (analogies,) = evaluate(model, DATA / "eval" / "google-analogies.txt", limit=30_000)
    return [*(score.spearman for score in found), analogies.accuracy]


def retrofitting(folder):
    before = scores(firth.open())
    rows = [
        {"Test set": name, "Before": f"{score:.3f}"}
        for name, score in zip([*PAIRS, "Google analogies"], before, strict=True)
    ]
    for strength, column in ((0.3, "--strength 0.3"), (0.5, "--strength 0.5 (default)")):
        fitted = folder / f"{strength}.firth"
        run(*FIRTH, "retrofit", INSTALLED, "-o", fitted, "--strength", strength, "--index", "none")
        for row, old, new in zip(rows, before, scores(firth.open(fitted)), strict=True):
            row[column] = f"{new:.3f} ({new - old:+.3f})"
    method = (
        "`firth retrofit /usr/share/wordnet` on the built-in model. Spearman's correlation over the pairs "
        "that the model has; for analogies, accuracy among its first 30,000 words. Goal: +0.05 on SimLex."
    )
    record("lexicon_retrofit", "Retrofitting to WordNet", method, rows)


def synonyms(folder):
    run(
        *FIRTH,
        "synonyms",
        "-o",
        folder / "rules.txt",
        "--percentile",
        0,
        "--related",
        "--review",
        folder / "review.csv",
    )
    with (folder / "review.csv").open(encoding="utf-8-sig") as file:
        pairs = [row for row in csv.DictReader(file) if row["verdict"] == "kept"]
    related = read_lexicon(INSTALLED, firth.open().space).related

    def kind(a, b):
        first, second = ({word, *related(word)["base_forms"]} for word in (a, b))
        near = {other for word in first for name in ("synonyms", "similar") for other in related(word)[name]}
        return "Inflections" if first & second else "WordNet synonyms" if near & second else "Other"

    rows = []
    for cut in (0, 50, 75, 90):
        kinds = [kind(row["word"], row["synonym"]) for row in pairs if float(row["percentile"]) >= cut]
        shares = {
            k: f"{kinds.count(k) / len(kinds):.0%}" for k in ("Inflections", "WordNet synonyms", "Other")
        }
        rows.append({"--percentile": str(cut), "Pairs kept": f"{len(kinds):,}", **shares})
    method = (
        "`firth synonyms --related` on the built-in model, with WordNet installed. The other pairs are derived forms, "
        "synonyms that WordNet lacks, and words that are only related."
    )
    record("lexicon_synonyms", "What a synonyms file holds", method, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        retrofitting(Path(scratch))
        synonyms(Path(scratch))
