import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import firth
from firth.runtime import budget
from firth_server import lanes
from firth_server.lanes import Lanes


def costing(units, then=threading.current_thread):
    return lambda: (budget.spend(units), then())[1]


def test_small_work_passes_long_work_and_the_queue_is_bounded():
    async def scenario():
        runner, release = Lanes(queue=1), threading.Event()
        blocked = [asyncio.create_task(runner.run(costing(lanes.LONG, release.wait))) for _ in range(2)]
        try:
            await asyncio.sleep(0)
            here = threading.current_thread()
            assert await runner.run(costing(lanes.ON_THE_LOOP)) is here
            await asyncio.sleep(0.2)
            assert await runner.run(costing(lanes.SHORT)) is not here
            extra = [asyncio.create_task(runner.run(costing(lanes.LONG))) for _ in range(2)]
            (refused,), waiting = await asyncio.wait(extra, return_when=asyncio.FIRST_COMPLETED)
            assert isinstance(refused.exception(), firth.OverloadedError)
        finally:
            release.set()
        await asyncio.gather(*blocked, *waiting)
        with pytest.raises(firth.LimitError):
            await runner.run(costing(lanes.LONG + 1))

    asyncio.run(scenario())


def test_a_flood_of_small_requests_is_cut_short(monkeypatch):
    monkeypatch.setattr(lanes, "LONGEST_TURN", 0.01)

    async def request(runner):
        runner.admit()
        time.sleep(0.004)

    async def scenario():
        runner = Lanes(queue=4)
        outcomes = await asyncio.gather(*(request(runner) for _ in range(20)), return_exceptions=True)
        assert [type(outcome) for outcome in outcomes] == [type(None)] * 5 + [firth.OverloadedError] * 15
        await request(runner)

    asyncio.run(scenario())


def test_overload_is_429_and_too_much_work_is_refused_early(serve, tmp_path, publish):
    publish(tmp_path / "large.firth", words=40_000, dim=64)
    server, scans = serve(tmp_path, "--max-queue", 0), [{"word": "w0", "exact": True}] * 2000
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda _: server.post("/neighbors", scans), range(8)))
    assert {response.status_code for response in responses} == {200, 429}
    assert {response.headers.get("retry-after") for response in responses} == {None, "1"}

    wide = {"sequences": ["w0"], "length": 10_000}
    refused = server.post("/vectors", [wide] * 200, {"accept": "application/x-npy"})
    assert (refused.status_code, refused.json()["type"]) == (422, "urn:firth:past-a-limit")
