import logging
from dataclasses import astuple, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth.documents.duplicates import DUPLICATE_SCORE
from firth.documents.indexing import IndexSettings, index_documents
from firth.evaluation.retrieval import beir_file, is_beir
from firth.io.atomic import check_model_output, check_output
from firth.io.reports import report_kind, write_csv
from firth.space import BUILTIN
from firth_cli.arguments import Json, ModelPath, Output
from firth_cli.output import show
from firth_trainer.corpus.settings import SourceSettings
from firth_trainer.corpus.sources import read_documents

log = logging.getLogger(__name__)
SHOWN_DUPLICATES = 20
COLUMNS = ("id", "duplicate_of", "score")


def index(
    documents: Annotated[
        list[Path], Field(description="Files or folders of text, Markdown, HTML or tables. - is stdin.")
    ],
    *,
    output: Output,
    model: ModelPath = None,
    source: SourceSettings,
    duplicates: Annotated[
        Path | None, Field(description="Look for near-duplicates, and write them to this CSV file.")
    ] = None,
    duplicate_score: Annotated[
        float | None,
        Field(
            ge=0.7,
            le=1,
            description=f"Find near-duplicates that are at least this similar. Default: {DUPLICATE_SCORE}.",
        ),
    ] = None,
    writing: IndexSettings,
    as_json: Json = False,
) -> None:
    """Make documents searchable, in one file that needs no other.

    Then: firth search "some words" -m OUTPUT
    """
    if not source.id_field and all(map(is_beir, documents)):
        source = source.model_copy(update={"id_field": "_id"})
    documents = [(is_beir(path) and beir_file(path, "corpus")) or path for path in documents]
    check_model_output(output, *documents, model or BUILTIN)
    check_output(duplicates, report_kind(*COLUMNS), output, *documents)
    if duplicates and duplicate_score is None:
        duplicate_score = DUPLICATE_SCORE
    space = firth.open(model).space
    indexed = index_documents(
        read_documents(documents, source, titles=True), space, output, writing, duplicate_score
    )
    if duplicates:
        write_csv(duplicates, [COLUMNS, *map(astuple, indexed.duplicates)])
    show(indexed if as_json else replace(indexed, duplicates=indexed.duplicates[:SHOWN_DUPLICATES]), as_json)
    if len(indexed.duplicates) > SHOWN_DUPLICATES and not (as_json or duplicates):
        log.info("Those are the first %d. --duplicates FILE or --json gives them all.", SHOWN_DUPLICATES)
