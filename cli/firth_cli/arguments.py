"""Builds a command's parser from a typed signature, and lets pydantic check what was typed."""

import argparse
import inspect
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NoReturn, get_type_hints

from pydantic import BaseModel, Field, ValidationError

from firth import errors
from firth.errors import printable
from firth.runtime.settings import Settings, explain, list_fields, parameters_model

FLAGS = {"output": ["-o", "--output"], "model": ["-m", "--model"], "k": ["-k"], "as_json": ["--json"]}
FLAG, NEGATIVE = re.compile(r"-\S+$"), re.compile(r"-\.?[0-9][0-9.eE+-]*")
LITERAL = "\0"  # No real argument holds this character, so it can mark one as a value, not an option.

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
        parameters = parameters_model("Arguments", function, own)
        positional = [p.name for p in own if p.kind is not p.KEYWORD_ONLY]
        return cls(function, inspect.getdoc(function) or "", parameters, positional, groups)

    def run(self, name: str, arguments: list[str]) -> int | None:
        parser = _Parser(
            f"firth {name}",
            description=self.description,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        inherited, options = {}, {option.name: option for option in self.options()}
        for option in options.values():
            if option.variable and (value := os.environ.get(option.variable)):
                inherited[option.name] = value.split(",") if option.many else value
        errors.flag_of = partial(_as_typed, options)
        flags = {"-h", "--help"}.union(*(option.add_to(parser) for option in options.values()))
        values = self._validate(inherited | _parse(parser, flags, arguments))
        if name == "serve":  # from here on, errors are for callers over HTTP, who type no flags
            errors.flag_of = None
        return self.function(**values)

    def _validate(self, given: dict[str, Any]) -> dict[str, Any]:
        groups = {
            key: kind(**{field: given.pop(field) for field in kind.model_fields if field in given})
            for key, kind in self.groups.items()
        }
        try:
            return vars(self.parameters.model_validate(given)) | groups
        except ValidationError as error:
            raise explain(error) from None

    def options(self) -> Iterator["Option"]:
        for kind in (self.parameters, *self.groups.values()):
            schema, prefix = kind.model_json_schema(), getattr(kind, "environment_prefix", None)
            lists = list_fields(kind)
            for name, field in kind.model_fields.items():
                entry = schema["properties"][name]
                forms = [form for form in entry.get("anyOf", [entry]) if form.get("type") != "null"]
                yield Option(
                    name=name,
                    description=field.description or "",
                    required=field.is_required(),
                    default=entry.get("default"),
                    positional=name in self.positional or name in getattr(kind, "positional", ()),
                    many=name in lists,
                    singly=any(form.get("type") == "string" for form in forms),
                    switch=all(form.get("type") == "boolean" for form in forms),
                    choices=[str(c) for c in forms[0].get("enum", ())] if len(forms) == 1 else [],
                    variable=f"{prefix}_{name.upper()}" if prefix else None,
                )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"firth: {printable(message.replace(LITERAL, ''))}. See {self.prog} --help.\n")


def _parse(parser: _Parser, known: set[str], arguments: list[str]) -> dict[str, Any]:
    """argparse takes -1e-3 for an option and, where flags and positionals mix, even what follows `--`."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    marked = [LITERAL + text if NEGATIVE.fullmatch(text) else text for text in arguments[:end]]
    marked += [LITERAL + text for text in arguments[end + 1 :]]
    if flag := next(
        (t for t in marked if FLAG.match(t) and {t.partition("=")[0], t[:2]}.isdisjoint(known)), None
    ):
        parser.error(f"there is no option {flag}. If it is a word, put -- before it")
    parsed, extra = parser.parse_known_intermixed_args(marked)
    if extra:
        misplaced = (
            "-m" in known and any(text.endswith(".firth") for text in marked) and "model" not in parsed
        )
        parser.error(
            f"too many arguments: {' '.join(extra)}{'. Name the model with -m' if misplaced else ''}"
        )
    return {key: _unmarked(value) for key, value in vars(parsed).items() if value != []}


def _unmarked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unmarked, value))
    return value.removeprefix(LITERAL) if isinstance(value, str) else value


def _as_typed(options: dict[str, "Option"], name: str) -> str:
    return name.upper() if name in options and options[name].positional else _flags(name)[-1]


def _flags(name: str) -> list[str]:
    return FLAGS.get(name, [f"--{name.replace('_', '-')}"])


@dataclass
class Option:
    name: str
    description: str
    required: bool
    default: Any
    positional: bool
    many: bool
    singly: bool  # It takes one value or a list, so each use of its flag takes one value.
    switch: bool
    choices: list[str]
    variable: str | None

    @property
    def flags(self) -> list[str]:
        return _flags(self.name)

    @property
    def help(self) -> str:
        silent = self.default in (None, [], "") or self.default is False
        default = "" if silent else f" Default: {self.default}."
        return f"{self.description}{default}{f' [{self.variable}]' if self.variable else ''}"

    def add_to(self, parser: argparse.ArgumentParser) -> Sequence[str]:
        """Gives the flags that the parser now knows it by."""
        keywords: dict[str, Any] = {"help": self.help.replace("%", "%%")}
        if self.positional:
            counts = ("+", None) if self.required else ("*", "?")
            parser.add_argument(self.name, metavar=self.name.upper(), nargs=counts[not self.many], **keywords)
            return ()
        if self.switch:
            keywords["action"] = "store_true" if self.default is False else argparse.BooleanOptionalAction
        else:
            keywords["metavar"] = "|".join(self.choices) or self.name.upper()
        if self.many:
            keywords |= {"action": "append"} if self.singly else {"action": "extend", "nargs": "+"}
        return parser.add_argument(
            *self.flags, dest=self.name, required=self.required, **keywords
        ).option_strings
