import csv
import gzip
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth import InputError
from firth.io.reports import write_csv
from firth.io.tables import Column, MissingColumnError, open_table, read_columns, read_rows
from firth.io.texts import read_texts
from firth.io.word_lists import read_words

ID, LABEL, TEXT = (Column([name]) for name in ("id", "label", "text"))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table").write_bytes(text.encode())
        return tmp_path / "table"

    return save


@pytest.mark.parametrize(
    "text",
    [
        'label,text\n1,"red, green"\n2,blue\n',
        '\ufeffText , LABEL\r\n"red, green", 1\r\n\r\nblue, 2\r\n,\r\n',
        "My export;;\n;;\nlabel;text;\n1;red, green;\n2;blue;\n",
        "sep=|\nlabel|text\r1|red, green\r2|blue\r",
        '```csv\nlabel,text\n1,"red, green"\n2,blue\n```\n',
        "id\ttext\tlabel\na\tred, green\t1\nb\tblue\t2\n",
        '{"Label": 1, "text": "red, green"}\n\n{"text": "blue", "label": "2", "more": []}\n',
    ],
)
def test_columns_are_found_however_the_table_was_saved(saved, text):
    rows = read_columns(saved(text), LABEL, TEXT, Column(["note"], required=False))
    assert [row[1] for row in rows] == [["1", "red, green", ""], ["2", "blue", ""]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,body\n1,a\n", 'line 1: there is no column "text", only "label", "body"'),
        ('label,text\n1,"a\nb"\n2,red, green\n', "line 4: the row has 3 cells"),
        ('label,text\n1,a\n2,"open\n3,b\n', "line 3: a cell's quotes"),
        ("id,kind,body\n1,label,text\n", 'no column "label" or "text", only "id"'),
        ("label,text,text\n1,a,b\n", "several columns"),
        ('{"label": 1, "text": "a"}\n{"label": 1\n', "line 2: this is not JSON"),
        ('[\n {"label": 1, "text": "a"}\n]', "line 1: .* array of records"),
        ('[{"label": 1, "text": "a"}]', "line 1: .* array of records"),
        ("\n\n", "is empty"),
    ],
)
def test_ambiguous_tables_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        list(read_columns(saved(text), LABEL, TEXT))


def test_a_stray_quote_in_tab_separated_text_swallows_no_row(saved):
    cells = ['"Hi" she said', '"open', *["plain"] * 300, 'closed"']
    rows = read_rows(saved("".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells))), bool)
    assert list(rows) == [(n + 1, [str(n), cell]) for n, cell in enumerate(cells)]


def test_rows_by_position_report_what_they_take_for_a_heading(saved, caplog):
    rows = read_rows(saved("# a note here\nMy own pairs\ncat  dog\nhot cold\nodd\n"), lambda c: len(c) == 2)
    assert list(rows) == [(3, ["cat", "dog"]), (4, ["hot", "cold"]), (5, ["odd"])]
    assert "My own pairs" in caplog.text


@given(st.lists(st.text('ab,;"\n é', min_size=1).map("<{}>".format), min_size=1), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, texts, separator):
    out, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    csv.writer(out, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    path.write_bytes(out.getvalue().encode())
    assert [row[1][1] for row in read_columns(path, ID, TEXT)] == texts


RECORDS = [
    {"id": 7, "by": {"name": "Ann", "town": {"name": "Oslo"}}, "text": "red", "tags": ["a"]},
    {"id": 8, "by": None, "text": None, "tags": []},
    {"id": 9, "by": {"name": "Bo", "town": None}, "text": 'a "b",\nc', "tags": None},
]


@pytest.fixture(params=["jsonl", "parquet", "parquet.gz"])
def nested(request, tmp_path):
    if request.param == "jsonl":
        data = "".join(f"{json.dumps(record)}\n" for record in RECORDS).encode()
    else:
        pq.write_table(pa.Table.from_pylist(RECORDS), out := io.BytesIO(), row_group_size=2)
        data = gzip.compress(out.getvalue()) if request.param.endswith("gz") else out.getvalue()
    (tmp_path / "records").write_bytes(data)
    return tmp_path / "records"


def test_dotted_names_reach_into_records(nested):
    columns = ID, Column(["By.Name"]), Column(["by.town.name"]), Column(["title"], required=False), TEXT, ID
    assert list(read_columns(nested, *columns)) == [
        (1, ["7", "Ann", "Oslo", "", "red", "7"]),
        (2, ["8", "", "", "", "", "8"]),
        (3, ["9", "Bo", "", "", 'a "b",\nc', "9"]),
    ]


def test_records_name_their_fields_when_one_is_wrong(nested):
    with pytest.raises(MissingColumnError, match=r'no column "body", only "id", "by\.name".* with field='):
        list(read_columns(nested, Column(["body"], "field")))
    with pytest.raises(InputError, match='"tags" holds a list'):
        list(read_columns(nested, Column(["tags"])))


def test_a_damaged_parquet_file_is_called_so(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), path := tmp_path / "a.parquet")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged or cut short"):
        list(read_columns(path, TEXT))


