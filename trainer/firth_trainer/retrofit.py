"""Pulls vectors toward their neighbours in a lexicon (Faruqui et al. 2015)."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.formats.selection import overlaid
from firth.io.atomic import check_model_output
from firth.lexicon.files import read_lexicon
from firth.lexicon.links import SECTION, Lexicon, stored_lexicon
from firth.numerics.arrays import Floats, Ints, blocks, unit
from firth.runtime.progress import Progress
from firth.space import Space

PULLING = ("synonyms", "similar", "hypernyms", "hyponyms")
TOLERANCE = 1e-4  # Each round multiplies the distance from the solution by `strength` or less.


@dataclass
class Retrofitted:
    words: int
    moved: int
    links: int  # stored, of all relations


def retrofit(
    space: Space, lexicon: Path, output: Path, strength: float, writing: WriteSettings
) -> Retrofitted:
    """Write the model with its vectors pulled toward `lexicon`, which joins any that it already stores."""
    check_model_output(output)
    contents, new = Contents.of(space), read_lexicon(lexicon, space)
    rows, graph = _graph(space, new if strength else Lexicon.of(()))
    moved = pull(space.vectors.unit(rows), graph, strength)
    moved *= space.vectors.norms[rows, None]  # Each word keeps its length.
    vectors = overlaid(space.vectors, rows, moved, len(space.words))
    kept = Lexicon.of(itertools.chain(stored_lexicon(space), new)) if SECTION in space.file else new
    step = {"command": "retrofit", "lexicon": lexicon.absolute().name, "strength": strength}
    sections, made = contents.sections | {SECTION: kept.section}, [*contents.made, step]
    save(output, replace(contents, vectors=vectors, sections=sections, made=made), writing.like(space))
    return Retrofitted(len(space.words), len(rows), len(kept))


def pull(units: Floats, graph: sparse.csr_array, strength: float) -> Floats:
    """The directions of the q that solve qᵢ = (1 − strength) · unitᵢ + strength · mean(qⱼ, j linked to i).

    At 0.5 this is the paper's update, with α = 1 and β = 1 / degree.
    """
    if not len(units):
        return units
    means = (sparse.diags_array(strength / graph.sum(axis=1)) @ graph).astype(np.float32)
    pulled, rounds = np.empty_like(units), math.ceil(math.log(TOLERANCE, strength))
    with Progress("Retrofitting", units.shape[1]) as progress:
        # The dimensions are independent, and a few at a time stay in the cache through all the rounds.
        for columns in blocks(units.shape[1], 1, 32):
            current = np.ascontiguousarray(units[:, columns])
            anchor = (1 - strength) * current
            for _ in range(rounds):
                current = means @ current
                current += anchor
            pulled[:, columns] = current
            progress.advance(current.shape[1])
    return unit(pulled)


def _graph(space: Space, lexicon: Lexicon) -> tuple[Ints, sparse.csr_array]:
    """The rows that move, and a symmetric matrix of ones for the links among them."""
    find = space.words.find
    ends = ((find(word), find(other)) for word, relation, other in lexicon if relation in PULLING)
    pairs = np.fromiter(ends, (np.int64, 2))
    pairs = pairs[((pairs >= 0) & (space.vectors.scales[pairs] > 0)).all(axis=1)]
    rows, places = np.unique(pairs, return_inverse=True)
    links = sparse.csr_array((np.ones(len(pairs)), tuple(places.reshape(-1, 2).T)), (len(rows), len(rows)))
    return rows, (links + links.T).sign()
