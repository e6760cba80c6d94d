from pathlib import Path
from typing import Annotated

from pydantic import Field

from firth import formats
from firth_cli.arguments import Json, Output
from firth_cli.output import show


def convert(
    source: Annotated[
        Path,
        Field(description="The file or folder, hf://owner/name, builtin, or - for standard input."),
    ],
    output: Output,
    *,
    settings: formats.ConvertSettings,
    as_json: Json = False,
) -> None:
    """Convert vectors from any format to any.

    Reads, by content: .firth, word2vec text and binary, GloVe, fastText .vec and .bin, Magnitude,
    CSV, TSV, Parquet, .npy and .npz; plain, or as gz, bz2, xz, zst or zip. A folder is read as a spaCy
    pipeline or vocabulary, or like hf://owner/name, as a model2vec or StaticEmbedding model.

    Writes, by extension: .firth, .vec or .txt (word2vec text), .bin (word2vec binary), .glove, .csv,
    .parquet, .npz, and .tsv (TensorBoard's projector, with NAME.metadata.tsv beside it).
    """
    show(formats.convert(source, output, **settings.model_dump(exclude_unset=True)), as_json)
