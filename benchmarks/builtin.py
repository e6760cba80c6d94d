"""The built-in model's scores."""

import firth
from firth.evaluation import evaluate
from harness import DATA, record

TESTS = ["google-analogies.txt", "wordsim-353.txt", "men-3000.txt", "simlex-999.txt", "rare-words-2034.txt"]


def main():
    model, rows = firth.open(), []
    for name, limit in [(TESTS[0], 30_000), *((name, None) for name in TESTS)]:
        (score,) = evaluate(model, DATA / "eval" / name, limit=limit)
        rows.append(
            {
                "Test set": name.removesuffix(".txt") + (f", top {limit:,} words" if limit else ""),
                "Score": f"{score.accuracy or score.spearman:.3f}",
                "Coverage": f"{score.coverage:.0%}",
            }
        )
    method = (
        f"`firth evaluate` on the built-in model ({model.space.file.size / 1e6:.1f} MB): 3CosAdd for "
        "analogies, and Spearman for word pairs, over the questions whose words it has."
    )
    record("builtin", "The built-in model", method, rows)


if __name__ == "__main__":
    main()
