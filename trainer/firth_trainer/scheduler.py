"""Runs jobs on threads. Kernels release the GIL, so the caller's thread is free for progress and Ctrl-C."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that this process may use: its affinity and a container's CPU limit both count."""
    from joblib import cpu_count  # slow to import

    return int(cpu_count())


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, ahead: int = 2
) -> Iterator[Result]:
    """`map(work, jobs)` on threads, in order. At most `ahead` jobs a thread are taken before they are due.

    When the caller stops, by an error or Ctrl-C, only the jobs that have begun are finished.
    """
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) >= ahead * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
