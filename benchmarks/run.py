"""Reruns the benchmarks, then writes the tables of docs/benchmarks.md.

python benchmarks/run.py [SCRIPT...]    run these, or all
python benchmarks/run.py --write        only write the page, from the recorded results
"""

import json
import os
import subprocess
import sys

from harness import HERE, RESULTS, seconds

SCRIPTS = [
    "builtin",
    "distilling",
    "texts",
    "files",
    "search",
    "articles",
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

    by_title = {}  # Results with one title make one table.
    for table in (json.loads(path.read_text()) for path in sorted(RESULTS.glob("*.json"), key=place)):
        merged = by_title.setdefault(table["title"], table | {"rows": []})
        merged["rows"] += table["rows"]
        if table["method"] not in merged["method"]:
            merged["method"] += f" {table['method']}"
    return list(by_title.values())


def markdown(table):
    columns = list(dict.fromkeys(column for row in table["rows"] for column in row))
    rows = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in table["rows"])]
    grid = "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)
    return f"## {table['title']}\n\n{table['method']}\n\n{grid}\n"


def main(names):
    # These two hold OpenBLAS to an older processor, which would slow the peers.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    for name in [] if names == ["--write"] else names or SCRIPTS:
        took, _ = seconds(subprocess.run, [sys.executable, HERE / f"{name}.py"], env=environment, check=True)
        print(f"{name}.py took {took:.0f} s.", flush=True)
    found = tables()
    machines = "; ".join(sorted({table["machine"] for table in found}))
    head = f"{MARK}\n\nMeasured on: {machines}.\n"
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + "\n".join([head, *map(markdown, found)]))


if __name__ == "__main__":
    main(sys.argv[1:])
