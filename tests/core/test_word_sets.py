import contextvars
import fcntl
import sys

import pytest

import firth
from firth.io import watching
from firth.lexicon.word_sets import choose_set, missing_from
from firth.runtime import budget


@pytest.fixture
def space(make_model):
    space = make_model([f"w{row}" for row in range(20)], index="none").space
    space.sets.mkdir()
    return space


def as_a_server(space):
    def rows():
        budget.allowance.set(10**12)
        return choose_set(space, None, "shop").rows.tolist()

    return contextvars.copy_context().run(rows)


def test_a_named_sets_unknown_members_are_counted_and_a_lists_are_all_named(space):
    members = ["w3", *(f"SKU-{number}" for number in range(2500)), "SKU-0", "w4"]
    (space.sets / "shop.txt").write_text("\n".join(members))
    named, listed = choose_set(space, None, "shop"), choose_set(space, members, None)
    assert (named.rows.tolist(), *missing_from(named)) == ([3, 4], members[1:11], 2500)
    assert missing_from(listed) == (members[1:-2], 2500)


@pytest.mark.skipif(sys.platform != "linux", reason="needs leases")
def test_a_set_that_is_open_for_writing_is_not_read_however_slow_its_writer(space, monkeypatch):
    monkeypatch.setattr(watching, "SETTLE", 0.01)
    (path := space.sets / "shop.txt").write_text("w1\nw2\n")
    assert as_a_server(space) == [1, 2]
    with path.open("w", buffering=1) as file:
        for word in ("w3", "w4"):
            with pytest.raises(firth.ModelFileError, match="still being written"):
                choose_set(space, None, "shop")
            assert as_a_server(space) == [1, 2]
            print(word, file=file)
    assert as_a_server(space) == [3, 4]


def test_another_users_set_is_read_once_it_has_stopped_changing(space, monkeypatch):
    def refuse(*_):
        raise PermissionError

    (path := space.sets / "shop.txt").write_text("w1\nw2\n")
    assert choose_set(space, None, "shop").rows.tolist() == [1, 2]
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    for text in ("", "w3\n"):
        path.write_text(text)
        assert as_a_server(space) == [1, 2]
    assert choose_set(space, None, "shop").rows.tolist() == [3]
