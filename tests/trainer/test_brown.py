import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import xlogy

from firth.errors import InputError
from firth_trainer.brown.merging import merges
from firth_trainer.brown.paths import cluster

CLASSES = [["the", "a", "one"], ["cat", "dog", "fox", "hen"], ["sees", "eats", "hears"], ["fish", "corn"]]


def quality(bigrams, counts, clusters):
    """The mutual information of adjacent clusters, over those in the window, from scratch."""
    members = np.array([np.isin(range(len(counts)), cluster) for cluster in clusters], float)
    joint, shares = members @ bigrams @ members.T / counts.sum(), members @ counts / counts.sum()
    return xlogy(joint, joint / np.outer(shares, shares)).sum()


@pytest.mark.parametrize(
    ("seed", "size", "scale"), [(0, 2, 1), (1, 5, 1), (2, 9, 1), (3, 6, 9999), (4, 14, 1)]
)
def test_every_merge_is_the_best_by_brute_force(seed, size, scale):
    random, words = np.random.default_rng(seed), 14 if size == 14 else 40
    text = random.zipf(1.2, 1500) % words
    text[1::2] = np.where(random.random(750) < 0.5, text[::2] * 7 % words, text[1::2])
    counts, bigrams = scale * np.bincount(text), np.zeros((words, words), np.int64)
    np.add.at(bigrams, (text[:-1], text[1:]), scale)

    window = {word: [word] for word in range(size)}
    for word, (kept, gone) in enumerate(merges(csr_array(bigrams), counts, size).tolist(), size):
        if word < words:
            window[word] = [word]
        after = {
            frozenset((a, b)): quality(
                bigrams, counts, [window[a] + window[b], *(window[c] for c in window if c not in (a, b))]
            )
            for a, b in itertools.combinations(window, 2)
        }
        assert after[frozenset((kept, gone))] == pytest.approx(max(after.values()), abs=1e-12)
        window[kept] += window.pop(gone)
    assert [sorted(members) for members in window.values()] == [list(range(words))]


@pytest.fixture
def corpus(tmp_path):
    random = np.random.default_rng(0)
    lines = (" ".join(random.choice(kind) for kind in CLASSES) + "\n" for _ in range(300))
    (tmp_path / "corpus.txt").write_text("".join(lines))
    return tmp_path / "corpus.txt"


def test_the_shell_writes_paths_and_shows_prefixes(shell, corpus, tmp_path):
    shown = shell("cluster", corpus, "-o", tmp_path / "paths", "--clusters", 4, "--prefix", 1).stdout
    rows = [line.split("\t") for line in (tmp_path / "paths").read_text().splitlines()]
    assert {word: int(count) for _, word, count in rows} == Counter(corpus.read_text().split())
    clusters = {bits: {word for other, word, _ in rows if other == bits} for bits, _, _ in rows}
    assert sorted(map(sorted, clusters.values())) == sorted(map(sorted, CLASSES))
    assert not any(b.startswith(a) for a, b in itertools.permutations(clusters, 2))
    assert sum(2.0 ** -len(bits) for bits in clusters) == 1  # a full binary tree
    for prefix, line in zip("01", shown.splitlines()[-2:], strict=True):
        members = [word for bits, word, _ in rows if bits[0] == prefix]
        assert line.replace(",", "").split()[:2] == [prefix, str(len(members))]
        assert set(line.replace(",", "").split()[2:]) <= set(members)


def test_more_clusters_than_words(corpus, tmp_path):
    assert cluster(corpus, tmp_path / "paths").clusters == 12
    assert len({line.split()[0] for line in (tmp_path / "paths").read_text().splitlines()}) == 12


def test_a_dropped_word_does_not_make_its_neighbours_adjacent(tmp_path):
    with pytest.raises(InputError, match="No word follows another"):
        cluster([f"a rare{n} b" for n in range(5)], tmp_path / "paths", min_count=2)


def test_refusals(corpus, tmp_path):
    with pytest.raises(InputError, match="named twice"):
        cluster(corpus, corpus)
    with pytest.raises(InputError, match="tab or a line break"):
        cluster([["a\tb", "c"]], tmp_path / "paths")
    assert list(tmp_path.iterdir()) == [corpus]
