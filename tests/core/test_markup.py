"""Markdown and HTML are read as the text that a browser shows, and cut where a reader would cut it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firth.io.markup import LONGEST_PASSAGE, Block, cell_text, html_blocks, markdown_blocks, passages
from firth_trainer.corpus.settings import SourceSettings
from firth_trainer.corpus.sources import SourceReader, find_files, read_documents

LONG = "This sentence is one of several that make a paragraph long enough to stand alone. " * 3
MARKDOWN = f"""---
title: "Billing"
tags: [money]
---
## Refunds

A wrapped
line with a [link](https://example.com/path) and **bold** text.

1. Open `Settings`.

2. Press it.
   - Twice.

## Invoices & tax

{LONG}

{LONG}Run this:

```python
# not a heading
if a < b:
    pass
```

| Plan | Price |
|---|---|
| Free | 0 |

### Empty
## Refunds
Again.
"""
PAGE = """<!doctype html><title>Help | Shop</title><style>p {color: red}</style>
<nav><ul><li><script>var menu</script>Home</ul></nav>
<main><h1>Re<b>turns</b><a class="headerlink">¶</a></h1><p title="hidden">Cr&egrave;me
 br&ucirc;l&eacute;e<br>torch<p hidden>Not shown<!-- nor this -->
<details><summary>Is it <em>free</em>?</summary>Yes.</details></main><footer>Imprint</footer>"""


def test_markdown_is_cut_at_headings_and_paragraphs():
    assert list(passages("a.md", markdown_blocks(MARKDOWN))) == [
        (
            "a.md#refunds",
            "Billing > Refunds\nA wrapped line with a link and bold text.\n\n"
            "Open Settings.\nPress it.\nTwice.",
        ),
        ("a.md#invoices--tax", f"Billing > Invoices & tax\n{LONG.strip()}"),
        (
            "a.md#invoices--tax:2",
            f"Billing > Invoices & tax\n{LONG}Run this:\n\n# not a heading\nif a < b:\n    pass",
        ),
        ("a.md#invoices--tax:3", "Billing > Invoices & tax\nPlan Price\nFree 0"),
        ("a.md#empty", "Billing > Invoices & tax > Empty"),
        ("a.md#refunds:2", "Billing > Refunds\nAgain."),
    ]


def test_a_page_is_its_main_text():
    assert list(passages("a.html", html_blocks(PAGE))) == [
        ("a.html#returns", "Returns\nCrème brûlée\ntorch"),
        ("a.html#is-it-free", "Returns > Is it free?\nYes."),
    ]


def test_a_rule_at_the_top_is_no_front_matter():
    assert markdown_blocks("---\nSome words.\n\n---\nMore.") == [Block("Some words."), Block("More.")]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('<p style="color: red">Blue scarf</p><P>Wool', "Blue scarf\n\nWool"),
        ("one<br/>two", "one\ntwo"),
        ("Bo&icirc;te &amp; th&#233;", "Boîte & thé"),
        *(
            (plain, plain)
            for plain in ("a < b and c > d", "Ann <a@b.org>", "List<String>", "?x=1&copy=2", "R&D;")
        ),
    ],
)
def test_only_html_is_taken_out_of_a_cell(cell, text):
    assert cell_text(cell) == text


@given(
    st.lists(
        st.builds(
            lambda unit, times, level: Block((unit * times).strip() or "x", level),
            st.text("ab. 沙。\n#:2", min_size=1, max_size=12),
            st.sampled_from([1, 1, 30, 900]),
            st.sampled_from([0, 0, 1, 2, 3]),
        ),
        max_size=8,
    )
)
def test_passages_have_their_own_ids_are_short_and_lose_nothing(blocks):
    found = list(passages("name", blocks))
    assert len({key for key, _ in found}) == len(found)
    assert all(0 < len(text) <= LONGEST_PASSAGE for _, text in found)
    remaining = iter("".join(text for _, text in found))
    assert all(letter in remaining for block in blocks for letter in "".join(block.text.split()))


@pytest.mark.parametrize(
    ("unit", "documents"),
    [
        (None, {"a.md#one": "One\nA wrapped line.", "b.html": "Café", "c.txt:1": "x", "c.txt:2": "y"}),
        ("passage", {"a.md#one": "One\nA wrapped line.", "b.html": "Café", "c.txt": "x\ny"}),
        ("file", {"a.md": "One\n\nA wrapped line.", "b.html": "Café", "c.txt": "x\ny"}),
        (
            "line",
            {"a.md:1": "# One", "a.md:2": "A wrapped", "a.md:3": "*line*.", "b.html:1": "<p>Caf&eacute;"}
            | {"c.txt:1": "x", "c.txt:2": "y"},
        ),
    ],
)
def test_a_folder_is_read_by_the_kind_of_each_file(unit, documents, tmp_path):
    for name, text in {
        "a.md": "# One\r\nA wrapped\r\n*line*.",
        "b.html": "<p>Caf&eacute;",
        "c.txt": "x\ny",
    }.items():
        (tmp_path / name).write_text(text, "utf-8-sig")
    assert dict(read_documents([tmp_path], SourceSettings(document=unit))) == documents


def test_a_tables_html_is_text_for_training_and_can_be_cut_into_passages(tmp_path):
    (path := tmp_path / "help.csv").write_text("id,title,text\n7,Cards,<h2>Lost</h2><p>Call <b>us</b>.</p>\n")
    assert "".join(SourceReader(find_files([path]), SourceSettings(), None).fragments()).split() == [
        "Lost",
        "Call",
        "us.",
    ]
    found = read_documents([path], SourceSettings(document="passage"), titles=True)
    assert list(found) == [("7#lost", "Cards > Lost\nCall us.")]


def test_a_passage_is_named_by_the_pages_own_anchor():
    page = html_blocks('<h2 id="sec-2fa">Two-factor codes</h2><p>Open the app.</p>')
    assert list(passages("a", page)) == [("a#sec-2fa", "Two-factor codes\nOpen the app.")]
    page = markdown_blocks("## Rückgabe {#returns}\n\nBinnen 14 Tagen.")
    assert list(passages("b", page)) == [("b#returns", "Rückgabe\nBinnen 14 Tagen.")]


def test_an_address_in_angle_brackets_is_text():
    assert cell_text("From: Ann <ann@example.com><br>Hello") == "From: Ann <ann@example.com>\nHello"


def test_a_sites_scripts_and_styles_are_no_documents(tmp_path):
    for name in ("app.js", "site.css"):
        (tmp_path / name).write_text("printers")
    assert len(find_files([tmp_path])) == 2
    (tmp_path / "help.html").write_text("<p>printers</p>")
    assert [file.name for file in find_files([tmp_path])] == ["help.html"]
