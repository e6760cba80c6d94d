from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth.build.writing import WriteSettings
from firth.lexicon.synonyms import SynonymSettings, write_synonyms
from firth_cli.arguments import Json, ModelPath, Output
from firth_cli.output import show


def retrofit(
    lexicon: Annotated[
        Path, Field(description="WordNet's folder, or a file of pairs: word, word[, relation].")
    ],
    *,
    output: Output,
    model: ModelPath = None,
    strength: Annotated[
        float,
        Field(
            ge=0,
            le=0.95,
            description="The share of a vector that comes from related words. 0 only stores the lexicon.",
        ),
    ] = 0.5,
    writing: WriteSettings,
    as_json: Json = False,
) -> None:
    """Pull vectors toward a lexicon (Faruqui et al. 2015), and store it for firth relations.

    firth retrofit /usr/share/wordnet -m vectors.firth -o fitted.firth
    """
    from firth_trainer.retrofit import retrofit

    show(retrofit(firth.open(model).space, lexicon, output, strength, writing), as_json)


def synonyms(
    *, output: Output, model: ModelPath = None, settings: SynonymSettings, as_json: Json = False
) -> None:
    """Write one-way synonym rules for Solr and Elasticsearch, from mutual neighbours.

    It keeps the forms and spellings of each word, and the synonyms that --lexicon confirms.

    firth synonyms -m shop.firth -o synonyms.txt --review review.csv
    """
    show(write_synonyms(firth.open(model).space, output, settings), as_json)
