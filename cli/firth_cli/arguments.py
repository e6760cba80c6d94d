"""Builds a command's parser from a typed signature, and lets pydantic check what was typed."""

import argparse
import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, Field, ValidationError, create_model

from firth.settings import Settings, explain

FLAGS = {"output": ["-o", "--output"], "model": ["-m", "--model"], "k": ["-k"], "as_json": ["--json"]}

# The parameters that many commands share.
Output = Annotated[Path, Field(description="The file to write. It appears whole or not at all.")]
ModelPath = Annotated[Path | None, Field(description="A .firth file. Without it, the built-in model.")]
Json = Annotated[bool, Field(description="Print JSON.")]


@dataclass
class Command:
    """Parameters before `*` are positional. A `Settings` parameter becomes one flag for each field.

    A `Settings` class with an `environment_prefix` also reads PREFIX_NAME, and may name
    `positional` fields. `function` returns an exit code, or None for success.
    """

    function: Callable[..., int | None]
    description: str
    parameters: type[BaseModel]
    positional: Sequence[str]
    groups: dict[str, type[Settings]]

    @classmethod
    def of(cls, function: Callable[..., int | None]) -> "Command":
        hints, signature = get_type_hints(function, include_extras=True), inspect.signature(function)
        groups = {n: h for n, h in hints.items() if isinstance(h, type) and issubclass(h, Settings)}
        own = [p for p in signature.parameters.values() if p.name not in groups]
        fields: dict[str, Any] = {
            p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in own
        }
        parameters = create_model("Arguments", __config__={"allow_inf_nan": False}, **fields)
        positional = [p.name for p in own if p.kind is not p.KEYWORD_ONLY]
        return cls(function, inspect.getdoc(function) or "", parameters, positional, groups)

    def run(self, name: str, arguments: list[str]) -> int | None:
        parser = argparse.ArgumentParser(
            f"firth {name}",
            description=self.description,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        inherited = {}
        for option in self.options():
            option.add_to(parser)
            if option.variable and (value := os.environ.get(option.variable)):
                inherited[option.name] = value.split(",") if option.many else value
        typed = vars(parser.parse_intermixed_args(arguments))
        given = inherited | {key: value for key, value in typed.items() if value != []}
        groups = {
            key: kind(**{field: given.pop(field) for field in kind.model_fields if field in given})
            for key, kind in self.groups.items()
        }
        try:
            values = vars(self.parameters.model_validate(given))
        except ValidationError as error:
            raise explain(error) from None
        return self.function(**values, **groups)

    def options(self) -> Iterator["Option"]:
        for kind in (self.parameters, *self.groups.values()):
            schema, prefix = kind.model_json_schema(), getattr(kind, "environment_prefix", None)
            for name, field in kind.model_fields.items():
                entry = schema["properties"][name]
                forms = [form for form in entry.get("anyOf", [entry]) if form.get("type") != "null"]
                yield Option(
                    name=name,
                    description=field.description or "",
                    required=field.is_required(),
                    default=entry.get("default"),
                    positional=name in self.positional or name in getattr(kind, "positional", ()),
                    many=any(form.get("type") == "array" for form in forms),
                    switch=all(form.get("type") == "boolean" for form in forms),
                    choices=[str(c) for c in forms[0].get("enum", ())] if len(forms) == 1 else [],
                    variable=f"{prefix}_{name.upper()}" if prefix else None,
                )


@dataclass
class Option:
    name: str
    description: str
    required: bool
    default: Any
    positional: bool
    many: bool
    switch: bool
    choices: list[str]
    variable: str | None

    @property
    def flags(self) -> list[str]:
        return FLAGS.get(self.name, [f"--{self.name.replace('_', '-')}"])

    @property
    def help(self) -> str:
        silent = self.default in (None, [], "") or self.default is False
        default = "" if silent else f" Default: {self.default}."
        return f"{self.description}{default}{f' [{self.variable}]' if self.variable else ''}"

    def add_to(self, parser: argparse.ArgumentParser) -> None:
        keywords: dict[str, Any] = {"help": self.help.replace("%", "%%")}
        if self.positional:
            counts = ("+", None) if self.required else ("*", "?")
            parser.add_argument(self.name, metavar=self.name.upper(), nargs=counts[not self.many], **keywords)
            return
        if self.switch:
            keywords["action"] = "store_true" if self.default is False else argparse.BooleanOptionalAction
        else:
            keywords["metavar"] = "|".join(self.choices) or self.name.upper()
        if self.many:
            keywords |= {"action": "extend", "nargs": "+"}
        parser.add_argument(*self.flags, dest=self.name, required=self.required, **keywords)
