"""Magnitude's SQLite file: unit vectors as whole numbers, and from its second version their lengths."""

import logging
import sqlite3
from contextlib import closing

import numpy as np

from firth.formats.ingest import RowBatch, RowBatches, Source
from firth.io.streams import unpacking

log = logging.getLogger(__name__)
SIGNATURE = b"SQLite format 3\0"
ROWS_AT_ONCE = 1024


def read(source: Source) -> RowBatches:
    with (
        source.on_disk() as path,
        unpacking(source.stream.label),
        closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as database,
    ):
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if not {"magnitude", "magnitude_format"} <= tables:
            raise source.error("this is an SQLite database, but not Magnitude's. Export its vectors as CSV.")
        facts = dict(database.execute("SELECT key, value FROM magnitude_format"))
        if facts.get("elmo"):
            raise source.error("this is an ELMo model, which has no fixed vector for a word.")
        names = [column[1] for column in database.execute("PRAGMA table_info(magnitude)")]
        dim = sum(name.startswith("dim_") for name in names)
        if dim != facts["dim"]:
            raise ValueError(f"it has {dim} dimensions, but claims {facts['dim']}")
        # Magnitude's converter strips each line, so a word that is only white space is stored as "".
        (nameless,) = database.execute("SELECT count(*) FROM magnitude WHERE key = ''").fetchone()
        if nameless:
            log.warning("%s: rows with an empty key are left out: %d.", source.stream.label, nameless)
        source.promised, database.text_factory = int(facts["size"]) - nameless, bytes
        columns = ", ".join(f"dim_{place}" for place in range(dim))
        length = "magnitude" if "magnitude" in names else "1"
        found = database.execute(
            f"SELECT CAST(key AS TEXT), {length}, {columns} FROM magnitude WHERE key IS NOT '' ORDER BY rowid"
        )
        while rows := found.fetchmany(ROWS_AT_ONCE):
            values = np.array([row[1:] for row in rows], np.float64)
            with np.errstate(all="ignore"):
                vectors = values[:, 1:] * (values[:, :1] / 10.0 ** facts["precision"])
            yield RowBatch([row[0] or b"" for row in rows], vectors)
