"""Any query as a command."""

import logging
from pathlib import Path
from typing import Any

from pydantic import create_model

import firth
from firth.model import model_name
from firth.queries.catalog import QUERIES
from firth_cli.arguments import Command, Json, ModelPath
from firth_cli.output import show, show_inputs

log = logging.getLogger(__name__)
USUAL = {"metric": "cosine", "missing_count": 0, "fallback": False}  # A table leaves these values out.


def command(name: str) -> Command:
    query = QUERIES[name]

    def ask(model: Path | None, as_json: bool, **valid: Any) -> None:
        opened = firth.open(model)
        answer = query.run(opened.space, valid)
        if as_json:
            show({"model": model_name(model), "version": opened.version, **vars(answer)}, as_json=True)
            return
        show_inputs(answer.inputs)
        if vars(answer).get("results") == []:
            log.info("No results.")
        show({k: v for k, v in vars(answer).items() if k != "inputs" and (k not in USUAL or v != USUAL[k])})

    parameters = create_model(name, __base__=query.parameters, model=(ModelPath, None), as_json=(Json, False))
    first, *others = query.signature
    positional = [first.name] * (first.name != "k") + [
        p.name for p in others if p.default is p.empty and p.kind is not p.KEYWORD_ONLY
    ]
    return Command(ask, query.description, parameters, positional, {})