@pytest.mark.parametrize(
    ("name", "text", "key", "rows"),
    [
        ("a.txt", "id,text\n\nb\n", None, [["", "id,text"], ["", ""], ["", "b"]]),
        ("a.txt", "ID\ttext\n1\ta\n", "ID", [["1", "a"]]),
        ("piped", "_id,text\n1,a\n2,\n,\n\n3,c\n,\n", "_id", [["1", "a"], ["2", ""], ["", ""], ["3", "c"]]),
        ("a.txt", "[1]\nA note\n", None, [["", "[1]"], ["", "A note"]]),
        ("piped", "Send a name, id, text\n", None, [["", "Send a name, id, text"]]),
        ("a.csv", 'text\nred, green\n""\nblue\n', None, [["", "red, green"], ["", ""], ["", "blue"]]),
    ],
)
def test_every_row_of_texts_is_given_in_order(tmp_path, name, text, key, rows):
    (tmp_path / name).write_text(text)
    with open_table(tmp_path / name) as table:
        found = read_texts(table)
        assert (found.names[0], [cells for _, cells in found.rows]) == (key, rows)


def test_a_word_list_keeps_unicode_spaces(saved):
    assert read_words(saved("\ufeffcat \r\n\r\nnew york\n\xa0\n")) == ["cat", "new york", "\xa0"]


def test_a_report_holds_no_formula(tmp_path):
    write_csv(tmp_path / "r.csv", [["=1+1", " @x", "plain", -0.5]])
    assert (tmp_path / "r.csv").read_text("utf-8-sig") == "'=1+1,' @x,plain,-0.5\n"


def test_a_stray_first_line_of_json_lines_is_named(tmp_path):
    (tmp_path / "t.jsonl").write_text('// exported today\n{"text": "a"}\n')
    with pytest.raises(InputError, match="line 1: this is not JSON"):
        list(read_columns(tmp_path / "t.jsonl", TEXT))


@pytest.mark.parametrize(
    "text", ["Hello,\n\tI cannot log in\nThanks", "line\n" * 300 + "end", "Dear all\n\nitem\tprice\n\nBye"]
)
@pytest.mark.parametrize("before", [[], ["subject"]])
def test_a_quoted_cell_between_tabs_keeps_its_lines(saved, text, before):
    out = io.StringIO()
    csv.writer(out, "excel-tab").writerows([["id", *before, "text"], [1, *before, text], [2, *before, "b"]])
    rows = read_columns(saved(out.getvalue()), ID, TEXT)
    assert [row[1] for row in rows] == [["1", text], ["2", "b"]]


def test_a_quoted_cell_whose_lines_could_be_rows_is_refused(saved):
    out = io.StringIO()
    csv.writer(out, "excel-tab").writerows([("id", "text"), (1, "Prices\n2\tlamp\n3\tsofa"), (4, "b")])
    with pytest.raises(InputError, match="lines 2 to 4: this may be one row"):
        list(read_columns(saved(out.getvalue()), ID, TEXT))


