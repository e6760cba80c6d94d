"""Opening a model and looking up one word, in a new process, at three sizes."""

import statistics
import subprocess
import sys

import numpy as np

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from harness import HERE, evict, record
from inputs import large_model, made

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


def probe(path, word):
    return [*map(float, subprocess.check_output([sys.executable, "-c", PROBE, path, word], cwd=HERE).split())]


def main():
    rows = []
    for path in (synthetic(30_000), large_model(), synthetic(3_000_000)):
        with firth.open(path) as model:
            count = len(model)
            words = [model.space.words[row] for row in range(1, count, count // 5)]
        del model  # a mapped page cannot be evicted
        cold, warm = [], []
        for word in words:
            evict(path)
            cold.append(probe(path, word)[0])
            warm.append(probe(path, word))
        rows.append(
            {
                "Words × 300": f"{count:,}",
                "File": f"{path.stat().st_size / 1e6:,.0f} MB",
                "In the page cache": f"{statistics.median(took for took, _ in warm) * 1e3:.2f} ms",
                "From disk": f"{statistics.median(cold) * 1e3:.1f} ms",
                "Private memory added": f"{max(added for _, added in warm) / 1e3:,.0f} kB",
            }
        )
    method = "The first `firth.open` and `vector` of a new process; the median of five words."
    record("opening", "Opening a model", method, rows)


if __name__ == "__main__":
    main()
