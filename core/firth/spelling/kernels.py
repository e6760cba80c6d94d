"""The speller's compiled loops: finding candidates, pricing their edits, and splitting compounds.

Candidates come from symmetric deletion, as in SymSpell: two strings that are one edit apart become equal when
each loses at most one letter. That is done to a word without its doubled letters, and to its sounds, which
together reach most words that are three or four edits away. A sketch of each candidate then chooses the few
whose edits are worth working out. Words are packed as `letters.Packed` has them.
"""

from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Array
from firth.runtime.compiling import inlined, kernel
from firth.spelling.letters import DOUBLED, OTHER, SEPARATOR, STRETCHED, SWAPPED
from firth.tokenization.normal_forms import LONGEST_WORD

CHECK_BITS, ROW_BITS = 13, 19  # An entry of the index is the low bits of a hash above a row.
CHECK_MASK, ROW_MASK = (1 << CHECK_BITS) - 1, (1 << ROW_BITS) - 1
COST_UNIT = 1 / 20  # Costs are whole numbers of this many nats.
ROOM = 2 * LONGEST_WORD + 2  # A character may be two code units.
SHORTEST_PART = 3
ORDER, SMOOTHING = 4, 10.0  # The letter model's n, and the occurrences for which the shorter n-gram counts.
LETTER_COUNTS = 32 + ORDER + 1 << 5 * ORDER - 5  # The size of its table.
UNEXPLAINED_LETTER = 4.0  # The cost, in nats, of a letter that belongs to neither part of a compound.
WHOLE, UNDOUBLED, HEARD = range(3)  # The forms of a word that are hashed.
REPLACE, OMIT, ADD, SWAP = range(4)


class Index(NamedTuple):
    letters: Array
    starts: Array
    log_shares: Array
    priors: Array  # The part of a word's score that does not depend on what was typed.
    sketches: Array  # For each word, bit sets of its letters, its pairs of letters and its pairs of sounds.
    buckets: Array  # Where each bucket's entries start. Their number is a power of two.
    entries: Array


class ErrorModel(NamedTuple):
    sounds: Array
    costs: Array  # By `edit_cells`.
    rough: Array  # The weights of `sketch_features` in the score that chooses candidates.
    exact: Array  # Their weights beside the costs of the edits.


class Ranking(NamedTuple):
    same: Array
    rows: Array
    scores: Array
    endings: Array  # How many letters of the term or the word follow the beginning that they share.


@inlined
def _hash(letters: Array, start: int, end: int, skipped: int, form: int) -> int:
    value, previous = form + 1, 0
    for at in range(start, end):
        # Skipping a letter can bring two like ones together, as in "remember".
        if at != skipped and (letters[at] != previous or form != UNDOUBLED):
            value, previous = (value ^ letters[at]) * 0x2545F4914F6CDD1D, letters[at]
    return value >> 30 & 0x3FFFFFFFF


@inlined
def describe(letters: Array, start: int, end: int, sounds: Array, sketch: Array, hashes: Array) -> int:
    """Fills a word's sketch, and the first of `hashes`, and returns how many. The rest is scratch space."""
    count, kept = 0, hashes[2 * ROOM :]
    sketch[0] = sketch[1] = sketch[2] = 0
    for form in range(UNDOUBLED, HEARD + 1):
        size = previous = 0
        for at in range(start, end):
            letter = letters[at]
            if form == HEARD and letter & 31 != OTHER:
                letter = sounds[letter & 31, letters[at + 1] & 31, letters[at + 2] & 31] or at == start
            if letter and letter != previous and letter & 31 != SEPARATOR:
                kept[size] = letter
                size += 1
            previous = letter
        previous = 0
        for at in range(size + 1):
            letter = kept[at] if at < size else 0
            sketch[form] |= 1 << ((previous * 0x9E37 + letter + 1) * 0x2545F4914F6CDD1D >> 58 & 63)
            if form == UNDOUBLED:
                bit = 1 << (letter >> 5 & 31)
                sketch[0] |= bit | (sketch[0] & bit) << 32
            if at == size or size > form:
                hashes[count] = _hash(kept, 0, size, at, form)
                count += 1
            previous = letter
    return count


@kernel
def describe_all(
    letters: Array, starts: Array, sounds: Array, sketches: Array, hashes: Array, out: Array
) -> int:
    """Fills the words' sketches, and `out` with their entries, and returns how many."""
    count = 0
    for row in range(len(starts) - 1):
        start, end = starts[row], starts[row + 1] - 1
        found = describe(letters, start, end, sounds, sketches[row], hashes)
        hashes[found] = _hash(letters, start, end, end, WHOLE)
        for at in range(found + 1):
            out[count] = hashes[at] << ROW_BITS | row
            count += 1
    return count


