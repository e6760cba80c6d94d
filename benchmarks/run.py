"""Reruns the benchmarks, then writes the tables and the chart of docs/benchmarks.md.

python benchmarks/run.py [SCRIPT...]    run these, or all
python benchmarks/run.py --write        only write the page, from the recorded results
"""

import json
import os
import subprocess
import sys

import matplotlib.pyplot as plt

from harness import HERE, RESULTS

SCRIPTS = [
    "builtin",
    "distilling",
    "texts",
    "search",
    "items",
    "labels",
    "unknown_words",
    "senses",
    "queries",
    "opening",
    "serving",
    "training",
    "converting",
    "scaling",
]
PAGE = HERE.parent / "docs/benchmarks.md"
MARK = "<!-- All below is written by benchmarks/run.py. -->"


def tables():
    def place(path):
        owners = (n for n, script in enumerate(SCRIPTS) if path.stem.startswith(script.removesuffix("s")))
        return next(owners, len(SCRIPTS)), path.stem

    return [json.loads(path.read_text()) for path in sorted(RESULTS.glob("*.json"), key=place)]


def markdown(table):
    columns = list(dict.fromkeys(column for row in table["rows"] for column in row))
    rows = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in table["rows"])]
    grid = "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)
    return f"## {table['title']}\n\n{table['method']}\n\n{grid}\n"


def chart(ratios):
    figure, axes = plt.subplots(figsize=(9, 0.3 * len(ratios) + 1), layout="constrained")
    for place, (ratio, goal) in enumerate(ratios.values()):
        axes.barh(place, ratio - 1, 0.7, left=1, color="#2a7f8e" if ratio >= (goal or 1) else "#d9822b")
        axes.plot(goal or 1, place, "k|", markersize=13)
        axes.text(max(ratio, goal or 1, 1) * 1.08, place, f"{ratio:,.1f}×", va="center", fontsize=9)
    axes.set_yticks(range(len(ratios)), list(ratios), fontsize=9)
    axes.set(xscale="log", ylim=(len(ratios) - 0.4, -0.6))
    axes.set_xlabel("Times as fast as the peer. The tick is the goal; orange falls short of it.")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".png"), dpi=100)


def main(names):
    # These two hold OpenBLAS to an older processor, which would slow the peers.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    for name in [] if names == ["--write"] else names or SCRIPTS:
        subprocess.run([sys.executable, HERE / f"{name}.py"], env=environment, check=True)
    found = tables()
    chart({label: pair for table in found for label, pair in table["ratios"].items()})
    machines = "; ".join(sorted({table["machine"] for table in found}))
    head = f"{MARK}\n\nMeasured on: {machines}.\n\n![Speed beside the peers](benchmarks.png)\n"
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + "\n".join([head, *map(markdown, found)]))


if __name__ == "__main__":
    main(sys.argv[1:])
