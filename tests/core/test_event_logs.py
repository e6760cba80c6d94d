"""Logs with an event on each row, as shops and research sets export them."""

import json
import random
from datetime import UTC, datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firth import InputError
from firth.items.sessions import read_sessions

START = datetime(2024, 1, 28, 9, tzinfo=UTC)
SESSIONS = [[f"i{user}-{step}" for step in range(4)] for user in range(6)]
EVENTS = [
    (f"u{user}", item, START + timedelta(days=user, hours=5 * step))
    for user, items in enumerate(SESSIONS)
    for step, item in enumerate(items)
]
SHUFFLED = random.Random(0).sample(EVENTS, len(EVENTS))


@pytest.fixture
def read(tmp_path):
    def sessions_of(text, name="log.csv", session=None, field=None):
        (tmp_path / name).write_text(text)
        return list(read_sessions([tmp_path / name], session, field))

    return sessions_of


@pytest.mark.parametrize(
    "written",
    [
        lambda time: time.timestamp(),
        lambda time: int(time.timestamp()) * 1000 ** (time.hour % 4),
        lambda time: time.astimezone(timezone(timedelta(hours=time.hour - 12))).isoformat(),
        lambda time: f"{time:%Y-%m-%d %H:%M:%S} UTC",
        lambda time: f"{time:%Y/%m/%d %H:%M}",
        lambda time: f"{time:%d.%m.%Y %H:%M}",
        lambda time: f"{time.month}/{time.day}/{time.year} {time.hour}:00",
        lambda time: f"{time:%m/%d/%Y %I:%M %p}",
    ],
)
def test_events_are_sorted_by_their_times(read, written):
    rows = "".join(f"{user},{item},{written(time)}\n" for user, item, time in SHUFFLED)
    assert read("user,item,timestamp\n" + rows) == SESSIONS


@pytest.mark.parametrize(
    ("name", "heading", "row"),
    [
        ("a.inter", "user_id:token\titem_id:token\trating:float\ttimestamp:float", "{0}\t{1}\t4\t{3}"),
        ("ratings.csv", "userId,movieId,rating,timestamp", "{0},{1},3.5,{3}"),
        ("ratings.dat", "user::item::rating::time", "{0}::{1}::5::{3}"),
        ("a.txt", "TS PRODUCT_ID USER_ID SESSION_ID", "{3} {1} same {0}"),
        ("a.csv", "Date;Time;Customer No;SKU", "{2:%Y-%m-%d};{2:%H:%M};{0};{1}"),
        ("a.csv", "user,item,shop_id,Zeit", "{0},{1},1500000000,{2}"),
        ("a.jsonl", "", '{{"user": {{"id": "{0}"}}, "item": "{1}", "viewedAt": {3}, "watch_time": 7}}'),
        ("a.jsonl", "", '{{"user_id": "{0}", "product_id": "{1}", "event_time": {3}}}'),
    ],
)
def test_the_usual_headings_need_no_option(read, name, heading, row):
    rows = [row.format(*event, int(event[2].timestamp())) for event in SHUFFLED]
    assert read("\n".join([heading, *rows]), name) == SESSIONS


def test_parquet_holds_events_or_whole_sessions(tmp_path):
    columns = dict(zip(("user", "item", "time"), zip(*SHUFFLED, strict=True), strict=True))
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    assert list(read_sessions([path], None, None)) == SESSIONS
    pq.write_table(pa.table({"user": [1, 1, 1], "item": [4006381333931.0, None, 3.0]}), path)
    assert list(read_sessions([path], None, None)) == [["4006381333931", "3"]]
    pq.write_table(pa.table({"seen": [[1, 2], [3, None, 1]]}), path)
    assert list(read_sessions([path], None, "seen")) == [["1", "2"], ["3", "1"]]


