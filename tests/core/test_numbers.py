import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth.formats.numbers import format_rows, listed, parse_rows


@given(st.text("0123456789+-.eE", max_size=8) | st.from_regex(r"-?[0-9]{0,30}\.[0-9]{1,60}", fullmatch=True))
def test_a_cell_is_read_as_python_reads_it(cell):
    values, problems = parse_rows([f"1 {cell} 2".encode()], b" ", 3)
    try:
        with np.errstate(over="ignore"):
            expected = np.float32(float(cell))
    except ValueError:
        assert list(problems) == [0]
    else:
        assert (values.tolist(), problems) == ([[1, expected, 2]], {})


@pytest.mark.parametrize("style", ["shortest", "%.9g", "%.18e"])
def test_every_kind_of_float32_reads_back_exactly(style):
    values = np.random.default_rng(0).integers(1 << 32, size=20_000, dtype=np.uint32).view(np.float32)
    values = np.append(values[np.isfinite(values)], np.float32(-0.0))[:, None]
    rows = format_rows(values, b",") if style == "shortest" else [(style % v).encode() for v in values[:, 0]]
    assert parse_rows(rows, b",", 1)[0].tobytes() == values.tobytes()


def test_each_bad_row_is_explained():
    values, problems = parse_rows([b"1,2", b"", b"1,2,3", b"1,x", b",1", b"NaN,-inf", b"3,4"], b",", 2)
    assert problems == {
        1: "has 0 values where 2 are expected",
        2: "has 3 values where 2 are expected",
        3: 'has "x" in place of a number',
        4: "has an empty value",
    }
    np.testing.assert_array_equal(values[[0, 5, 6]], [[1, 2], [np.nan, -np.inf], [3, 4]])


def test_listed_values_read_back_as_the_same_float32():
    values = np.random.default_rng(0).integers(1 << 32, size=200_000, dtype=np.uint32).view(np.float32)
    tens = np.float32(10.0 ** -np.arange(45))
    values = np.concatenate([values[np.abs(values) <= 1], tens, np.nextafter(tens, 0), np.float32([0, -0.0])])
    rows = np.stack([values, -values])
    assert np.float32([json.loads(b"[%b]" % row) for row in listed(rows)]).tobytes() == rows.tobytes()
