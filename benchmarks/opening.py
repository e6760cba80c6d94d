"""Opening a model and looking up one word, in a new process, at three sizes."""

import statistics
import subprocess
import sys

import numpy as np
from harness import HERE, record
from inputs import large_model, made

import firth
from firth.build import WriteSettings, save
from firth.contents import Contents

PROBE = """
import sys, time, firth
from harness import private_memory
before, start = private_memory(), time.perf_counter()
model = firth.open(sys.argv[1])
model.vector(sys.argv[2])
print(time.perf_counter() - start, private_memory() - before)
"""


class RandomRows:
    def __init__(self, count):
        self.shape = count, 300

    def __getitem__(self, rows):
        return np.random.default_rng(rows.start).random((rows.stop - rows.start, 300), np.float32)


def synthetic(count):
    def make(path):
        save(path, Contents([f"w{n}" for n in range(count)], RandomRows(count)), WriteSettings(index="none"))

    return made(f"random-{count}.firth", make)


def main():
    rows = []
    for path in (synthetic(30_000), large_model(), synthetic(3_000_000)):
        words = firth.open(path).space.words
        runs = [
            subprocess.check_output([sys.executable, "-c", PROBE, path, words[row]], cwd=HERE).split()
            for row in range(1, len(words), len(words) // 7)
        ]
        rows.append(
            {
                "Words × 300": f"{len(words):,}",
                "File": f"{path.stat().st_size / 1e6:,.0f} MB",
                "Open and look up": f"{statistics.median(float(took) for took, _ in runs) * 1e3:.2f} ms",
                "Private memory added": f"{max(int(added) for _, added in runs) / 1e3:,.0f} kB",
            }
        )
    method = (
        "The first `firth.open` and `vector` of a new process, with the file in the page cache; median of 7."
    )
    record("opening", "Opening a model", method, rows)


if __name__ == "__main__":
    main()