def test_the_files_of_a_log_are_sorted_together(tmp_path):
    for part in range(2):
        rows = "".join(f"{user},{item},{time}\n" for user, item, time in SHUFFLED[part::2])
        (tmp_path / f"{part}.csv").write_text("user,item,time\n" + rows)
    assert list(read_sessions(sorted(tmp_path.iterdir()), None, None)) == SESSIONS


@pytest.mark.parametrize("step", [1, -1])
def test_events_at_one_time_keep_their_order_whichever_end_comes_first(read, step):
    rows = [f"{user},{item},2024-01-0{1 + int(user[1]) // 2}\n" for user, item, _ in EVENTS]
    assert read("user,item,date\n" + "".join(rows[::step])) == SESSIONS


def test_ids_that_pandas_saved_as_decimals_are_those_of_the_other_days(tmp_path):
    (tmp_path / "a.csv").write_text("user,item\n1,102\n")
    (tmp_path / "b.csv").write_text("user,item\n1.0,103.0\n,102.0\n1.0,NaN\n1.0,102.0\n")
    assert list(read_sessions(sorted(tmp_path.iterdir()), None, None)) == [["102", "103", "102"]]


def test_what_stands_for_missing_is_left_out_and_counted(read, caplog):
    gaps = ["NULL,a", "\\N,b", ",c", "anonymous,d", "1,NaN", "1,", "2,(not set)"]
    assert read("\n".join(["user,item", "1,x", *gaps, "1,0"])) == [["x", "0"]]
    assert "no session or no item: 7" in caplog.text
    assert read('["a", null, "b"]', "a.jsonl") == read("a nan b", "a.txt") == [["a", "b"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,item,date\n1,a,01/01/2024\n1,b,02/03/2024\n", 'line 3: the day and month of "02/03/2024"'),
        ("user,item,date\n1,a,13/01/2024\n1,b,01/14/2024\n", "could be swapped"),
        ("user,item,time\n1,a,1700000000\n1,b,yesterday\n", 'line 3: "yesterday" is not a time'),
        ("user,item,seen\n1,a,16 Mar 2023 14:00\n", 'line 2: "16 Mar 2023 14:00" is not a time'),
        ("order_id,user_id,item\n1,1,a\n", '"order_id" or "user_id" may be the session.*session='),
        ("user,item,seen,paid\n1,a,2024-01-01,2024-01-02\n", '"seen" or "paid" may be the time'),
        ("who,item,when\n1,a,2\n", 'no column "session", only "who", "item", "when".*session='),
        ('{"who": 1, "item": "a"}\n', 'no column "session", only "who", "item"'),
    ],
)
def test_a_log_that_can_be_read_in_two_ways_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "row",
    [
        "{u}\t{i}\t{r}\t{t}",
        "{u}::{i}::{r}::{t}",
        "{u},{i},2024-03-0{r}",
        "{u} {i} {r}.5",
        "u{u} i{i}",
        "{u};{i};view",
    ],
)
def test_a_log_without_a_heading_is_not_read_as_sessions(read, row):
    draw = random.Random(0).randrange
    rows = [row.format(u=draw(90), i=draw(900), r=draw(1, 6), t=9 * 10**8 + draw(10**7)) for _ in range(300)]
    with pytest.raises(InputError, match="an event on each line"):
        read("\n".join(rows), "u.data")


@pytest.mark.parametrize(("first", "length"), [(0, 2), (0, 5), (1_500_000_000_000, 3)])
def test_sessions_of_one_length_are_no_log(read, first, length):
    sample = random.Random(0).sample
    sessions = [[str(first + n) for n in sample(range(50), length)] for _ in range(300)]
    assert read("\n".join(map(" ".join, sessions)), "a.txt") == sessions
    assert read("\n".join(map(json.dumps, sessions)), "a.txt") == sessions


def test_sessions_of_pages_are_not_taken_for_a_heading(read):
    sessions = [["cart", "product", "pay"], ["home", "product", "cart"]]
    assert read("\n".join(map(" ".join, sessions)), "a.txt") == sessions
