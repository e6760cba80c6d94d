"""Asks one query for each row of a file, or each word of a model, and writes the answers in order."""

import functools
import json
import logging
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice, repeat
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import Field

from firth.errors import InputError, option, quoted
from firth.io.markup import READERS, row_text
from firth.io.records import ListCell
from firth.io.streams import STDIN, label_of, suffix_of
from firth.io.tables import TABLE_SUFFIXES, open_table, whole_ids
from firth.io.texts import read_texts
from firth.io.word_lists import ID_NAMES
from firth.model import Model
from firth.queries.answers import Answer, Input
from firth.queries.declaration import Query
from firth.queries.texts import MAX_TEXTS, MAX_TOTAL_LENGTH
from firth.runtime.progress import Progress
from firth.runtime.settings import list_fields
from firth_cli.answer_files import Batch, Schema, check_answer_file, is_nested, write_answers

log = logging.getLogger(__name__)
InputFile = Annotated[
    Path | None, Field(description="Ask for each row of this table, or each line of this text. - is stdin.")
]
AnswerFile = Annotated[
    Path | None,
    Field(description="Write those answers as .parquet, .csv, .tsv, .jsonl or, if vectors, .npy."),
]
DATA_SUFFIXES = (*TABLE_SUFFIXES, *READERS, ".txt")
ASKED_COLUMNS = ("text", "word", "query", "term", "items", *ID_NAMES)  # These need no flag.
SAME_IN_EVERY_ROW = ("inputs", "metric", "missing", "missing_count")
RESULTS_AT_ONCE = 20_000  # Larger batches are no quicker, and would delay the progress bar.


class Source(NamedTuple):
    key: Schema  # the column of ids, if there is one
    rows: Iterator[tuple[Any, str]]  # each row's id, and the value to ask about
    total: int | None = None


class Job(NamedTuple):
    schema: Schema  # If a row can fail, it has the column `error`.
    answer: Callable[[list[str]], Batch]  # It gives an entry in each column for each value.
    batch_size: int
    results: Schema | None = None  # The fields of each of `results`, which a table gives a row of its own.


def job_for(model: Model, query: Query[..., Any], shared: dict[str, Any]) -> Job:
    """The columns follow from the fields of the query's answer. `shared` is all but the first parameter."""
    if query.name == "encode":  # It takes a whole batch in one call.
        schema = {"vector": np.ndarray, "coverage": float, "error": str}
        return Job(schema, lambda texts: _encoded(model, texts, shared), MAX_TEXTS)
    hints = {k: v for k, v in get_type_hints(query.answer).items() if k not in SAME_IN_EVERY_ROW}
    kinds, first = {name: _kind(name, hint) for name, hint in hints.items()}, query.signature[0].name
    listed, warn = first in list_fields(query.parameters), functools.cache(log.warning)

    def answer(values: list[str]) -> Batch:
        asked = [_entries(value, model) for value in values] if listed else values
        outcomes = model.batch(query.name, ({first: value, **shared} for value in asked))
        answers = [one if isinstance(one, Answer) else None for one in outcomes]
        fields = [vars(one) for one in answers if one]
        if missing := next((one["missing"] for one in fields if one.get("missing")), None):
            warn("The model lacks some members of the filter, such as %s.", quoted(missing[0]))
        if any(one.get("fallback") for one in fields):
            warn("Some rows get only the popular items, as the column `fallback` shows. Check their ids.")
        batch: Batch = {"input": values} | {
            name: [one and getattr(one, name) for one in answers] for name in kinds
        }
        if "vector" in batch:
            zeros = np.zeros(model.dim, np.float32)
            batch["vector"] = np.array([zeros if vector is None else vector for vector in batch["vector"]])
        batch["inexact"] = [one and _inexact(one) for one in answers]
        reasons = (
            one if value else "The cell is empty." for one, value in zip(outcomes, values, strict=True)
        )
        return batch | {
            "error": [None if one else str(why) for one, why in zip(answers, reasons, strict=True)]
        }

    result = get_type_hints(get_args(hints["results"])[0]) if "results" in hints else None
    return Job(
        {"input": str, **kinds, "inexact": object, "error": str},
        answer,
        1 + RESULTS_AT_ONCE // max(shared.get("k") or 0, 20),
        result and {name: _kind(name, hint) for name, hint in result.items()},
    )


def _entries(cell: str, model: Model) -> list[str]:
    """A list's entries are set apart by tabs or fields. Ids may have any mark that the model's own lack."""
    if isinstance(cell, ListCell):
        return list(filter(None, json.loads(cell)))
    entries = re.findall(r"[^\t\n]+", cell)
    if model.space.items and len(entries) == 1 and cell not in model:
        readings = ([part.strip(" \"'") for part in cell.strip("[]").split(mark)] for mark in ",; ")
        return max([entries, *readings], key=lambda ids: sum(map(model.__contains__, ids)))
    return entries


def _inexact(answer: Answer[Any]) -> list[Input] | None:
    """How the words were read that the model does not have as they were typed."""
    return [asked for asked in answer.inputs if asked.source != "exact"] or None


def _kind(name: str, hint: Any) -> type:
    if name == "vector":
        return np.ndarray
    plain = get_args(hint)[0] if type(None) in get_args(hint) and get_origin(hint) is not list else hint
    return plain if plain in (str, int, float, bool) else object


