"""How many threads work may use, and running jobs on them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import faiss
from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that this process may use: its affinity and a container's CPU quota both count."""
    from joblib import cpu_count  # slow to import

    return int(cpu_count())


def allowed_threads() -> int:
    """The calling thread's OpenMP limit, which `OMP_NUM_THREADS`, threadpoolctl and `thread_limit` set."""
    return int(faiss.omp_get_max_threads())


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Hold BLAS, FAISS and `allowed_threads` to `threads`, or by default to the usable cores."""
    with threadpool_limits(threads or min(allowed_threads(), usable_cores())):
        yield


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Keep FAISS on the calling thread. OpenMP's idle threads spin against BLAS's, and hang a later fork."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """For sharing matrix products out through `in_parallel`. Gives the number of threads to use there."""
    threads = min(allowed_threads(), usable_cores())
    with threadpool_limits(1):
        yield threads


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, ahead: int = 2
) -> Iterator[Result]:
    """`map(work, jobs)` on threads, in order. At most `ahead` jobs a thread are taken before they are due.

    When the caller stops, by an error or Ctrl-C, only the jobs that have begun are finished.
    """
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, initializer=faiss.omp_set_num_threads, initargs=(1,))
    try:
        for job in jobs:
            pending.append(pool.submit(work, job))
            if len(pending) >= ahead * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
