"""Every training method on the same corpus."""

import firth
from firth.evaluation import evaluate
from harness import DATA, FIRTH, WORK, record, run
from inputs import raw_text

PAIRS = {"WordSim-353": "wordsim-353.txt", "SimLex-999": "simlex-999.txt", "MEN": "men-3000.txt"}
SCORING = "Analogies are Google's among the 30,000 most frequent words; the rest are Spearman correlations."
THREE = ["--epochs", 3]
METHODS = {
    "skipgram": THREE,
    "cbow": THREE,
    "fasttext": THREE,
    "doc2vec": THREE,
    "nplm": ["--epochs", 1],
    "ppmi-svd": [],
    "glove": [],
    "coals": [],
    "hellinger-pca": [],
    "lsa": [],
}


def scores(path):
    model = firth.open(path)
    (analogies,) = evaluate(model, DATA / "eval" / "google-analogies.txt", limit=30_000)
    pairs = evaluate(model, *(DATA / "eval" / name for name in PAIRS.values()))
    values = [analogies.accuracy, *(score.spearman for score in pairs)]
    return {name: f"{value:.3f}" for name, value in zip(["Analogies", *PAIRS], values, strict=True)}


def train(method, *options, corpus=None):
    """Seconds, bytes of memory and the model's path. A small run first leaves nothing to compile."""
    path, sample = WORK / f"{method}.firth", WORK / "sample.txt"
    with raw_text().open() as text:
        sample.write_text("".join(text.readlines(100_000)))
    common = ["-o", path, "--method", method, "--dim", 100, "--min-count", 5, "--index", "none", *options]
    run(*FIRTH, "train", sample, *common)
    return *run(*FIRTH, "train", *(corpus or [raw_text()]), *common), path


def main():
    rows = []
    for method, options in METHODS.items():
        seconds, memory, path = train(method, *options)
        row = {"Method": " ".join(map(str, [method, *options])), "Seconds": f"{seconds:.0f}"}
        scored = dict.fromkeys(["Analogies", *PAIRS], "") if method == "doc2vec" else scores(path)
        rows.append(row | {"Memory (MB)": f"{memory / 1e6:,.0f}"} | scored)
        path.unlink()
    method = (
        "17 million words of Wikipedia, from raw text to the saved file, with `--dim 100 --min-count 5 "
        f"--index none`. Memory is the peak of private memory. {SCORING} doc2vec stores no word vectors."
    )
    record("methods", "Every training method", method, rows)


if __name__ == "__main__":
    main()