@inlined
def _bits(value: int) -> int:
    count = 0
    while value:  # LLVM makes one instruction of this loop.
        value &= value - 1
        count += 1
    return count


@inlined
def sketch_features(one: Array, other: Array) -> tuple[int, int, int, int]:
    sounds = _bits(one[2] ^ other[2])
    return _bits(one[0] ^ other[0]), _bits(one[1] ^ other[1]), sounds, int(sounds == 0)


@inlined
def edit_cells(edit: int, meant: Array, i: int, typed: Array, j: int) -> tuple[int, int, int, int]:
    """The four costs that add up to that of the edit which ends before `meant[i]` and `typed[j]`.

    Each depends on the letter meant, the letter typed, and one neighbour (Brill and Moore 2000).
    """
    first, start = i - (edit != ADD) - (edit == SWAP), j - (edit != OMIT) - (edit == SWAP)
    right, wrong = meant[first] & 31, typed[start] & 31
    if edit == OMIT:
        letter, wrong = meant[first], 0
        right = DOUBLED if letter == meant[first - 1] or letter == meant[i] else right
    elif edit == ADD:
        letter, right = typed[start], 0
        before, after = letter == typed[start - 1], letter == typed[j]
        if (before or after) and (letter == meant[i - 1] or letter == meant[i]):
            is_run = (before and (after or letter == typed[start - 2])) or (after and letter == typed[j + 1])
            wrong = STRETCHED if is_run else DOUBLED
    elif edit == SWAP:
        wrong, i = SWAPPED, i - 1
    cell = right << 12 | wrong << 7
    return (
        cell | meant[first - 1] & 31,
        cell | 32 | meant[i] & 31,
        cell | 64 | typed[start - 1] & 31,
        cell | 96 | typed[j] & 31,
    )


@inlined
def align(
    meant: Array, start: int, end: int, typed: Array, first: int, last: int, costs: Array, table: Array
) -> tuple[int, int, int, int]:
    """A weighted edit distance, leaving out the letters with which both words begin or end.

    Returns where the rest starts in each word, and its two lengths. At these, `table` has four times the
    least cost, plus the last edit on the way to it.
    """
    while start < end and meant[start] == typed[first]:
        start, first = start + 1, first + 1
    while start < end and first < last and meant[end - 1] == typed[last - 1]:
        end, last = end - 1, last - 1
    for row in range(end - start + 1):
        for column in range(last - first + 1):
            i, j, least = start + row, first + column, 1 << 24 if row or column else 0
            if row and column and meant[i - 1] == typed[j - 1]:
                least = table[row - 1, column - 1] & ~3
            for edit in range(4):
                up, left = (edit != ADD) + (edit == SWAP), (edit != OMIT) + (edit == SWAP)
                if row < up or column < left or table[row - up, column - left] >= least:
                    continue
                if edit != SWAP or (meant[i - 1] == typed[j - 2] and meant[i - 2] == typed[j - 1]):
                    a, b, c, d = edit_cells(edit, meant, i, typed, j)
                    cost = max(1, costs[a] + costs[b] + costs[c] + costs[d])
                    least = min(least, (table[row - up, column - left] & ~3) + 4 * cost + edit)
            table[row, column] = least
    return start, first, end - start, last - first


@inlined
def _find(index: Index, typed: Array, first: int, last: int) -> int:
    """The row of the word with exactly these letters, or -1."""
    wanted = _hash(typed, first, last, last, WHOLE)
    bucket = wanted >> CHECK_BITS & len(index.buckets) - 2
    for at in range(index.buckets[bucket], index.buckets[bucket + 1]):
        if index.entries[at] >> ROW_BITS == wanted & CHECK_MASK:
            row: int = index.entries[at] & ROW_MASK
            start = index.starts[row]
            if _hash(index.letters, start, index.starts[row + 1] - 1, -1, WHOLE) == wanted:
                return row
    return -1


@inlined
def _sketch_score(index: Index, row: int, sketch: Array, weights: Array) -> float:
    a, b, c, d = sketch_features(sketch, index.sketches[row])
    score: float = index.priors[row] + a * weights[0] + b * weights[1] + c * weights[2] + d * weights[3]
    return score


