import logging
from dataclasses import astuple, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth.build.writing import WriteSettings
from firth.documents.indexing import DUPLICATE_SCORE, index_documents
from firth.io.atomic import check_outputs
from firth.io.tables import write_csv
from firth.model import BUILTIN
from firth_cli.arguments import Json, ModelPath, Output
from firth_cli.output import show
from firth_trainer.corpus.settings import SourceSettings
from firth_trainer.corpus.sources import read_documents

log = logging.getLogger(__name__)
SHOWN_DUPLICATES = 20


def index(
    documents: Annotated[
        list[Path], Field(description="Files or folders: a document a line, JSON Lines or CSV. - is stdin.")
    ],
    *,
    output: Output,
    model: ModelPath = None,
    source: SourceSettings,
    duplicates: Annotated[
        Path | None, Field(description="Write all the near-duplicates to this CSV file.")
    ] = None,
    duplicate_score: Annotated[
        float, Field(ge=0.7, le=1, description="The text similarity from which a document is a duplicate.")
    ] = DUPLICATE_SCORE,
    writing: WriteSettings,
    as_json: Json = False,
) -> None:
    """Make documents searchable, in one file that needs no other, and list their near-duplicates.

    Then: firth search "some words" -m OUTPUT
    """
    check_outputs([output, duplicates], [*documents, model or BUILTIN])
    space = firth.open(model).space
    indexed = index_documents(read_documents(documents, source), space, output, writing, duplicate_score)
    if duplicates:
        write_csv(duplicates, [("id", "duplicate_of", "score"), *map(astuple, indexed.duplicates)])
    show(indexed if as_json else replace(indexed, duplicates=indexed.duplicates[:SHOWN_DUPLICATES]), as_json)
    if indexed.near_duplicates > SHOWN_DUPLICATES and not (as_json or duplicates):
        log.info("Those are the first %d. --duplicates FILE or --json gives them all.", SHOWN_DUPLICATES)
