"""Other nearest-neighbour indexes, each tuned to the cheapest settings that reach a given recall."""

import math
import time

import faiss
import rabitqlib

CELLS, TRIAL = 1024, 10
PROBES = (4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024)


def centroids_of(units):
    kmeans = faiss.Kmeans(units.shape[1], CELLS, niter=6, spherical=True, max_points_per_centroid=40, seed=0)
    kmeans.train(units)
    return kmeans.centroids


class Faiss:
    """FastScan codes of either kind in inverted lists, with the candidates rescored in float32."""

    def __init__(self, units, centroids):
        dim, self.indexes = units.shape[1], []
        self.exact = faiss.IndexFlatIP(dim)
        self.exact.add(units)
        for codes in (f"PQ{dim // 2}x4fsr", "RaBitQfs"):
            index = faiss.index_factory(dim, f"IVF{CELLS},{codes}", faiss.METRIC_INNER_PRODUCT)
            index.quantizer.add(centroids)
            index.train(units[:: len(units) // 4000])
            index.add(units)
            self.indexes.append(faiss.IndexRefine(index, self.exact))

    def ladders(self):
        """Lists of searches, each ever more thorough."""
        return [
            [self._search(index, probes, factor) for probes in PROBES]
            for index, factors in zip(self.indexes, ((3, 6, 15, 50), (10, 40)), strict=True)
            for factor in factors
        ]

    @staticmethod
    def _search(index, probes, factor):
        inner = faiss.SearchParametersIVF(nprobe=probes)
        settings = faiss.IndexRefineSearchParameters(k_factor=factor, base_index_params=inner)
        return lambda query, k: index.search(query[None], k, params=settings)[1][0]


class Rabitqlib:
    """Inverted lists of one-bit codes, with the candidates rescored in float32."""

    def __init__(self, units, centroids):
        self.index = rabitqlib.IvfIndex(units.shape[1], CELLS, nbits=32, metric="ip", seed=0)
        self.index.set_centroids(centroids)
        self.index.add(units)

    def ladders(self):
        return [[lambda q, k, n=probes: self.index.search(q[None], k, n)[0][0] for probes in PROBES]]


def quickest(peer, queries, k, recall_of, least):
    """The recall and the search with the quickest settings that reach `least`, or else with the best."""
    results, to_beat = [], math.inf
    for ladder in peer.ladders():
        low, high = 0, len(ladder) - 1
        while low <= high:
            middle, start = (low + high) // 2, time.thread_time()
            for query in queries[:TRIAL]:
                ladder[middle](query, k)
            # A short trial spares the settings that are far slower than one which is already good enough.
            if (time.thread_time() - start) / TRIAL * len(queries) > 1.5 * to_beat:
                high = middle - 1
                continue
            start = time.thread_time()
            found = [ladder[middle](query, k) for query in queries]
            took, recall = time.thread_time() - start, recall_of(found)
            results.append((took, recall, ladder[middle]))
            if recall >= least:
                high, to_beat = middle - 1, min(to_beat, took)
            else:
                low = middle + 1
    return min(results, key=lambda r: (max(0, least - r[1]), r[0]))[1:]
