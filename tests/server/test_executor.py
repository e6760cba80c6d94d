"""Where work runs, when it is refused, and when it is stopped."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.requests import ClientDisconnect

import firth
from firth.runtime import budget
from firth_server.runtime import executor
from firth_server.runtime.executor import ON_THE_LOOP, THREADS, Executor

HUGE = 10**18


def costing(units, then=threading.current_thread):
    return lambda: (budget.spend(units), then())[1]


async def caller_stays():
    await asyncio.Event().wait()


def test_small_work_passes_a_full_pool_and_the_queue_is_bounded(monkeypatch):
    monkeypatch.setattr(executor, "LONGEST_WAIT", 0.3)

    async def scenario():
        runner, release, here = (
            Executor(max_queue=1, max_body=0),
            threading.Event(),
            threading.current_thread(),
        )

        async def ask(kind, work):
            runner.admit(kind)
            return await runner.run(work, kind, caller_stays)

        assert await ask("guessed wrongly", costing(HUGE)) is not here
        jobs = [asyncio.create_task(ask("large", costing(HUGE, release.wait))) for _ in range(THREADS + 1)]
        try:
            await asyncio.sleep(0)
            tried = []
            for _ in range(50):
                with pytest.raises(firth.OverloadedError):
                    await ask("large", lambda: (tried.append(1), budget.spend(HUGE)))
            assert len(tried) < 6  # Most are refused before any work is spent on them.
            assert await ask("small", costing(ON_THE_LOOP)) is here
            with pytest.raises(firth.OverloadedError):
                await jobs.pop()
        finally:
            release.set()
        assert await asyncio.gather(*jobs) == [True] * THREADS

    asyncio.run(scenario())


def test_a_kind_of_work_that_keeps_outgrowing_the_loop_goes_straight_to_the_pool():
    async def scenario():
        runner, on_the_loop = Executor(64, 0), []

        def late():
            if budget.allowance.get() is not None:
                on_the_loop.append(time.sleep(0.001))
            budget.spend(HUGE)

        for _ in range(40):
            await runner.run(late, "kind", caller_stays)
        assert 1 <= len(on_the_loop) <= 8
        # When that kind of work is quick again, it comes back to the loop, and stays there.
        threads = [await runner.run(costing(1), "kind", caller_stays) for _ in range(100)]
        assert set(threads[50:]) == {threading.current_thread()}

    asyncio.run(scenario())


@pytest.mark.parametrize("error", [firth.LimitError, ClientDisconnect])
def test_work_stops_at_the_deadline_or_when_its_caller_leaves(monkeypatch, error):
    monkeypatch.setattr(executor, "DEADLINE", 0.1 if error is firth.LimitError else 600)
    stopped = threading.Event()

    def endless():
        budget.spend(HUGE)
        try:
            while True:
                time.sleep(0.01)
                budget.spend(1)
        finally:
            stopped.set()

    async def caller_leaves():
        await asyncio.sleep(0.1 if error is ClientDisconnect else 600)
        return {"type": "http.disconnect"}

    with pytest.raises(error):
        asyncio.run(Executor(0, 0).run(endless, "", caller_leaves))
    assert stopped.wait(10)


def test_a_flood_of_small_requests_is_shed_and_its_refusals_are_paced(monkeypatch):
    monkeypatch.setattr(executor, "LONGEST_LAG", 0.01)

    async def request(runner):
        runner.admit("")
        time.sleep(0.004)

    async def scenario():
        runner = Executor(max_queue=4, max_body=0)
        outcomes = await asyncio.gather(*(request(runner) for _ in range(20)), return_exceptions=True)
        served = outcomes.count(None)
        assert 4 <= served <= 10  # A queue's worth is always served, and the flood behind it is not.
        assert {type(outcome) for outcome in outcomes[served:]} == {firth.OverloadedError}
        for _ in range(20):
            await request(runner)
        refusals = [asyncio.create_task(runner.pace_refusal()) for _ in range(1000)]
        done, _ = await asyncio.wait(refusals, return_when=asyncio.FIRST_COMPLETED)
        assert refusals[0] in done
        assert refusals[-1] not in done

    asyncio.run(scenario())


@pytest.fixture(scope="module")
def unindexed(serve_for_module, tmp_path_factory, publish):
    publish(path := tmp_path_factory.mktemp("models") / "large.firth", words=40_000, dim=64)
    return serve_for_module(path, "--max-queue", 0)


def test_the_first_query_of_a_batch_may_pay_for_loading(unindexed):
    queries = [{"word": "W1"}, *({"word": f"w{row}"} for row in range(9999))]
    assert unindexed.post("/vector", queries, {"accept": "application/x-npy"}).status_code == 200


def test_overload_is_429_and_abandoned_work_frees_its_thread(unindexed, eventually):
    def ask(count, timeout):
        queries = [{"a": "w1", "b": "w2", "c": "w3", "method": "3cosmul"}] * count
        try:
            return unindexed.http.post("/analogy", json={"queries": queries}, timeout=timeout)
        except httpx.TimeoutException:
            return None

    with ThreadPoolExecutor(THREADS + 1) as pool:
        (refused,) = filter(None, pool.map(lambda _: ask(10_000, 2), range(THREADS + 1)))
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    eventually(lambda: ask(20, 60).status_code == 200, 5)
    eventually(lambda: unindexed.metric("firth_request_seconds_count", status="499") == THREADS, 5)


def test_too_large_an_answer_is_refused(unindexed):
    wide = {"sequences": ["w0"], "length": 10_000}
    refused = unindexed.post("/vectors", [wide] * 200, {"accept": "application/x-npy"})
    assert (refused.status_code, refused.json()["type"]) == (422, "urn:firth:past-a-limit")
