"""Answers as JSON or as `.npy`, in pieces small enough that none holds the interpreter for long."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, get_type_hints

import numpy as np

from firth.errors import InputError
from firth.numerics.arrays import Array, Floats, blocks
from firth.queries.answers import Answer, to_json
from firth.queries.declaration import Query
from firth_server.lanes import give_way
from firth_server.library import Served

NPY = b"application/x-npy"
AT_ONCE = 1 << 12  # numbers


def array_field(query: Query[..., Any]) -> str:
    """The name of the array in the query's answer. Empty unless it has exactly one."""
    names = [name for name, kind in get_type_hints(query.answer).items() if kind == Floats]
    return names[0] if len(names) == 1 else ""


def wants_npy(accept: bytes) -> bool:
    if NPY not in (accept := accept.lower()):
        return False
    weights = {}
    for choice in accept.replace(b" ", b"").split(b","):
        weight = choice.partition(b";q=")[2]
        weights[choice.partition(b";")[0]] = float(weight) if weight.replace(b".", b"", 1).isdigit() else 1.0
    return 0 < weights.get(NPY, 0) >= weights.get(b"application/json", 0)


def as_json(served: Served, answer: Answer[Any], array: str) -> list[bytes]:
    fields = {"model": served.name, "version": served.model.version, **vars(answer)}
    if not array or fields[array].size <= AT_ONCE:
        return [to_json(fields)]
    numbers = fields.pop(array)
    return [to_json(fields)[:-1], b',"%s":' % array.encode(), *_nested(numbers), b"}"]


def _nested(numbers: Array) -> Iterator[bytes]:
    for rows in blocks(len(numbers), numbers[0].size, AT_ONCE):
        give_way()
        yield b"," if rows.start else b"["
        if numbers[0].size > AT_ONCE:
            yield from _nested(numbers[rows.start])
        else:
            yield to_json(numbers[rows])[1:-1]
    yield b"]"


def as_npy(arrays: Sequence[Array], stacked: bool) -> list[bytes]:
    shapes = {array.shape for array in arrays} or {()}
    if len(shapes) > 1:
        raise InputError("The answers differ in shape, so they make no one array. Ask for JSON.")
    shape, header = shapes.pop(), io.BytesIO()
    description = {
        "descr": "<f4",
        "fortran_order": False,
        "shape": (len(arrays), *shape) if stacked else shape,
    }
    np.lib.format.write_array_header_1_0(header, description)
    groups = blocks(len(arrays), int(np.prod(shape)), 1 << 16)
    return [header.getvalue(), *(np.array(arrays[group], "<f4").tobytes() for group in groups)]
