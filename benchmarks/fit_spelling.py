"""Fits the speller: core/firth/spelling/costs.npz, and its models in weights.json.

It is one softmax regression. Each string chooses among its candidates and being a word of its own, in
vocabularies of many sizes. Edits are found with the costs so far, so the fit is repeated a few times.
It never sees the scored quarter of any list (see oov_data.py).
"""

import itertools
import random

import numpy as np
from numba import njit
from rapidfuzz.distance import OSA
from scipy import optimize, sparse

import firth
import oov_data as data
from firth.spelling import kernels, weights
from firth.spelling.dictionary import are_listed
from firth.spelling.index import SKETCH_FEATURES, word_features
from firth.spelling.kernels import ADD, COST_UNIT, OMIT, ROOM, SWAP
from firth.spelling.letters import (
    DOUBLED,
    SEPARATOR,
    SOUNDS,
    STRETCHED,
    SWAPPED,
    Packed,
    classes_of,
    spelled_keys,
)
from firth.spelling.speller import CANDIDATES, LIMITS, Speller

# How many errors to take from each list, and what one of them weighs.
OTHER = {"slips": (4000, 1), "russian": (800, 3)}
ENGLISH = {
    "birkbeck": (600, 3),
    "learners": (30_000, 1),
    "wikipedia": (2000, 1.5),
    "codespell": (12_000, 0.3),
    "typos": (10_000, 0.6),
    "informal": (600, 1),
}
OWN_WORD = "letters", "letters as a name", "random letters", "length", "log length"
WIDTH, ROUNDS, MOST_EDITS = 8, 3, 8
RULE_PENALTY, KIND_PENALTY = 3.0, 0.3  # L2 penalties, chosen on the learners' list.
MISSPELLED_ODDS = 0.5  # Confidence assumes that one unknown string in three is a misspelling.
VOWELS = set(classes_of("aeiouy"))
LIKE_SOUNDS = [set(classes_of(g)) for g in ("ckq", "csz", "st", "gj", "mn", "bp", "dt", "fv", "vw", "xs")]
NEXT_KEYS = {tuple(classes_of(a + b)) for a, b in data.NEXT_KEYS}


def informal(words):
    """Words without their apostrophe, and words that are drawn out."""
    draw = random.Random(0)
    yield from ((word.replace("'", ""), word) for word in words[:20_000] if "'" in word[1:-1])
    for word in words[:3000:8]:
        at = draw.choice([len(word) - 1, *(at for at, letter in enumerate(word) if letter in "aeiou")])
        yield word[:at] + word[at] * draw.randint(2, 6) + word[at:], word


def is_misspelling(typed, meant):
    """The learners' list also corrects grammar, as in "bedroons" for "bedroom"."""
    forms = meant + "s", meant + "d", meant + "ed", meant.removesuffix("s"), meant.removesuffix("ed")
    return OSA.distance(typed, meant) <= min(OSA.distance(typed, form) for form in forms)


