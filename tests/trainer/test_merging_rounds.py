"""The rule that merges Spark's rounds. It needs no Spark."""

import numpy as np

from firth_trainer.spark.merging import Change, _apply


def test_merged_workers_end_where_one_worker_would():
    """On a quadratic loss, with rows from rare to frequent and directions from flat to steep."""
    random, workers = np.random.default_rng(0), 8
    axes, _ = np.linalg.qr(random.standard_normal((4, 4)))
    curvature = axes * [1e-4, 1e-3, 5e-3, 2e-2] @ axes.T
    updates = workers * np.array([1, 10, 100, 5000])
    start = random.standard_normal((4, 4))

    def descend(steps):
        moves = [np.linalg.matrix_power(np.eye(4) - curvature, n) for n in steps]
        return np.einsum("rd,rde->re", start, moves)

    total = workers * (descend(updates // workers) - start)
    merged = start.astype(np.float32)
    _apply(merged, Change(total.astype(np.float32), np.full(4, workers, np.float32)), updates, curvature)
    np.testing.assert_allclose(merged, descend(updates), atol=0.01)
    for plain in (start + total, start + total / workers):
        assert np.abs(plain - descend(updates)).max() > 0.2
