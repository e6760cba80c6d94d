"""XQuAD's paragraphs joined into articles, beside the same paragraphs indexed apart."""

import csv
import html
import json
import tempfile
import textwrap
from pathlib import Path

import firth
from harness import DATA, FIRTH, record, run

PARAGRAPHS = 5  # XQuAD has so many from each of its articles, in order.


def write_articles(folder, texts):
    """Markdown with wrapped lines and HTML by turns. Neither has a heading that could help."""
    folder.mkdir()
    for number, start in enumerate(range(0, len(texts), PARAGRAPHS)):
        paragraphs = [html.escape(text) for text in texts[start : start + PARAGRAPHS]]
        if number % 2:
            page = "".join(f"<p class='body'>{text}</p>" for text in paragraphs)
            (folder / f"{number}.html").write_text(f"<nav>Home</nav><main>{page}</main>")
        else:
            wrapped = (
                textwrap.fill(p, 100, break_long_words=False, break_on_hyphens=False) for p in paragraphs
            )
            (folder / f"{number}.md").write_text("\n\n".join(wrapped))


def letters(text):
    return "".join(filter(str.isalpha, text))


def measure(collection, work):
    texts, queries = (
        {row["_id"]: row["text"] for row in map(json.loads, (collection / name).open())}
        for name in ("corpus.jsonl", "queries.jsonl")
    )
    judged = list(csv.reader((collection / "qrels/test.tsv").open(), delimiter="\t"))[1:]
    write_articles(work / "articles", list(texts.values()))
    row = {"Collection": collection.name}
    for name, source in {"Paragraphs apart": collection, "Joined into articles": work / "articles"}.items():
        run(*FIRTH, "index", source, "-o", work / "index.firth")
        model, right = firth.open(work / "index.firth"), 0
        for query, document, _ in judged:
            for hit in model.search(queries[query], k=1):
                found, wanted = letters(hit.text), letters(texts[document])
                right += found[-100:] in wanted or wanted in found
        row[name] = f"{right / len(judged):.3f}"
    return row | {"Passages": len(model)}


if __name__ == "__main__":
    rows = []
    for collection in sorted((DATA / "tasks/search").glob("xquad-*")):
        with tempfile.TemporaryDirectory() as work:
            rows.append(measure(collection, Path(work)))
    record(
        "articles",
        "Articles",
        "How often the first hit's text is the right paragraph, or a part of it. XQuAD's 240 paragraphs "
        "(Artetxe et al. 2020) are indexed apart, and as 48 articles in Markdown and HTML.",
        rows,
    )