def examples(words, others, amount, lists):
    """(typed, meant or None, weight). `others` are real words that the vocabulary lacks."""
    draw, known, found = random.Random(len(words)), set(spelled_keys(words)), []
    # People type frequent words more often, but misspell rare ones more readily.
    long = [word for word in words if word.isalpha() and len(word) > 3]
    chosen = draw.choices(long, [(rank + 100) ** -0.7 for rank in range(len(long))], k=20_000)
    made = {"typos": data.typos(chosen), "informal": informal(words), "slips": data.slips(chosen)}
    for name, (count, weight) in lists.items():
        pairs = [
            spelled_keys(pair) for pair in made.get(name) or getattr(data, name)() if not data.scored(pair[1])
        ]
        usable = sorted({(a, b) for a, b in pairs if b and b in known and a not in known})
        usable = [pair for pair in usable if name != "learners" or is_misspelling(*pair)]
        found += [(a, b, weight) for a, b in draw.sample(usable, min(len(usable), int(count * amount)))]
    count = int(sum(weight for *_, weight in found) / data.MISSPELLINGS_FOR_A_WORD)
    others = [word for word in others if word.isalpha() and len(word) > 2 and not data.scored(word)]
    others = draw.sample(others, min(len(others), count))
    others += data.made_up_words(count // 10, 0) + data.random_letters(count // 20, 0)
    found += [(word, None, 1) for word in spelled_keys(others) if word and word not in known]
    listed = are_listed([typed for typed, *_ in found])  # These are never corrected.
    return list(itertools.compress(found, ~listed))


def cut(words, counts, rows, amount, lists):
    """A vocabulary that has only some rows, with its examples."""
    kept, others = [words[row] for row in rows], np.setdiff1d(np.arange(min(len(words), 100_000)), rows)
    return kept, counts[rows], examples(kept, [words[row] for row in others], amount, lists)


def english_vocabularies():
    """The built-in model's, cuts of Wikipedia's that lack one word in ten, and those of a few documents."""
    general, (wiki, _, counts) = firth.open(), data.trained_words()
    words = list(general)
    yield words, general.space.frequency.counts, examples(words, wiki[:300_000], 1, ENGLISH)
    for size, amount in (50_000, 0.5), (5000, 0.15):
        yield cut(wiki, counts, [row for row in range(size) if row < 1000 or row % 10], amount, ENGLISH)
    for step in 10, 100, 1000:
        yield cut(wiki, counts, list(range(4, 20_000, step)), 0.3, ENGLISH)


def other_vocabularies():
    for language in "de", "es", "fr", "it", "nl", "ru":
        words, counts = data.word_counts(language)
        yield cut(words, counts, [row for row in range(len(words)) if row < 1000 or row % 10], 1, OTHER)
        for step in 10, 100, 1000:
            yield cut(words, counts, list(range(4, 20_000, step)), 0.1, OTHER)


@njit
def compare(index, costs, typed, starts, terms, rows):
    """For each pair of a term and a row, the sketch features and the cells of the cheapest edits."""
    features, cells = np.zeros((len(rows), 4)), np.full((len(rows), MOST_EDITS, 4), -1)
    table, sketch, hashes = (
        np.empty((ROOM, ROOM), np.int32),
        np.empty(3, np.int64),
        np.empty(3 * ROOM, np.int64),
    )
    for at, (term, row) in enumerate(zip(terms, rows)):  # noqa: B905 (numba has no strict zip)
        first, last = int(starts[term]), starts[term + 1] - 1
        kernels.describe(typed, first, last, SOUNDS, sketch, hashes)
        features[at] = kernels.sketch_features(sketch, index.sketches[row])
        start, end, count = int(index.starts[row]), index.starts[row + 1] - 1, 0
        start, first, i, j = kernels.align(index.letters, start, end, typed, first, last, costs, table)
        while (i or j) and count < MOST_EDITS:
            edit = table[i, j] & 3
            if edit or index.letters[start + i - 1] != typed[first + j - 1]:
                cells[at, count] = kernels.edit_cells(edit, index.letters, start + i, typed, first + j)
                count += 1
            i, j = i - (edit != ADD) - (edit == SWAP), j - (edit != OMIT) - (edit == SWAP)
    return features, cells.reshape(len(rows), -1)


def sort_of(letter):
    special = {0: "none", SEPARATOR: "separator", DOUBLED: "doubled", STRETCHED: "stretched", SWAPPED: "swap"}
    return special.get(letter, "vowel" if letter in VOWELS else "consonant")


def rules_of(right, wrong, side, neighbor):
    """The parameters that add up to one cell of the costs, with their factors and L2 penalties.

    Rare edits rest on the broad ones. An edit has four cells, so what they share counts a quarter in each.
    """
    kind, beside = (sort_of(right), sort_of(wrong)), (side, sort_of(neighbor))
    yield "edit", 0.25, KIND_PENALTY
    yield kind, 0.25, KIND_PENALTY
    yield (kind, beside), 1, KIND_PENALTY
    if right == wrong or any({right, wrong} <= group for group in LIKE_SOUNDS):
        yield "like sound", 0.25, KIND_PENALTY
    if (right or neighbor, wrong) in NEXT_KEYS:
        yield ("next key", bool(right)), 0.25, KIND_PENALTY
    if neighbor and neighbor in (right, wrong):
        yield ("same as its neighbour", kind, side, neighbor == right), 1, KIND_PENALTY
    yield (right, wrong), 0.25, KIND_PENALTY
    yield (right, wrong, beside), 1, RULE_PENALTY
    yield (kind, side, neighbor), 1, RULE_PENALTY
    yield (right, wrong, side, neighbor), 1, RULE_PENALTY


def cost_design():
    """The matrix from parameters to cells, and each parameter's penalty."""
    columns, entries = {}, []
    for cell, place in enumerate(np.ndindex(32, 32, 4, 32)):
        for rule, factor, penalty in rules_of(*place):
            entries.append((factor, cell, columns.setdefault((rule, penalty), len(columns))))
    values, rows, places = zip(*entries, strict=True)
    return sparse.csr_array((values, (rows, places))), np.array([penalty for _, penalty in columns])


def prepared(words, counts, listed):
    """The speller, the packed strings, the place of the key meant or -2, and the weights."""
    speller = Speller(words, counts)
    keys = spelled_keys([words[row] for row in speller.rows[:-1]])
    (typed, meant, weight), places = zip(*listed, strict=True), {key: at for at, key in enumerate(keys)}
    wanted = np.array([places.get(word, -2) for word in meant])
    return speller, Packed(typed), wanted, np.array(weight, float)


def by_size(speller, columns):
    """The columns after two for the bias and the vocabulary's size, and then all of them times the size."""
    design = np.column_stack(np.broadcast_arrays(1, speller.size, *columns))
    return np.hstack([design, design * speller.size])


def choices(vocabulary):
    """Each example's options, "a word of its own" first: their features and edits, and the answer."""
    speller, terms, wanted, weight = prepared(*vocabulary)
    index, ranking = speller.index.arrays, speller.index.rank(terms, WIDTH, (9.0, -np.inf))
    rows, evidence = ranking.rows, speller.index.evidence(terms, ranking)[1]
    is_right = np.column_stack([wanted == -2, rows == wanted[:, None]])
    present = np.column_stack([np.ones(len(rows), bool), rows >= 0]) & is_right.any(axis=1)[:, None]
    owners, options = present.nonzero()
    own, rows = options == 0, rows[owners, options - 1].clip(0)
    sketches, cells = compare(index, weights.edit_costs(), terms.letters, terms.starts, owners, rows)
    named = {("exact", name): column * ~own for name, column in zip(SKETCH_FEATURES, sketches.T, strict=True)}
    for name, column in word_features(
        index.log_shares, np.diff(index.starts) - 1, speller.index.listed
    ).items():
        named["word", name] = column[rows] * ~own
    for at, column in enumerate(by_size(speller, [evidence[name] for name in OWN_WORD]).T):
        named[None, at] = column[owners] * own
    used = (cells >= 0) & ~own[:, None]
    edits = sparse.csr_array((-np.ones(used.sum()), (used.nonzero()[0], cells[used])), (len(rows), 1 << 17))
    return named, edits, own, is_right[present], weight[owners]


def softmax_regression(design, offsets, firsts, right, counts, penalties, start):
    starts = np.flatnonzero(firsts)
    sizes, transposed = np.diff(starts, append=len(firsts)), design.T.tocsr()
    # Rare parameters have far less curvature than common ones, which slows L-BFGS unless they are scaled.
    scales = 1 / np.sqrt(penalties + 0.02 * (transposed.multiply(transposed) @ counts))

    def loss(scaled):
        found = scaled * scales
        scores = design @ found + offsets
        tops = np.maximum.reduceat(scores, starts)
        odds = np.exp(scores - tops.repeat(sizes))
        totals = np.add.reduceat(odds, starts)
        value = counts[starts] @ (np.log(totals) + tops - scores[right]) + penalties @ found**2 / 2
        return value, (
            transposed @ ((odds / totals.repeat(sizes) - right) * counts) + penalties * found
        ) * scales

    options = {"maxiter": 100, "maxcor": 10}
    return optimize.minimize(loss, start / scales, jac=True, method="L-BFGS-B", options=options).x * scales


def fit_ranking(sets):
    fitted, (to_cells, penalties), found = weights.fitted(), cost_design(), None
    for _ in range(ROUNDS):
        named, edits, *rest = zip(*map(choices, sets), strict=True)
        names, (own, right, counts) = list(named[0]), map(np.concatenate, rest)
        dense = np.concatenate([np.column_stack(list(one.values())) for one in named]).astype(float)
        rules = sparse.vstack(edits) @ to_cells
        seen = np.flatnonzero(rules.count_nonzero(axis=0))
        found = np.zeros(len(names) + len(penalties)) if found is None else found
        used = np.append(np.arange(len(names)), len(names) + seen)
        design = sparse.hstack([dense, rules[:, seen]], format="csr")
        every = np.append(np.full(len(names), KIND_PENALTY), penalties)
        found[used] = softmax_regression(design, 0, own, right, counts, every[used], found[used])
        for model in "exact", "word":
            fitted[model] = {name: round(found[at], 3) for at, (of, name) in enumerate(names) if of == model}
        weights.edit_costs()[:] = np.rint(to_cells @ found[len(names) :] / COST_UNIT).clip(-127, 127)
        # The rough score ranks the same candidates by their sketches alone.
        groups = own.cumsum()
        kept = ~own & ~np.isin(groups, groups[own & right])
        priors = dense[kept][:, 4:] @ found[4 : len(names)]
        firsts, sketches = np.diff(groups[kept], prepend=0) > 0, sparse.csr_array(dense[kept, :4])
        rough = softmax_regression(
            sketches, priors, firsts, right[kept], counts[kept], np.ones(4), np.zeros(4)
        )
        fitted["rough"] = dict(zip(SKETCH_FEATURES, rough.round(3).tolist(), strict=True))
    np.savez_compressed(weights.COSTS, costs=weights.edit_costs())


def fit_misspelled(language, sets):
    """Right corrections against those of words of their own. A wrong one is what "rivals" accounts for."""
    columns, outcomes, counts = [], [], []
    for vocabulary in sets:
        speller, terms, wanted, weight = prepared(*vocabulary)
        best, features = speller.index.evidence(terms, speller.index.rank(terms, CANDIDATES, LIMITS))
        used = (best >= 0) & ((wanted == best) | (wanted == -2))
        weight *= np.where(wanted == -2, 1, MISSPELLED_ODDS / data.MISSPELLINGS_FOR_A_WORD)
        columns.append(by_size(speller, features.values())[used])
        outcomes.append((wanted == best)[used])
        counts.append(weight[used])
    models = language, f"{language} by size"
    data.fit_logistic(models, ["bias", "size", *features], *map(np.concatenate, (columns, outcomes, counts)))


if __name__ == "__main__":
    english = list(english_vocabularies())
    fit_ranking(english)
    fit_misspelled("English", english)
    fit_misspelled("other", other_vocabularies())