def _encoded(model: Model, texts: list[str], shared: Mapping[str, Any]) -> Batch:
    """A batch that is too long, or that has a text to refuse, is asked again in halves."""
    try:
        answer = vars(model.ask("encode", texts, **shared))
        return {"vector": answer["vectors"], "coverage": answer["coverage"], "error": [None] * len(texts)}
    except (InputError, KeyError) as error:
        if len(texts) == 1:
            return {"vector": model.encode([""]), "coverage": [None], "error": [str(error)]}
    one, two = (
        _encoded(model, half, shared) for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :])
    )
    return {k: np.vstack([v, two[k]]) if k == "vector" else v + two[k] for k, v in one.items()}


@contextmanager
def rows_of(
    path: Path, fields: Sequence[str], id_field: str | None, output: Path | None, items: bool = False
) -> Iterator[Source]:
    """A row with no id gets its line number. Empty lines are left out, except for an array."""
    with open_table(path) as table:
        (key, *_, last), rows = read_texts(table, fields, id_field, default=ASKED_COLUMNS, lists=items)
        rows = whole_ids(rows, 1, table.label) if items else rows
        numbered = not key or _holds_integers(path, key)
        pairs: Iterator[tuple[Any, str]]
        if not last:
            array = output and output.suffix.lower() == ".npy"
            pairs = ((line, text) for line, (_, text) in rows if text or array)
        elif not key:
            pairs = ((line, row_text(cells[1:])) for line, cells in rows)
        elif numbered:
            pairs = ((int(cells[0]) if cells[0] else None, row_text(cells[1:])) for _, cells in rows)
        else:
            pairs = ((cells[0], row_text(cells[1:])) for _, cells in rows)
        yield Source({key or "id": int if numbered else str}, pairs)


def _holds_integers(path: Path, column: str) -> bool:
    """Only Parquet gives a column a type. The answers keep it, so that they can be joined with the input."""
    if path.suffix.lower() != ".parquet":
        return False
    import pyarrow.parquet as pq

    return any(field.name == column and str(field.type).startswith("int") for field in pq.read_schema(path))


def words_of(model: Model) -> Source:
    return Source({}, zip(repeat(""), model), len(model))


def run(job: Job, source: Source, output: Path | None, *others: Path | None) -> None:
    """`others` are the command's other files, which the output must not replace."""
    for name in source.key.keys() & job.schema.keys():
        raise InputError(f"The answers have a column {quoted(name)} too. Rename the column of ids.")
    schema, batches = {**source.key, **job.schema}, answered(job, source)
    if job.results and not is_nested(output):
        renamed = {name: f"result_{name}" if name in schema else name for name in job.results}
        schema = _in_place_of_results(schema, {"rank": int} | {renamed[k]: v for k, v in job.results.items()})
        batches = (_flattened(batch, renamed) for batch in batches)
    check_answer_file(output, schema, *others)
    write_answers(output, schema, batches)


def answered(job: Job, source: Source) -> Iterator[Batch]:
    """A row that fails does not stop the run, unless they all do."""
    failed, first_error, size = 0, "", min(job.batch_size, 100)
    with Progress("Answering", source.total, "rows") as progress:
        while part := list(islice(source.rows, size)):
            keys, values = map(list, zip(*part, strict=True))
            batch = job.answer(values)
            # The next batch is sized to hold about half of the most text that one query takes.
            size = min(job.batch_size, 1 + len(values) * MAX_TOTAL_LENGTH // (1 + 2 * sum(map(len, values))))
            if errors := list(filter(None, batch.get("error", ()))):
                failed, first_error = failed + len(errors), first_error or errors[0]
            progress.advance(len(values))
            yield dict.fromkeys(source.key, keys) | batch
    if failed == progress.done:
        raise InputError(
            f"Every row failed. The first: {first_error}" if failed else "The input has no rows."
        )
    if failed:
        log.warning("%d of %d rows failed. The first: %s", failed, progress.done, first_error)


def _in_place_of_results(columns: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {
        k: v for name in columns for k, v in (new if name == "results" else {name: columns[name]}).items()
    }


def _flattened(batch: Batch, renamed: Mapping[str, str]) -> Batch:
    """A row for each result. A question with none keeps one row, which holds any error."""
    found = [results or [None] for results in batch["results"]]
    results, counts = list(chain.from_iterable(found)), list(map(len, found))
    ranks = chain.from_iterable(
        range(1, len(listed) + 1) if listed else [None] for listed in batch["results"]
    )
    new: Batch = {"rank": list(ranks)}
    for name, column in renamed.items():
        field = attrgetter(name)
        new[column] = [None if result is None else field(result) for result in results]
    repeated = {
        name: list(chain.from_iterable(map(repeat, column, counts))) for name, column in batch.items()
    }
    return _in_place_of_results(repeated, new)


def refuse_a_file_name(name: str, asked: Any, model: Model, output: Path | None) -> None:
    """`firth encode tickets.csv` would embed the file's name. The model's own words may look like files."""
    text = asked[0] if isinstance(asked, list) and len(asked) == 1 else asked
    if isinstance(text, str) and text not in model and len(text) < 256:
        path = Path(text)
        if path == STDIN or (suffix_of(path) in DATA_SUFFIXES and path.is_file()):
            line = f"firth {name} --input {shlex.quote(text)} -o {shlex.quote(str(output or 'answers.csv'))}"
            raise InputError(f"To ask about each row of {label_of(path)}, type: {line}")
    if output:
        raise InputError(f"{option('output')} takes the answers of {option('input')} or --all. Add one.")
