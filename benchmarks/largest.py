"""Three million rows: what building takes, and whether the recall holds."""

import sys

import numpy as np

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from harness import WORK, record, run, seconds
from inputs import large_model

ROWS = 3_000_000
PATH = WORK / "largest.firth"


class Blends:
    """Each row is a real vector with part of another and some noise, so the space keeps its structure."""

    def __init__(self, vectors):
        self._vectors, self.shape = vectors, (ROWS, vectors.dim)

    def __getitem__(self, rows):
        random, own = np.random.default_rng(rows.start), np.arange(rows.start, rows.stop) % len(self._vectors)
        other = self._vectors.unit(random.integers(len(self._vectors), size=len(own)))
        noise = random.standard_normal(other.shape, np.float32) / np.sqrt(self.shape[1])
        return self._vectors.unit(own) + 0.5 * other + 0.3 * noise


def build():
    source = firth.open(large_model()).space
    words = [
        word + ending for ending in ["", *(f"_{a}x" for a in "bcdfghjklmnpqrst")] for word in source.words
    ]
    save(PATH, Contents(words[:ROWS], Blends(source.vectors), by_frequency=True), WriteSettings())


def main():
    took, memory = run(sys.executable, __file__, "build")
    model, random = firth.open(PATH), np.random.default_rng(2)

    def draw(among):
        return model.space.words[int(random.integers(among))]

    rows = []
    for label, name, asked in [
        ("Neighbours of frequent words", "neighbors", [{"word": draw(30_000)} for _ in range(300)]),
        ("Neighbours of any word", "neighbors", [{"word": draw(ROWS)} for _ in range(300)]),
        (
            "Analogies of random frequent words",
            "analogy",
            [{k: draw(30_000) for k in "abc"} for _ in range(300)],
        ),
    ]:
        truth = model.batch(name, [given | {"exact": True} for given in asked])
        searching, found = seconds(model.batch, name, asked)
        pairs = [(a.results, b.results) for a, b in zip(found, truth, strict=True)]
        recall = np.mean([len({*a} & {*b}) / 10 for a, b in pairs])
        first = np.mean([a[0] == b[0] for a, b in pairs])
        rows.append(
            {"Query": label, "Recall@10": f"{recall:.3f}", "Same first answer": f"{first:.1%}"}
            | {"Time": f"{searching / len(asked) * 1e3:.2f} ms"}
        )
    method = (
        f"{ROWS:,} × {model.dim}, blended from real vectors. Writing it all took {took:.0f} s and "
        f"{memory / 1e6:,.0f} MB of private memory, for a file of {model.space.file.size / 1e6:,.0f} MB."
    )
    record("largest", "Three million rows", method, rows)
    PATH.unlink()


if __name__ == "__main__":
    build() if sys.argv[1:] == ["build"] else main()
