"""The files of a static model, in a folder or on the Hugging Face Hub."""

import codecs
from logging import ERROR
from pathlib import Path
from typing import Any

import orjson

from firth.errors import InputError, printable

HUB = "hf:"  # This is all that a Path keeps of hf://.
WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
DESCRIPTIONS = ("config.json", "modules.json")  # A model has one of them, or both.


def is_static_model(path: Path) -> bool:
    """Whether `path` is where a static model would be: a folder, its file of weights, or hf://owner/name."""
    beside_tokenizer = path.name == WEIGHTS and path.with_name(TOKENIZER).is_file()
    return path.parts[:1] == (HUB,) or path.is_dir() or beside_tokenizer


class StaticFiles:
    """A file is downloaded when it is asked for, so a transformer is refused before its weights come."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent if path.name == WEIGHTS else path
        self._repository = "/".join(path.parts[1:]) if path.parts[:1] == (HUB,) else None
        self.teacher = printable(str(self._folder) if self._repository is None else self._repository)
        self.label = self.teacher if self._repository is None else f"hf://{self.teacher}"
        self.name = printable(self._folder.absolute().name) if self._repository is None else self.label

    def error(self, message: str) -> InputError:
        return InputError(f"{self.label} {message}")

    def find(self, name: str) -> Path | None:
        if self._repository is not None:
            return self._download(self._repository, name)
        return path if (path := self._folder / name).is_file() else None

    def require(self, name: str) -> Path:
        if (path := self.find(name)) is None:
            raise self.error(
                f"has no {printable(name)}, so it is no model2vec or StaticEmbedding model. "
                "Name the folder of such a model or of a spaCy pipeline, or a file of vectors."
            )
        return path

    def read(self, path: Path) -> bytes:
        try:
            return path.read_bytes().removeprefix(codecs.BOM_UTF8)
        except OSError as error:
            raise self.error(f"has a {path.name} that cannot be read: {error.strerror}.") from None

    def json(self, name: str, default: Any) -> Any:
        """An optional file, whose value has the type of `default`."""
        if (path := self.find(name)) is None:
            return default
        try:
            value = orjson.loads(self.read(path))
        except orjson.JSONDecodeError:
            value = None
        if not isinstance(value, type(default)):
            raise self.damaged(name)
        return value

    def damaged(self, name: str) -> InputError:
        return self.error(
            f"has a damaged {name}. Download or save the model again; in a Git clone, run git lfs pull."
        )

    def _download(self, repository: str, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
        from huggingface_hub.utils import logging

        repository, revision = repository.partition("@")[0], repository.partition("@")[2] or None
        verbosity = logging.get_verbosity()
        logging.set_verbosity(ERROR)  # It would log each retry before our one line.
        try:
            return Path(hf_hub_download(repository, name, revision=revision))
        except errors.HFValidationError:
            problem = "is not a model's name. Write hf://owner/name."
        except errors.GatedRepoError:
            problem = "is gated. Accept its terms on huggingface.co, and set HF_TOKEN."
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
            problem = "is not on the Hub. Check its name, and set HF_TOKEN if it is private."
        except (errors.EntryNotFoundError, errors.HfHubHTTPError) as error:
            response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            status = None if response is None else response.status_code
            # Offline, a model that was downloaded has those of the optional files that the cache has.
            cached = (try_to_load_from_cache(repository, file, revision=revision) for file in DESCRIPTIONS)
            is_optional = not name.endswith((WEIGHTS, TOKENIZER))
            if status == 404 or (not status and is_optional and str in map(type, cached)):
                return None
            why = f"the Hub answered {status}" if status else "the Hub cannot be reached"
            problem = f"cannot be downloaded: {why}. Check the network and HF_TOKEN, or convert a local copy."
        except Exception as error:  # It may be a full disk, or a connection that broke.
            problem = f"cannot be downloaded: {printable(str(error))}. Mend that, and try again."
        finally:
            logging.set_verbosity(verbosity)
        raise self.error(problem)
