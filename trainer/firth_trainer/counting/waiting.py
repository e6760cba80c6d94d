"""Shows signs of life, and answers Ctrl-C, during a library's call that has no callback."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from firth.progress import INTERVAL, Progress

T = TypeVar("T")


def wait_for(label: str, work: Callable[[], T]) -> T:
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # an executor's thread would hold up the exit
    with Progress(label) as progress:
        while not wait([outcome], INTERVAL).done:
            progress.advance(0)
        return outcome.result()
