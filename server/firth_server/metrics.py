"""Prometheus metrics. Each worker counts in its own mapped file, and any of them reports the sum.

prometheus_client chooses that mode as it is imported: see `process.py`. No label holds a caller's text.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

_REQUESTS = Histogram(
    "firth_request_seconds", "Time to answer.", ["route", "method", "status"], buckets=BUCKETS, registry=None
)
_WORDS = Counter(
    "firth_words", "Words asked, by how they were found.", ["model", "route", "source"], registry=None
)
LOADS = Counter("firth_model_loads", "Model files that were tried.", ["model", "outcome"], registry=None)

requests = cache(_REQUESTS.labels)
words = cache(_WORDS.labels)


class _Models(Collector):
    """Gauges in mapped files could never be dropped, and every past version would stay a series."""

    def __init__(self, models: Iterable[tuple[str, str | None, bool]]) -> None:
        self._models = models

    def collect(self) -> Iterator[GaugeMetricFamily]:
        info = GaugeMetricFamily(
            "firth_model_info", "The version that is served.", labels=["model", "version"]
        )
        rejected = GaugeMetricFamily(
            "firth_model_rejected", "1 while a model's file is bad.", labels=["model"]
        )
        for name, version, bad in self._models:
            rejected.add_metric([name], bad)
            if version:
                info.add_metric([name, version], 1)
        yield from (info, rejected)


def report(folder: Path, models: Iterable[tuple[str, str | None, bool]]) -> bytes:
    """`models` has each one's name, its version, and whether its file was rejected."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry, str(folder))  # type: ignore[no-untyped-call]
    registry.register(_Models(models))
    return generate_latest(registry)
