"""The state of an unfinished run, beside its output."""

import logging
import zipfile
from pathlib import Path

import numpy as np

from firth.errors import InputError
from firth.io.atomic import OutputKind, replacing
from firth.io.streams import label_of
from firth.numerics.arrays import Array, blocks

log = logging.getLogger(__name__)
KIND = OutputKind("a checkpoint", zipfile.is_zipfile)


def checkpoint_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.checkpoint")


class Checkpoint:
    """A zip file with the bytes of each array. Its comment names the run: a hash of corpus and settings."""

    def __init__(self, path: Path, run: str) -> None:
        self.path, self._run = path, run.encode()
        self._warned = False

    def save(self, arrays: dict[str, Array]) -> None:
        """A checkpoint only saves time after a crash, so training goes on if it cannot be written."""
        try:
            with replacing(self.path, KIND) as draft, zipfile.ZipFile(draft, "w") as archive:
                archive.comment = self._run
                for name, array in arrays.items():
                    with archive.open(name, "w", force_zip64=True) as member:
                        member.writelines(array.reshape(-1)[part].tobytes() for part in blocks(array.size, 1))
        except (OSError, InputError) as error:
            if not self._warned:
                reason = getattr(error, "strerror", None) or str(error).rstrip(".")
                log.warning("Cannot save %s: %s. Training goes on without it.", label_of(self.path), reason)
            self._warned = True

    def restore(self, arrays: dict[str, Array]) -> None:
        """Overwrite the arrays with those that were saved."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.comment != self._run:
                    raise InputError(
                        f"{label_of(self.path)} is from an unfinished run with another corpus or other "
                        "settings. Repeat that command to finish it, or delete the file to start afresh."
                    )
                for name, array in arrays.items():
                    with archive.open(name) as member:
                        for part in blocks(array.size, 1):
                            values = array.reshape(-1)[part]
                            values[:] = np.frombuffer(member.read(values.nbytes), array.dtype)
        except InputError:
            raise
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError, RuntimeError):
            raise InputError(f"{label_of(self.path)} is damaged. Delete it to start afresh.") from None
