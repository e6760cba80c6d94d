"""Keeps FAISS on the calling thread. OpenMP's idle threads spin against BLAS's, and hang a later fork."""

from collections.abc import Iterator
from contextlib import contextmanager

import faiss


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """The count belongs to the calling thread, whose own setting returns afterwards."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
