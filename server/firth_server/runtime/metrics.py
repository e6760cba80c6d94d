"""Prometheus metrics. Each worker counts in its own memory, and any of them reports the sum.

prometheus_client's own way of sharing counts maps files, which ends a process whose disk is full.
"""

import threading
import time
import uuid
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import orjson
from prometheus_client import core, generate_latest

from firth_server.runtime.cache import Cache

BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0)
SHARE_INTERVAL = 0.1  # seconds between a worker's writes of its counts for the other workers
REQUESTS, WORDS, LOADS = "firth_request_seconds", "firth_words", "firth_model_loads"


class Metrics:
    def __init__(self, cache: Cache, shared: bool) -> None:
        self._cache, self.shared, self._sharing = cache, shared, threading.Lock()
        self._file, self._written = cache.folder / f"counts-{uuid.uuid4().hex}.json", b""
        # By name and labels: a counter's value, or a histogram's count in each bucket and then its sum.
        self._series: dict[Any, list[float]] = defaultdict(lambda: [0] * (len(BUCKETS) + 2))

    def count(self, *name_and_labels: str, amount: int = 1) -> None:
        self._series[name_and_labels][0] += amount

    def observe(self, route: str, method: str, status: int, seconds: float) -> None:
        values = self._series[REQUESTS, route, method, status]
        values[bisect_left(BUCKETS, seconds)] += 1
        values[-1] += seconds

    def share(self) -> None:
        # While the cache is full, the other workers report this one's older counts.
        with self._sharing, suppress(OSError):
            counts = orjson.dumps(list(self._series.copy().items()))
            if self.shared and (counts != self._written or not self._file.exists()):
                self._cache.hold()
                (draft := self._file.with_suffix(".draft")).write_bytes(counts)
                draft.replace(self._file)
                self._written = counts

    def report(self, models: Iterable[tuple[str, str | None, bool, float | None]]) -> bytes:
        """`models` has each one's name, version, whether its file was rejected, and when it was written."""
        times = core.HistogramMetricFamily(REQUESTS, "Time to answer.", labels=["route", "method", "status"])
        words = core.CounterMetricFamily(WORDS, "Words asked.", labels=["model", "route", "source"])
        loads = core.CounterMetricFamily(LOADS, "Model files that were tried.", labels=["model", "outcome"])
        info = core.GaugeMetricFamily("firth_model_info", "The version served.", labels=["model", "version"])
        rejected = core.GaugeMetricFamily("firth_model_rejected", "1 if its file is bad.", labels=["model"])
        age = core.GaugeMetricFamily("firth_model_age_seconds", "The served file's age.", labels=["model"])
        for (name, *labels), values in self._totals().items():
            if name == REQUESTS:
                buckets = zip([*map(str, BUCKETS), "+Inf"], accumulate(values[:-1]), strict=True)
                times.add_metric([*map(str, labels)], list(buckets), values[-1])
            else:
                (words if name == WORDS else loads).add_metric(labels, values[0])
        for name, version, bad, modified in models:
            rejected.add_metric([name], bad)
            if version:
                info.add_metric([name, version], 1)
            if modified is not None:
                age.add_metric([name], time.time() - modified)
        return generate_latest(SimpleNamespace(collect=lambda: [times, words, loads, info, rejected, age]))

    def _totals(self) -> dict[Any, list[float]]:
        totals = self._series.copy()
        if self.shared:
            # Wait for the others to share all that they had counted, so that no total ever goes down.
            time.sleep(3 * SHARE_INTERVAL)
            for file in set(self._cache.folder.glob("counts-*.json")) - {self._file}:
                with suppress(OSError):
                    for key, values in orjson.loads(file.read_bytes()):
                        totals[*key] = [sum(pair) for pair in zip(totals[*key], values, strict=True)]
        return totals
