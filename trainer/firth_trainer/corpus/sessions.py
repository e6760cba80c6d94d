"""The reader of sessions, for the corpus's files."""

from collections.abc import Iterator, Sequence

from firth.items import sessions
from firth_trainer.corpus.sources import File


def read_sessions(files: Sequence[File], session: str | None, field: str | None) -> Iterator[list[str]]:
    return sessions.read_sessions([file[0] for file in files], session, field)