def test_json_numbers_stay_as_written(saved):
    numbers = ["123456789012345678901", "1.10", "7", "1e3"]
    rows = read_columns(saved("".join(f'{{"id": {number}}}\n' for number in numbers)), ID)
    assert [row[1][0] for row in rows] == numbers


def test_a_negative_number_is_no_formula(tmp_path):
    write_csv(tmp_path / "r.csv", [["-1", "-2.5", "-2+3", "-A1"]])
    assert (tmp_path / "r.csv").read_text("utf-8-sig") == "-1,-2.5,'-2+3,'-A1\n"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", 'Word\nsofa\n"a ""b"""\n', ["sofa", 'a "b"']),
        ("a.csv", "My list\nItem ID\nsofa\n", ["sofa"]),
        ("a.csv", "word,\nsofa,\ndog,\n", ["sofa", "dog"]),
        ("a.csv", "word,count\nname,1\nsofa,5\n", ["name", "sofa"]),
        ("a.txt", "word\nsofa\n", ["word", "sofa"]),
        ("a.txt", "Portland,OR\nPortland,ME\n", ["Portland,OR", "Portland,ME"]),
        ("a.txt", "Route 66\nArea 51\n", ["Route 66", "Area 51"]),
        ("a.csv", "name,8\nsofa,5\n", ["name", "sofa"]),
        ("a.csv", "sofa\nname\ndog\n", ["sofa", "name", "dog"]),
        ("a.jsonl", '{"word": "sofa"}\n{"word": 7}\n', ["sofa", "7"]),
        ("a.txt", '"sofa"\ndog\n', ['"sofa"', "dog"]),
        ("a.csv", "sku,name\n1,chair\n2,table\n", ["1", "2"]),
    ],
)
def test_a_word_list_from_a_spreadsheet(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    assert read_words(tmp_path / name) == words


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "sku,name\n1,chair\n"),
        ("a.txt", "Portland\tOR\nPortland\tME\n"),
        ("a.csv", "Portland,OR\nPortland,ME\n"),
        ("a.csv", "id,name\n7,chair\n"),
    ],
)
def test_a_list_that_can_be_read_in_two_ways_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match='the heading "word"'):
        read_words(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "words", "warning"),
    [
        (
            "word,count\ncat,7\ndog,5\nTotal,12\n,\n",
            ["cat", "dog"],
            "line 4: left out, as it holds the totals",
        ),
        ("cat,1\n" * 300 + "Grand Total,300\n", ["cat"] * 300, "line 301: left out"),
        ("word,count\ncat,7\ndog,5\ntotal,13\n", ["cat", "dog", "total"], ""),
        ("word,count\ncat,7\ntotal,7\ndog,5\n", ["cat", "total", "dog"], ""),
        (
            "# Source: shop\nStock report,\ncat,7\nhot dog,5\nbun,1\n",
            ["cat", "hot dog", "bun"],
            "Stock report",
        ),
        ("Stock report\n\ncat\nhot dog\n", ["cat", "hot dog"], "Stock report"),
        ("hot dog\ncat\nbun\n", ["hot dog", "cat", "bun"], ""),
        ("sku,stock\n101.0,4\n102.0,7\n", ["101", "102"], "ids such as 101.0"),
        ("sku\n1.0\n1.1\n", ["1.0", "1.1"], ""),
        ("word\nthe\n1.0\ncat\n", ["the", "1.0", "cat"], ""),
    ],
)
def test_what_a_spreadsheet_adds_to_a_list_is_left_out_with_a_warning(tmp_path, caplog, text, words, warning):
    (tmp_path / "a.csv").write_text(text)
    assert read_words(tmp_path / "a.csv") == words
    assert warning in caplog.text if warning else not caplog.text


def test_ids_that_a_spreadsheet_rounded_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("sku\n4.00638E+12\n4.00638E+12\n")
    with pytest.raises(InputError, match="were rounded"):
        read_words(tmp_path / "a.csv")


def test_a_workbook_is_refused_with_the_way_to_save_it(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as workbook:
        workbook.writestr("[Content_Types].xml", "")
        workbook.writestr("xl/workbook.xml", "")
    with pytest.raises(InputError, match="Save it as CSV"):
        read_words(tmp_path / "a.xlsx")
