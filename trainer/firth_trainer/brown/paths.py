"""From a corpus to each word's path in the tree, and the `paths` file of Liang's wcluster."""

import itertools
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import vstack

from firth.errors import InputError, quoted
from firth.io.atomic import OutputKind, check_output, replacing
from firth.numerics.arrays import Array
from firth.runtime.settings import keywords_of
from firth.runtime.threads import usable_cores
from firth_trainer.brown.merging import merges
from firth_trainer.corpus.inputs import Source, paths_in
from firth_trainer.corpus.loading import Needs, read_corpus
from firth_trainer.counting.settings import MEGABYTES
from firth_trainer.counting.summing import count_locally
from firth_trainer.counting.window import window_tally
from firth_trainer.settings import ClusterSettings

log = logging.getLogger(__name__)
EXAMPLES = 10
PATHS = OutputKind.starting_with("a paths file", rb"0+\t[^\t\n]+\t[0-9]+\n[01]+\t")


@dataclass
class Group:
    prefix: str
    words: int
    most_frequent: list[str]


@dataclass
class Clustering:
    words: int
    clusters: int
    groups: list[Group]


@keywords_of(ClusterSettings)
def cluster(corpus: Source, output: str | os.PathLike[str], settings: ClusterSettings) -> Clustering:
    """Write the Brown clusters of `corpus` as lines of bits, word and count, with tabs between.

    `corpus` is what `train` takes.
    """
    output, threads = Path(output), usable_cores()
    settings.refuse(["id_field"], "on clusters")
    files, corpus = paths_in(corpus)
    check_output(output, PATHS, *files or ())
    needs = Needs(keys=settings.document == "file", gaps=True, folder=output.parent, threads=threads)
    read = read_corpus(corpus, settings, needs)
    words, counts = read.vocabulary.words, read.vocabulary.counts
    if unwritable := [word for word in words if "\t" in word or word.splitlines() != [word]]:
        raise InputError(f"{quoted(unwritable[0])} holds a tab or a line break, which a paths file cannot.")
    following = window_tally(counts, len(words), np.ones(0, np.int64), np.ones(1, np.int64))
    bigrams = vstack(list(count_locally(read.ids, MEGABYTES, threads, following)), "csr")
    if not bigrams.nnz:
        raise InputError("No word follows another, so there is nothing to cluster by. Give running text.")
    if (clusters := min(settings.clusters, len(words))) < settings.clusters:
        log.warning("There are only %d words, so each is a cluster of its own.", clusters)
    bits = bit_strings(merges(bigrams, counts, clusters), clusters)

    with replacing(output, PATHS) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for row in sorted(range(len(words)), key=bits.__getitem__):
            file.write(f"{bits[row]}\t{words[row]}\t{counts[row]}\n")
    prefixes = sorted((path[: settings.prefix], row) for row, path in enumerate(bits))
    groups = []
    for prefix, members in itertools.groupby(prefixes, lambda member: member[0]):
        names = [words[row] for _, row in members]
        groups.append(Group(prefix, len(names), names[:EXAMPLES]))
    return Clustering(len(words), clusters, groups)


def bit_strings(made: Array, clusters: int) -> list[str]:
    """Undoes the merges, last first: those above the clusters add a bit, and those below pass the bits on."""
    bits = [""] * (len(made) + 1)
    for undone, (kept, gone) in enumerate(made[::-1].tolist(), 1):
        left, right = "01" if undone < clusters else ("", "")
        bits[kept], bits[gone] = bits[kept] + left, bits[kept] + right
    return bits
