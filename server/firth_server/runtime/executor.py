"""Where a request's work runs, and what happens when there is too much of it.

Work is first tried on the event loop, which costs least. If it announces more than a few milliseconds
through `budget`, it starts again on a bounded pool of threads, where it can be stopped.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from firth.errors import LimitError
from firth.remote.problems import OverloadedError
from firth.runtime import budget
from firth.runtime.threads import one_faiss_thread

T = TypeVar("T")
ON_THE_LOOP = 3 * budget.MILLISECOND
THREADS = 4
DEADLINE = 60.0  # seconds of work on a thread
LONGEST_WAIT = 10.0  # seconds in the queue for a thread
LONGEST_LAG = 0.5  # seconds that the event loop may be behind
MOST_HELD = 1 << 29  # bytes of bodies and answers in transit
PARSED = 8  # bytes in memory for a byte of JSON
BUSY = "The server is overloaded. Try again in a moment."


class Executor:
    def __init__(self, max_queue: int, max_body: int) -> None:
        self._pool, self._max_queue = ThreadPoolExecutor(THREADS, "query"), max_queue
        self._jobs: set[Future[Any]] = set()  # running or waiting
        self._loop_at_work = threading.Lock()
        self._misses: dict[Hashable, int] = {}  # by kind: requests in a row that were wasted on the loop
        self._overloaded_at, self._refusals, self._turn_began, self._in_turn = -LONGEST_WAIT, 0, 0.0, 0
        self.held = 0  # bytes that requests in progress keep in memory, as their owners count them
        self._most_held = max(MOST_HELD, 2 * PARSED * max_body)

    def admit(self, kind: Hashable) -> None:
        """Shed load before any is spent on a request. `kind` is equal for requests of about equal cost."""
        # Requests that arrive together are answered in one turn of the loop, so its length is their lag.
        if not self._in_turn:
            self._turn_began, self._first = time.monotonic(), asyncio.current_task()
            asyncio.get_running_loop().call_soon(setattr, self, "_in_turn", 0)
        # One task that asks again and again, as a test client in this process does, makes no queue.
        self._in_turn += not self._in_turn or asyncio.current_task() is not self._first
        if self._in_turn > self._max_queue + 1 and time.monotonic() - self._turn_began > LONGEST_LAG:
            raise OverloadedError(BUSY)
        if self._misses and self._known_slow(kind) and self._full():
            self._overloaded_at = time.monotonic()
            raise OverloadedError(BUSY)

    async def run(self, work: Callable[[], T], kind: Hashable, receive: Receive) -> T:
        """`work` may be started twice, so it must change nothing. `receive` tells if the caller leaves."""
        began = time.monotonic()
        if not (skipped := self._misses and self._known_slow(kind)):
            token = budget.allowance.set(ON_THE_LOOP)
            try:
                with self._loop_at_work:
                    result = work()
                self._misses.pop(kind, None)
                return result
            except budget.OverBudget:
                pass
            finally:
                budget.allowance.reset(token)
        if skipped or self._full() or time.monotonic() - began > 0.0005:
            self._misses = self._misses if len(self._misses) < 1000 else {}
            self._misses[kind] = self._misses.get(kind, 0) + 1
        self.check_memory()
        if self._full():
            self._overloaded_at = began
            raise OverloadedError(BUSY)
        wanted = [work]  # Emptying this stops the work, and frees the request even while it is in the queue.
        self._jobs.add(future := self._pool.submit(self._run_on_thread, wanted))
        future.add_done_callback(self._jobs.discard)
        done, left = asyncio.wrap_future(future), asyncio.ensure_future(_disconnect(receive))
        # In overload a long queue would feed the threads only work whose callers are about to give up.
        wait = LONGEST_WAIT if time.monotonic() > self._overloaded_at + LONGEST_WAIT else LONGEST_WAIT / 10
        timer = asyncio.get_running_loop().call_later(wait, future.cancel)  # This spares work that has begun.
        try:
            await asyncio.wait(list[asyncio.Future[Any]]([done, left]), return_when=asyncio.FIRST_COMPLETED)
            if future.cancelled():
                raise OverloadedError(BUSY)
            if not done.done():
                if not future.running():
                    self._overloaded_at = time.monotonic()
                raise ClientDisconnect
            return done.result()
        finally:
            wanted.clear()
            for waiting in (timer, left, done):
                waiting.cancel()

    def check_memory(self) -> None:
        if self.held > self._most_held:
            raise OverloadedError(BUSY)

    async def pace_refusal(self) -> None:
        """Callers that retry at once would keep the worker busy refusing, so a flood of 429s is delayed."""
        self._refusals += 1
        try:
            await asyncio.sleep(min(0.003 * self._refusals, 1))
        finally:
            self._refusals -= 1

    def _known_slow(self, kind: Hashable) -> bool:
        """After three misses, only one request of that kind in 32 is tried on the loop."""
        return (misses := self._misses.get(kind, 0)) >= 3 and misses % 32 > 0

    def _full(self) -> bool:
        return len(self._jobs) >= THREADS + self._max_queue

    def _run_on_thread(self, wanted: list[Callable[[], T]]) -> T:
        def checkpoint() -> None:
            if not wanted or time.monotonic() > deadline:
                raise budget.OverBudget  # Unlike an InputError, this is not taken for one query's error.
            # Let the event loop finish the query that it has begun. numpy and FAISS release the GIL dozens
            # of times in a query, and beside a busy thread it would wait each time to get it back.
            if self._loop_at_work.locked() and self._loop_at_work.acquire(timeout=0.005):
                self._loop_at_work.release()

        deadline = time.monotonic() + DEADLINE
        budget.checkpoint.set(checkpoint)
        try:
            with one_faiss_thread():
                return wanted[0]()
        except budget.OverBudget:
            raise LimitError("That is more than a minute's work for one request. Ask in parts.") from None


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
