"""Any query as a command."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, create_model

import firth
from firth.errors import InputError
from firth.model import model_name
from firth.queries.catalog import QUERIES
from firth.queries.declaration import Query
from firth.runtime.settings import parameters_model
from firth_cli import bulk
from firth_cli.arguments import Command, Json, ModelPath
from firth_cli.output import show, show_inputs

log = logging.getLogger(__name__)
USUAL = {"metric": "cosine", "missing_count": 0, "fallback": False}  # A table leaves these values out.
SHARED: dict[str, Any] = {
    "model": (ModelPath, None),
    "as_json": (Json, False),
    "input": (bulk.InputFile, None),
    "field": (
        Annotated[str | list[str], Field(description="The column of --input. Repeat it to join several.")],
        [],
    ),
    "id_field": (
        Annotated[str | None, Field(description="Its column of ids. Default: id, or the line number.")],
        None,
    ),
    "all": (Annotated[bool, Field(description="Ask for each of the model's own words.")], False),
    "output": (bulk.AnswerFile, None),
}


@dataclass
class QueryCommand(Command):
    """With `--input` or `--all`, the first parameter is not typed, so another parser reads the line."""

    query: Query[..., Any]

    def run(self, name: str, arguments: list[str]) -> int | None:
        flags = {text.partition("=")[0] for text in arguments[: [*arguments, "--"].index("--")]}
        return Command.run(
            command(self.query.name, many=True) if flags & {"--input", "--all"} else self, name, arguments
        )


def command(name: str, many: bool = False) -> QueryCommand:
    query = QUERIES[name]
    first, *others = query.signature

    def ask(**valid: Any) -> None:
        model, as_json, file, field, id_field, every, output = map(valid.pop, SHARED)
        opened = firth.open(model)
        if not many:
            bulk.refuse_a_file_name(name.replace("_", "-"), valid[first.name], opened, output)
        if ((field or id_field) and not file) or (file and every):
            raise InputError(
                "--field and --id-field go with --input, and --all stands in for it. Leave one out."
            )
        if not many:
            show_answer(opened, model, query, valid, as_json)
            return
        job = bulk.job_for(
            opened, query, {p.name: valid[p.name] for p in others if valid[p.name] != p.default}
        )
        with (
            bulk.rows_of(file, field, id_field, output, opened.space.items)
            if file
            else nullcontext(bulk.words_of(opened)) as rows
        ):
            bulk.run(job, rows, output, file, opened.space.file.path)

    own = parameters_model(name, query.function, others) if many else query.parameters
    positional = [first.name] * (first.name != "k" and not many) + [
        p.name for p in others if p.default is p.empty and p.kind is not p.KEYWORD_ONLY
    ]
    parameters = create_model(name, __base__=own, **SHARED)
    return QueryCommand(ask, query.description, parameters, positional, {}, query)


def show_answer(
    opened: firth.Model, path: Path | None, query: Query[..., Any], valid: dict[str, Any], as_json: bool
) -> None:
    answer = query.run(opened.space, valid)
    if as_json:
        show({"model": model_name(path), "version": opened.version, **vars(answer)}, as_json=True)
        return
    show_inputs(answer.inputs)
    if vars(answer).get("results") == []:
        log.info("No results.")
    show({k: v for k, v in vars(answer).items() if k != "inputs" and (k not in USUAL or v != USUAL[k])})