@kernel
def rank(
    index: Index,
    model: ErrorModel,
    typed: Array,
    starts: Array,
    limits: tuple[float, float],
    hashes: Array,
    table: Array,
    out: Ranking,
) -> None:
    """Fills each term's rows with candidates, and its scores, which start at -inf, with theirs.

    A score is the word's prior, plus its weighted sketch features, less the cost of the edits. A candidate is
    dropped if its rough score, which has no edits, is more than the first of `limits` behind the best, or is
    below the second.
    """
    sketch = hashes[-3:]
    for term in range(len(starts) - 1):
        first, last, rows, scores = starts[term], starts[term + 1] - 1, out.rows[term], out.scores[term]
        out.same[term], worst, (margin, least) = _find(index, typed, first, last), 0, limits
        for probe in range(describe(typed, first, last, model.sounds, sketch, hashes) if first < last else 0):
            bucket = hashes[probe] >> CHECK_BITS & len(index.buckets) - 2
            for at in range(index.buckets[bucket], index.buckets[bucket + 1]):
                if index.entries[at] >> ROW_BITS != hashes[probe] & CHECK_MASK:
                    continue
                row = index.entries[at] & ROW_MASK
                score = _sketch_score(index, row, sketch, model.rough)
                if score > scores[worst] and score > least:
                    place = worst
                    for other in range(len(rows)):
                        place = other if rows[other] == row else place
                    rows[place], scores[place], least = row, score, max(least, score - margin)
                    for other in range(len(rows)):
                        worst = other if scores[other] < scores[worst] else worst
        for place in range(len(rows)):
            row = rows[place]
            if row < 0 or scores[place] < least:
                rows[place], scores[place] = -1, -np.inf
                continue
            start, end = index.starts[row], index.starts[row + 1] - 1
            i, j, down, across = align(index.letters, start, end, typed, first, last, model.costs, table)
            out.endings[term, place] = max(end - i, last - j)
            cost = (table[down, across] >> 2) * COST_UNIT
            scores[place] = _sketch_score(index, row, sketch, model.exact) - cost


@kernel
def letter_model(letters: Array, counts: Array, learning: bool, out: Array) -> None:
    """Counts the words' n-grams of letters, or fills `out` with each word's log probability.

    A letter has the probability (count(its n-gram) + SMOOTHING × that for n - 1) / (count(its context) +
    SMOOTHING). Letters are folded onto 31 symbols, which keeps those of one alphabet apart.
    """
    history = word = 0
    probability = 1.0
    for at in range(1, len(letters) - 1):
        history = (history << 5 | ((letters[at] >> 5) % 31 + 1 if letters[at] else 0)) & (1 << 5 * ORDER) - 1
        share = 1 / 32
        for n in range(1, ORDER + 1):
            # A leading one keeps the contexts' lengths apart. The n-grams follow them, the longest last.
            last = history & (1 << 5 * n) - 1
            context, gram = (last | 1 << 5 * n) >> 5, last + (n + 1 << 5 * ORDER - 5)
            if learning:
                counts[gram] += 1
                counts[context] += 1
            share = (counts[gram] + SMOOTHING * share) / (counts[context] + SMOOTHING)
        probability *= share
        if not letters[at]:
            out[word] = np.log(max(probability, 1e-300))
            history, word, probability = 0, word + 1, 1.0


@kernel
def segment(index: Index, typed: Array, starts: Array, out: Array) -> None:
    """Fills `out` with the words that begin and end each term, or -1, and the count of letters between them.

    They are the likeliest under a unigram model in which a letter outside both costs UNEXPLAINED_LETTER.
    """
    for term in range(len(starts) - 1):
        first, last = starts[term], starts[term + 1] - 1
        head, head_end, head_gain, best = -1, first, 0.0, 0.0
        for cut in range(first + 1, last):
            row = _find(index, typed, first, cut) if cut - first >= SHORTEST_PART else -1
            if row >= 0:
                gain = index.log_shares[row] + UNEXPLAINED_LETTER * (cut - first)
                if gain > head_gain:
                    head, head_end, head_gain = row, cut, gain
            tail = _find(index, typed, cut, last) if last - cut >= SHORTEST_PART else -1
            gain = head_gain + (
                index.log_shares[tail] + UNEXPLAINED_LETTER * (last - cut) if tail >= 0 else 0
            )
            if gain > best:
                best, out[term, 0], out[term, 1] = gain, head, tail
                out[term, 2] = (cut if tail >= 0 else last) - head_end
