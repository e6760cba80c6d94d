"""The options of `firth serve`. Each is also the environment variable FIRTH_<NAME>."""

import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from firth.runtime.settings import Settings
from firth.space import UnknownPolicy

Key = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[!-~]+$")]
ORIGIN = r"^(\*|[A-Za-z][\w+.-]*://[^/\s*]+/?)$"
Site = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=ORIGIN)]
Origin = Annotated[Site, AfterValidator(lambda origin: origin.rstrip("/"))]
UrlPath = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.~/-]*$")]
Prefix = Annotated[UrlPath, AfterValidator(lambda path: f"/{path.strip('/')}".rstrip("/"))]
# Such a list is one argument, so that `--api-keys KEY FOLDER` cannot make a key of the folder's name.
COMMAS = BeforeValidator(lambda v: v.split(",") if isinstance(v, str) else v, json_schema_input_type=str)


class AppSettings(Settings):
    """What `create_app` takes."""

    environment_prefix: ClassVar[str] = "FIRTH"

    models: Annotated[
        list[Path], Field(description=".firth files, or folders of them. Without any, the built-in model.")
    ] = []  # noqa: RUF012
    default: Annotated[str | None, Field(description="The model for requests that name none.")] = None
    unknown: Annotated[UnknownPolicy, Field(description="The default policy for unknown words.")] = "estimate"
    preload: Annotated[bool, Field(description="Open every model before /readyz says yes.")] = False
    in_place: Annotated[bool, Field(description="Serve the files, not copies. Never overwrite one.")] = False
    cache: Annotated[Path | None, Field(description="Where copies go. Default: the temporary folder.")] = None
    poll: Annotated[float, Field(ge=0.01, le=3600, description="Seconds between checks of the files.")] = 0.5
    api_keys: Annotated[
        list[Key], COMMAS, Field(repr=False, description="Require one of these bearer tokens (KEY1,KEY2).")
    ] = []  # noqa: RUF012
    cors_origins: Annotated[
        list[Origin], COMMAS, Field(description="Sites that may call it (https://a.com,https://b.com).")
    ] = []  # noqa: RUF012
    root_path: Annotated[Prefix, Field(description="The path under which a proxy serves firth.")] = ""
    access_log: Annotated[bool, Field(description="Log a line for each request.")] = True
    log_queries: Annotated[bool, Field(description="Put query strings in the access log.")] = False
    max_body: Annotated[int, Field(ge=1, description="The most bytes in a request's body.")] = 8 << 20
    max_batch: Annotated[int, Field(ge=1, description="The most queries in a batch.")] = 10_000
    max_results: Annotated[int, Field(ge=1, description="The most that k may add up to in a batch.")] = 10**6
    max_queue: Annotated[int, Field(ge=0, description="Slow requests that may wait in a worker.")] = 64

    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        """Options that are not given are read from their variables."""
        found: Any = {n: v for n in cls.model_fields if (v := os.environ.get(f"FIRTH_{n.upper()}"))}
        if "models" in found:
            found["models"] = found["models"].split(",")
        return cls(**found | given)

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        if self.log_queries and not self.access_log:
            raise ValueError("--log-queries writes to the access log. Leave out --no-access-log")
        if "api_keys" not in self.model_fields_set and os.environ.get("FIRTH_API_KEYS") == "":
            raise ValueError("FIRTH_API_KEYS is set but empty. Put a key in it, or unset it to need no key")
        return self


class ServeSettings(AppSettings):
    """What `firth serve` takes: the application's options, and those of its processes."""

    positional: ClassVar[tuple[str, ...]] = ("models",)

    host: Annotated[str, Field(min_length=1, description="The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535, description="The port. 0 takes any that is free.")] = 8000
    workers: Annotated[int, Field(ge=1, le=256, description="Processes. They share the models' memory.")] = 1
    drain: Annotated[int, Field(ge=0, le=3600, description="Seconds to go on answering after SIGTERM.")] = 0
