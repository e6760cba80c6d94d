from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth import evaluation
from firth_cli.arguments import Json
from firth_cli.output import show, show_table

MEASURES = ("spearman", "accuracy", "accuracy_3cosmul")


def evaluate(
    model: Annotated[Path, Field(description="A .firth file.")],
    files: Annotated[
        list[Path], Field(description="Test sets, or BEIR folders. Each one's kind is told by its shape.")
    ],
    *,
    limit: Annotated[int | None, Field(ge=1, description="Use only the most frequent words.")] = None,
    case_sensitive: Annotated[bool, Field(description="Match words in their own letter case.")] = False,
    estimate: Annotated[
        bool, Field(description="In word pairs, estimate unknown words instead of leaving the pair out.")
    ] = False,
    session: Annotated[
        str | None, Field(description="For sessions in a table: the column of sessions.")
    ] = None,
    field: Annotated[
        list[str] | None, Field(description="The column of items, or of texts. Repeat it to join texts.")
    ] = None,
    label_field: Annotated[str | None, Field(description="For a classifier: the column of labels.")] = None,
    as_json: Json = False,
) -> None:
    """Score a model on search, sessions or labels beside their baselines, or on tests of words and texts.

    firth evaluate docs.firth FOLDER          judged queries in BEIR's layout
    firth evaluate items.firth later.csv      held-out sessions
    firth evaluate topics.firth test.csv      labelled texts
    firth evaluate words.firth simlex.txt     rated pairs, analogies or misspellings
    """
    scores = evaluation.evaluate(
        firth.open(model),
        *files,
        limit=limit,
        case_sensitive=case_sensitive,
        estimate=estimate,
        session=session,
        field=field,
        label_field=label_field,
    )
    if as_json:
        show({"scores": scores}, as_json)
        return
    of_words = [score for score in scores if isinstance(score, evaluation.Score)]
    tables = [_word_rows(of_words)] if of_words else []
    tables += [_comparison_rows(score) for score in scores if isinstance(score, evaluation.Comparison)]
    for place, table in enumerate(tables):
        if place:
            print()
        show_table(table)


def _word_rows(scores: list[evaluation.Score]) -> list[list[object]]:
    measures = [name for name in MEASURES if any(getattr(score, name) is not None for score in scores)]
    rows: list[list[object]] = [["test", "kind", "total", "coverage", *measures]]
    for score in map(asdict, scores):
        for part in (score, *score["sections"]):
            coverage = f"{part['covered'] / max(1, part['total']):.1%}"
            name = part.get("file") or f"  {part['section']}"
            rows.append([name, part.get("kind"), part["total"], coverage, *map(part.get, measures)])
    return rows


def _comparison_rows(test: evaluation.Comparison) -> list[list[object]]:
    measures = list(dict.fromkeys(name for scores in test.scores.values() for name in scores))
    share = test.covered / max(1, test.total)
    title = f"{test.file} ({test.kind}: {test.total:,} questions, {share:.1%} covered)"
    rows: list[list[object]] = [[method, *map(own.get, measures)] for method, own in test.scores.items()]
    return [[title, *measures], *rows]
