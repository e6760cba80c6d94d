import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context

import pytest

import firth
from firth.runtime import budget
from firth.runtime.once import once_property


def test_threads_that_ask_for_a_part_together_make_one():
    made, space = [], firth.open().space

    def part(_):
        time.sleep(0.05)
        made.append(object())
        return made[-1]

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: space.part(part), range(8)))
    assert len(made) == 1
    assert found == made * 8


def test_an_event_loop_does_not_wait_for_a_value_that_a_thread_is_making():
    started, finish = threading.Event(), threading.Event()

    class Owner:
        @once_property
        def value(self):
            started.set()
            finish.wait(10)
            return 7

    owner, on_the_loop = Owner(), Context()
    on_the_loop.run(budget.allowance.set, budget.MILLISECOND)
    with ThreadPoolExecutor(1) as pool:
        making = pool.submit(lambda: owner.value)
        started.wait(10)
        with pytest.raises(budget.OverBudget):
            on_the_loop.run(lambda: owner.value)
        finish.set()
    assert making.result() == on_the_loop.run(lambda: owner.value) == 7


def test_a_value_whose_making_was_stopped_is_made_at_the_next_use():
    space, on_the_loop = firth.open().space, Context()
    on_the_loop.run(budget.allowance.set, 0)

    def part(_):
        budget.block()
        return "made"

    with pytest.raises(budget.OverBudget):
        on_the_loop.run(space.part, part)
    assert space.part(part) == "made"
