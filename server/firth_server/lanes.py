"""Where a request's work runs, and when there is too much of it.

Work is tried on the event loop, which costs least. What outgrows its allowance there starts again on a
thread for short work, and then on those for long work, so that nothing waits behind something far larger.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from anyio import to_thread

from firth.errors import LimitError
from firth.remote.problems import OverloadedError
from firth.runtime import budget
from firth.runtime.threads import one_faiss_thread

T = TypeVar("T")
MILLISECOND = 10_000_000  # in the units of `budget`
ON_THE_LOOP, SHORT, LONG = 2 * MILLISECOND, 5 * MILLISECOND, 100_000 * MILLISECOND
LONGEST_WAIT = 10.0  # seconds in the queue for a thread
LONGEST_TURN = 0.5  # seconds in the event loop's own queue
MOST_HELD = 1 << 29  # bytes of bodies and answers in transit
PARSED = 8  # bytes in memory for a byte of JSON
BUSY = "The server is overloaded. Try again in a moment."
_loop_at_work = threading.RLock()


def give_way() -> None:
    """Between the steps of long work, let the event loop finish the query that it has begun.

    numpy and FAISS give up the interpreter's lock dozens of times in a query. Beside a thread that runs
    Python, the query would each time have to wait to get it back.
    """
    with _loop_at_work:
        pass


class _Lane:
    def __init__(self, threads: int, allowance: int, queue: int) -> None:
        self._threads, self._allowance, self._room = asyncio.Semaphore(threads), allowance, threads + queue

    async def run(self, work: Callable[[], T]) -> T:
        if not self._room:
            raise OverloadedError(BUSY)
        self._room -= 1
        try:
            try:
                await asyncio.wait_for(self._threads.acquire(), LONGEST_WAIT)
            except TimeoutError:
                raise OverloadedError(BUSY) from None
            try:
                return await to_thread.run_sync(self._work, work, abandon_on_cancel=True)
            finally:
                self._threads.release()
        finally:
            self._room += 1

    def _work(self, work: Callable[[], T]) -> T:
        budget.allowance.set(self._allowance)
        with one_faiss_thread():
            return work()


class Lanes:
    def __init__(self, queue: int, largest_body: int = 0) -> None:
        self._short, self._long, self._queue = _Lane(1, SHORT, queue), _Lane(2, LONG, queue), queue
        self._turn_began, self._in_turn = 0.0, 0
        self.held = 0  # bytes that requests in progress keep in memory, as their owners count them
        self._most_held = max(MOST_HELD, 2 * PARSED * largest_body)

    def admit(self) -> None:
        """Requests that arrive together are answered in one turn of the loop. Cut a long turn short."""
        if not self._in_turn:
            self._turn_began = time.monotonic()
            asyncio.get_running_loop().call_soon(self._end_turn)
        self._in_turn += 1
        if self._in_turn > self._queue + 1 and time.monotonic() - self._turn_began > LONGEST_TURN:
            raise OverloadedError(BUSY)

    async def run(self, work: Callable[[], T]) -> T:
        """`work` may be started up to three times, so it must change nothing."""
        token = budget.allowance.set(ON_THE_LOOP)
        try:
            with _loop_at_work:
                return work()
        except budget.OverBudget:
            pass
        finally:
            budget.allowance.reset(token)
        self.check_room()
        for lane in (self._short, self._long):
            try:
                return await lane.run(work)
            except budget.OverBudget:
                continue
        raise LimitError("That is more than a minute's work for one request. Ask in parts.")

    def check_room(self) -> None:
        if self.held > self._most_held:
            raise OverloadedError(BUSY)

    def _end_turn(self) -> None:
        self._in_turn = 0
