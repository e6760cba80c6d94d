from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth_cli.arguments import Json
from firth_cli.output import show, show_table

MEASURES = ("spearman", "accuracy", "accuracy_3cosmul")


def evaluate(
    model: Annotated[Path, Field(description="A .firth file.")],
    files: Annotated[list[Path], Field(description="Test sets. Each one's kind is told by its shape.")],
    *,
    limit: Annotated[int | None, Field(ge=1, description="Use only the most frequent words.")] = None,
    case_sensitive: Annotated[bool, Field(description="Match words in their own letter case.")] = False,
    estimate: Annotated[
        bool, Field(description="In word pairs, estimate unknown words instead of leaving the pair out.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Score a model on analogies, rated pairs of words or texts, and lists of misspellings."""
    from firth import evaluation

    scores = evaluation.evaluate(
        firth.open(model), *files, limit=limit, case_sensitive=case_sensitive, estimate=estimate
    )
    if as_json:
        show({"scores": scores}, as_json)
        return
    measures = [name for name in MEASURES if any(getattr(score, name) is not None for score in scores)]
    rows: list[list[object]] = [["test", "kind", "total", "coverage", *measures]]
    for score in map(asdict, scores):
        for part in (score, *score["sections"]):
            coverage = f"{part['covered'] / max(1, part['total']):.1%}"
            name = part.get("file") or f"  {part['section']}"
            rows.append([name, part.get("kind"), part["total"], coverage, *map(part.get, measures)])
    show_table(rows)
