"""Fits the weights of search's signals on every second query, and writes core/firth/documents/weights.json.

It maximises a smooth nDCG (Qin, Liu and Li 2010). The loss is the logarithm of each collection's shortfall
from a ceiling, so that a gain on a hard collection seldom pays for a loss on an easy one.
The candidates and the feedback depend on the weights, so run it twice after a large change.
"""

import json

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import firth
from firth.documents.collection import Collection
from firth.documents.ranking import SIGNALS, WEIGHTS
from search import FOLDERS, collection, read

DEPTH = 40  # Candidates for each query.
SHARPNESS = 120  # Scores that differ by its inverse are nearly tied.
L2_PENALTY = 0.025
CEILING = 1.2  # The nearer it is to 1, the more the easy collections count.
KINDS = ("literal", "short", "long")
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def examples(folder):
    """Queries × candidates × signals, their shares of the ideal gain, and each query's mix of KINDS."""
    documents, queries, judged = read(folder, half=0)
    model = collection(documents)
    stored = model.space.part(Collection)
    signals, gains = (
        np.zeros((len(queries), DEPTH, len(SIGNALS)), np.float32),
        np.zeros((len(queries), DEPTH)),
    )
    mixes = np.zeros((len(queries), len(KINDS)), np.float32)
    for at, ((key, text), vector) in enumerate(
        zip(queries.items(), model.encode(queries.values()), strict=True)
    ):
        rows, values, mixes[at], _ = stored.scorer.signals(text, vector, 10)
        best = np.argsort(-(mixes[at] @ stored.scorer.weights @ values))[:DEPTH]
        ideal = np.sort(list(judged[key].values()))[::-1][:10].clip(0)
        signals[at, : len(best)] = values.T[best]
        gains[at, : len(best)] = [max(0, judged[key].get(stored.ids[row], 0)) for row in rows[best].tolist()]
        gains[at] /= ideal @ DISCOUNTS[: len(ideal)] or 1
    return signals, gains, mixes


def ndcg(weights, signals, gains, mixes):
    order = np.argsort(-np.einsum("qcs,qs->qc", signals, mixes @ weights), kind="stable")[:, :10]
    return (np.take_along_axis(gains, order, 1) @ DISCOUNTS).mean()


def smooth_ndcg(weights, signals, gains, mixes):
    """Also its gradient. A document's rank is the sum of sigmoids of the others' leads over it."""
    query, relevant = np.nonzero(gains)
    leads = SHARPNESS * (signals[query] - signals[query, relevant][:, None])
    ahead = expit(np.einsum("rcs,rs->rc", leads, mixes[query] @ weights))
    ranks, gain = 0.5 + ahead.sum(axis=1), gains[query, relevant] / len(gains)
    slopes = -gain / (np.log2(1 + ranks) ** 2 * (1 + ranks) * np.log(2))
    gradient = mixes[query].T @ np.einsum("r,rc,rcs->rs", slopes, ahead * (1 - ahead), leads)
    return (gain / np.log2(1 + ranks)).sum(), gradient


def fit(collections):
    allowed = np.ones((len(KINDS), len(SIGNALS)))
    allowed[0, 3:] = 0  # Vectors say nothing of a query that the model cannot read.
    trust = np.array([len(gains) ** 0.25 for _, gains, _ in collections])  # A few queries prove less.

    def loss(flat):
        totals = (raw := flat.reshape(allowed.shape)).sum(axis=1, keepdims=True)
        weights = raw / totals
        value, gradient = L2_PENALTY * (weights**2).sum(), 2 * L2_PENALTY * weights
        for share, examples in zip(trust / trust.sum(), collections, strict=True):
            score, slope = smooth_ndcg(weights, *examples)
            value, gradient = (
                value + share * np.log(CEILING - score),
                gradient - share * slope / (CEILING - score),
            )
        return value, ((gradient - (gradient * weights).sum(axis=1, keepdims=True)) / totals).ravel()

    bounds = [(0.01 * most, most) for most in allowed.ravel()]
    raw = minimize(loss, allowed.ravel() / 4, jac=True, bounds=bounds).x.reshape(allowed.shape)
    return (raw / raw.sum(axis=1, keepdims=True)).round(3)


def chance_cosine():
    """The best cosine that an unrelated question passes one time in ten, as a line over log10(documents)."""
    model, tasks, random = firth.open(), {folder.name: folder for folder in FOLDERS}, np.random.default_rng(0)
    asked = model.encode(read(tasks["xquad-en"], half=0)[1].values())
    names = ("banking-questions", "covid-faq", "cranfield", "products-amazon-google")
    cosines = [asked @ model.encode(read(tasks[name], half=0)[0].values()).T for name in names]
    sizes = np.array([10, 30, 100, 200])
    best = [[random.permuted(table, axis=1)[:, :size].max(axis=1) for table in cosines] for size in sizes]
    slope, least = np.polyfit(np.log10(sizes), np.quantile(best, 0.9, axis=(1, 2)), 1).round(3).tolist()
    return {"least cosine": least, "for each tenfold": slope}


if __name__ == "__main__":
    collections = list(map(examples, FOLDERS))
    weights = fit(collections)
    table = {
        kind: dict(zip(SIGNALS, row, strict=True)) for kind, row in zip(KINDS, weights.tolist(), strict=True)
    }
    WEIGHTS.write_text(json.dumps({"signals": table} | chance_cosine(), indent=1) + "\n")
    print(*table.items(), sep="\n")
    for folder, fitted in zip(FOLDERS, collections, strict=True):
        print(f"{folder.name}: {ndcg(weights, *fitted):.3f}")
