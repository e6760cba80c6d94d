import pytest

from firth import InputError, UnknownWordError
from firth.items.sessions import read_sessions

SESSIONS = [["SKU-00aB", "42", "a b"], ["x/y#z", "42"]]


@pytest.mark.parametrize(
    ("name", "text", "session", "field"),
    [
        ("a.txt", "\ufeffSKU-00aB\t42\ta b\r\nx/y#z\t42\r\n", None, None),
        ("a.jsonl", '["SKU-00aB", 42, "a b"]\n\n["x/y#z", "42"]', None, None),
        ("a.jsonl", '{"seen": ["SKU-00aB", 42, "a b"]}\n{"seen": ["x/y#z", 42]}', None, "seen"),
        ("a.csv", "Session ID;Item\n1;SKU-00aB\n2;x/y#z\n1;42\n2;42\n1;a b\n", None, None),
        ("a.csv", 'sku,visit\nSKU-00aB,u\n42,u\nx/y#z,v\n"a b",u\n42,v\n', "visit", "sku"),
    ],
)
def test_ids_stay_verbatim(tmp_path, name, text, session, field):
    (tmp_path / name).write_bytes(text.encode())
    assert list(read_sessions([tmp_path / name], session, field)) == SESSIONS


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("whole milk,rye bread,eggs\nwhole milk\neggs,jam\n", ["whole milk", "rye bread", "eggs"]),
        ("whole milk, eggs\njam, tea\n", ["whole milk", "eggs"]),
        ("whole milk;eggs\njam;tea\n", ["whole milk", "eggs"]),
        ("whole milk,eggs\ntea\nwhole milk\nbrown bread\neggs,tea\n", ["whole milk", "eggs"]),
        ("a,b\nc,d\n", ["a", "b"]),
        ("a, b,\nc, d,\n", ["a", "b"]),
        ("4,2 7,1\n7,1 0,3\n", ["4,2", "7,1"]),
        ("Paris,_Texas Dallas\nRome Italy\nOslo Norway\n", ["Paris,_Texas", "Dallas"]),
        ("Paris,_Texas" + " Dallas" * 11, ["Paris,_Texas", *["Dallas"] * 11]),
    ],
)
def test_the_separator_of_a_line_of_ids_is_found(tmp_path, text, first):
    (tmp_path / "a.txt").write_text(text)
    assert next(read_sessions([tmp_path / "a.txt"], None, None)) == first


def test_a_log_with_other_columns_lists_them(tmp_path):
    (tmp_path / "log.txt").write_text("user,product\nu1,a\nu1,b\n")
    with pytest.raises(InputError, match='only "user", "product"'):
        list(read_sessions([tmp_path / "log.txt"], "user", "prodct"))


def test_a_rare_item_is_kept_and_placed(learn, topical, purity, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join([*topical, *topical, "a1 a2 a-Once a3"]))
    model = learn(tmp_path / "a.txt", items=True, dim=24, epochs=10)
    assert purity(model) > 0.99
    assert {hit.word[0] for hit in model.neighbors("a-Once")} == {"a"}
    with pytest.raises(UnknownWordError):
        model.vector("a-once")


def test_an_item_that_is_always_alone_has_no_direction(learn):
    model = learn([*SESSIONS, ["alone"]], items=True)
    assert not model.vector("alone").any()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "who,what\n1,a\n", "session= and field="),
        ("a.jsonl", '["a", ["b"]]', "line 1: an id is neither"),
        ("a.jsonl", '{"ids": ["a"]}', "field="),
        ("a.txt", "a/b/c\nd/e\n", "spaces or tabs"),
    ],
)
def test_refusals(learn, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        learn(tmp_path / name, items=True)
