"""No query holds up the event loop, however large it is.

A step that forgets to announce its work runs on the loop. This asks each query the largest inputs that its
declaration allows, and counts the loop thread's own processor time, which a busy machine does not change.
"""

import asyncio
import gc
import itertools
import time
from pathlib import Path

import httpx
import orjson
import pytest

from firth.queries.catalog import QUERIES
from firth.space import BUILTIN
from firth_server import create_app
from firth_server.runtime import executor

RELEASED = Path(__file__).parents[1] / "core" / "released"
MODELS = {
    "search": RELEASED / "release-0.2.0/collection.firth",
    "classify": RELEASED / "release-0.2.0/classifier.firth",
    "recommend": RELEASED / "release-0.2.0/items.firth",
    "contexts": RELEASED / "format-1/columns.firth",
    "relations": RELEASED / "format-1/words.firth",
}
LONGEST_TURN = 0.1  # seconds; the loop is meant to spend 3 ms on a query
# A short request is the danger: it is read on the loop, and can still ask for much work.
CHARACTERS = (2_000, 30_000, 1_000_000)


def largest(schema, words, characters):
    """The largest value that fits a JSON schema, in about so many characters."""
    form = schema.get("anyOf", [schema])[0]
    if form.get("type") == "array":
        count = min(form.get("maxItems", 10_000), characters // 10)
        return [largest(form["items"], words, characters // count) for _ in range(count)]
    if form.get("type") == "string":
        length = min(form.get("maxLength", characters), characters)
        return " ".join(itertools.islice(words, max(1, length // 10)))[:length]
    return form.get("maximum", 1)


def requests(name, builtin):
    """The required parameters at their largest, alone and with each of the others."""
    schema = QUERIES[name].parameters.model_json_schema()
    fields = schema["properties"]
    needed = schema.get("required") or list(fields)[:1]
    stored = [word for word in itertools.islice(builtin, 100, 40_000) if word.isalpha()]
    for characters, words in itertools.product(CHARACTERS, (stored, [w + w[::-1] for w in stored])):
        words = itertools.cycle(words)
        yield {key: largest(fields[key], words, characters // len(needed)) for key in needed}
    words = itertools.cycle(stored)
    for key, field in fields.items():
        form = field.get("anyOf", [field])[0]
        small = {
            key: largest(fields[key], words, 30 if fields[key].get("type") == "array" else 10)
            for key in needed
        }
        if choices := form.get("enum", [True] if form.get("type") == "boolean" else []):
            yield from (small | {key: choice} for choice in choices)
        else:
            yield from (small | {key: largest(field, words, characters)} for characters in CHARACTERS)


async def longest_turn(client, path, body):
    reply, longest = asyncio.ensure_future(client.post(path, content=body)), 0
    while not reply.done():
        before = time.thread_time()
        await asyncio.sleep(0.001)
        longest = max(longest, time.thread_time() - before)
    return longest, reply.result().status_code


@pytest.mark.parametrize("name", QUERIES)
def test_the_largest_inputs_leave_the_loop_free(name, builtin, monkeypatch, tmp_path):
    monkeypatch.setattr(executor, "DEADLINE", 0.02)  # What happens on the threads is not in question.
    bodies = [orjson.dumps({"queries": [given]}) for given in requests(name, builtin)]

    async def scenario():
        app = create_app(MODELS.get(name, BUILTIN), cache=tmp_path, in_place=True, access_log=False)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://firth") as client:
            return [await longest_turn(client, QUERIES[name].path, body) for body in bodies]

    gc.disable()  # A collection of other tests' objects is no fault of this query.
    try:
        turns = asyncio.run(scenario())
    finally:
        gc.enable()
    assert max(status for _, status in turns) < 500
    assert [
        (round(took, 2), body[:120])
        for (took, _), body in zip(turns, bodies, strict=True)
        if took > LONGEST_TURN
    ] == []
