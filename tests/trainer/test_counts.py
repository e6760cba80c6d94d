"""Each kind of count against plain loops, and each weighting against its formula on a dense matrix."""

import itertools
from collections import Counter
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array, vstack

from firth_trainer.corpus.loading import read_corpus
from firth_trainer.corpus.settings import CorpusSettings
from firth_trainer.counting.contexts import count
from firth_trainer.counting.settings import Recipe
from firth_trainer.counting.summing import count_locally
from firth_trainer.counting.train import needs_of
from firth_trainer.counting.weighting import weigh

random = np.random.default_rng(0)
# Documents of sentences of words. The last document is longer than a part under the small memory cap.
DOCUMENTS = [
    [[f"w{n % 150}" for n in random.zipf(1.3, random.integers(1, 9))] for _ in range(sentences)]
    for sentences in [*random.integers(1, 4, 40), 150]
]
TEXTS = [" ".join(" ".join(sentence) + "." for sentence in document) for document in DOCUMENTS]
LINES = [list(itertools.chain(*document)) for document in DOCUMENTS]
CAPS = pytest.mark.parametrize("megabytes", [1000, 0.01], ids=["whole", "spilled"])


def counted(source, megabytes=1000, min_count=1, **choices):
    recipe, settings = Recipe(**choices), CorpusSettings(min_count=min_count)
    corpus = read_corpus(source, settings, needs_of(settings, recipe))
    rows, columns, bands = count(corpus, recipe, partial(count_locally, corpus.ids, megabytes, 2))
    entries = vstack(list(bands)).todok()
    return {(rows.words[row], columns[column]): value for (row, column), value in entries.items()}


def pairs_within(lines, weight):
    expected = Counter()
    for line in lines:
        for (i, a), (j, b) in itertools.permutations(enumerate(line), 2):
            expected[a, b] += weight(abs(i - j))
    return +expected


@CAPS
@pytest.mark.parametrize(
    ("distance", "weight"),
    [("flat", lambda d: 1), ("linear", lambda d: (4 - d) / 3), ("harmonic", lambda d: 1 / d)],
)
def test_window(megabytes, distance, weight):
    expected = pairs_within(LINES, lambda d: weight(d) if d <= 3 else 0)
    assert counted(TEXTS, megabytes, window=3, distance=distance) == pytest.approx(expected)


def test_a_window_closes_over_rare_words_and_columns_are_the_most_frequent():
    frequency = Counter(itertools.chain(*LINES))
    kept = [[word for word in line if frequency[word] >= 4] for line in LINES]
    first = sorted(frequency, key=lambda word: (-frequency[word], word))[:7]
    expected = {pair: n for pair, n in pairs_within(kept, lambda d: d <= 2).items() if pair[1] in first}
    assert counted(TEXTS, min_count=4, window=2, distance="flat", columns=7) == expected


def test_a_row_with_thousands_of_columns():
    line = [word for n in range(9000) for word in ("hub", f"w{n}")]
    expected = Counter(itertools.pairwise(line)) + Counter(itertools.pairwise(line[::-1]))
    assert counted([line], window=1) == expected


@CAPS
@pytest.mark.parametrize(
    ("context", "units"), [("sentence", list(itertools.chain(*DOCUMENTS))), ("document", LINES)]
)
def test_words_of_one_sentence_or_document(megabytes, context, units):
    assert counted(TEXTS, megabytes, context=context) == pairs_within(units, lambda d: 1)


@CAPS
def test_words_by_document(megabytes):
    expected = Counter((word, str(number)) for number, line in enumerate(LINES, 1) for word in line)
    assert counted(TEXTS, megabytes, context="document-id") == expected


@pytest.mark.parametrize("megabytes", [1000, 0.2], ids=["whole", "spilled"])
def test_pairs_by_pattern(megabytes):
    expected = Counter()
    for sentence in itertools.chain(*DOCUMENTS):
        for (i, a), (j, b) in itertools.combinations(enumerate(sentence), 2):
            if a != b and 2 <= j - i <= 4:
                for between in itertools.product(*[(word, "*") for word in sentence[i + 1 : j]]):
                    expected[f"{a}:{b}", f"X {' '.join(between)} Y"] += 1
                    expected[f"{b}:{a}", f"Y {' '.join(between)} X"] += 1
    assert counted(TEXTS, megabytes, context="pattern") == expected
    few = counted(TEXTS, megabytes, context="pattern", columns=2)
    assert few == {key: n for key, n in expected.items() if key[1] in ("X * Y", "Y * X")}


def test_dependency_arcs(tmp_path):
    rows = [(1, "Cats", 2, "nsubj"), (2, "chase", 0, "root"), (3, "mice", 2, "obj")]
    tree = "".join(f"{n}\t{word}\t_\tX\t_\t_\t{head}\t{label}\t_\t_\n" for n, word, head, label in rows)
    (tmp_path / "trees.conllu").write_text(f"{tree}\n" * 30)
    counts = counted(tmp_path / "trees.conllu", 0.001, context="dependency")
    seen = sorted((word, context.partition("/")[0], n) for (word, context), n in counts.items())
    assert seen == [
        ("cats", "chase", 30),
        ("chase", "cats", 30),
        ("chase", "mice", 30),
        ("mice", "chase", 30),
    ]


X = random.poisson(0.8, (12, 9)) * random.integers(1, 9, (12, 9)).astype(float)
P = X / X.sum(axis=1, keepdims=True)
BY_WORD = X * np.log(10 / (X > 0).sum(axis=1, keepdims=True))


def ppmi(smoothing, shift):
    context = X.sum(axis=0) ** smoothing / (X.sum(axis=0) ** smoothing).sum()
    with np.errstate(divide="ignore"):
        return np.maximum(0, np.log(X / X.sum() / np.outer(X.sum(axis=1) / X.sum(), context)) - np.log(shift))


def coals():
    """Pearson's r over the events that were counted."""
    words, contexts = (np.repeat(axis.ravel(), X.ravel().astype(int)) for axis in np.indices(X.shape))
    r = np.corrcoef(words == np.arange(12)[:, None], contexts == np.arange(9)[:, None])[:12, 12:]
    return np.sqrt(np.maximum(r, 0))


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"weighting": "none"}, X),
        ({"weighting": "length"}, X / np.linalg.norm(X, axis=1, keepdims=True)),
        ({"weighting": "probabilities"}, P),
        ({"weighting": "hellinger"}, np.sqrt(P)),
        ({"weighting": "tfidf"}, X * np.log(13 / (X > 0).sum(axis=0))),
        ({"weighting": "tfidf", "context": "document-id"}, BY_WORD / np.linalg.norm(BY_WORD, axis=0)),
        ({"weighting": "ppmi"}, ppmi(0.75, 1)),
        ({"weighting": "ppmi", "smoothing": 1, "shift": 2}, ppmi(1, 2)),
        ({"weighting": "correlation"}, coals()),
    ],
)
def test_weighting(choices, expected):
    weighted = weigh([csr_array(X[:5]), csr_array(X[5:])], Recipe(**choices))[0]
    np.testing.assert_allclose(weighted.toarray(), expected, atol=1e-6, rtol=1e-6)
