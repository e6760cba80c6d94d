"""The base of all settings. Flags, environment variables and the reference page follow from the fields."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.fields import FieldInfo

from firth import errors
from firth.errors import InputError, LimitError, option, printable

P = ParamSpec("P")
A = TypeVar("A")
B = TypeVar("B")
R = TypeVar("R")
S = TypeVar("S")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise explain(error) from None

    def refuse(self, names: Iterable[str], where: str) -> None:
        """An option that was given and would have no effect is an error."""
        for name in names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"{option(name)} has no effect {where}. Leave it out.")


def explain(error: ValidationError) -> InputError:
    """pydantic's complaints as one of firth's errors."""
    problems = error.errors(include_url=False)
    lines = []
    for problem in problems[:5]:
        steps = [str(step)[:80] for step in problem["loc"]]
        if steps and errors.flag_of:
            steps[0] = errors.flag_of(steps[0])
        where = printable(".".join(steps))
        message = str(problem.get("ctx", {}).get("error", problem["msg"])).rstrip(".")
        if problem["type"] == "extra_forbidden":
            message = "There is no such parameter"
        lines.append(f"{where}: {message}." if where else f"{message}.")
    past_limit = all(p["type"] in ("too_long", "string_too_long", "less_than_equal") for p in problems)
    return (LimitError if past_limit else InputError)(" ".join(lines))


def parameters_model(
    name: str, function: Callable[..., Any], parameters: Iterable[inspect.Parameter]
) -> type[BaseModel]:
    """A pydantic model that checks these parameters of `function`."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters
    }
    return create_model(name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)


def list_fields(model: type[BaseModel]) -> set[str]:
    """The fields that take a list, and so may repeat in a query string or on a command line."""
    schemas = model.model_json_schema()["properties"].items()
    return {name for name, s in schemas if any(form.get("type") == "array" for form in s.get("anyOf", [s]))}


def documented(summary: str, fields: Mapping[str, FieldInfo]) -> str:
    """A docstring that also describes each parameter."""
    lines = [f"    {name}: {field.description}" for name, field in fields.items()]
    return "\n".join([summary, "", "Args:", *lines])


def keywords_of(
    kind: Callable[P, S],
) -> Callable[[Callable[[A, B, S], R]], Callable[Concatenate[A, B, P], R]]:
    """Turn a function's last parameter, `settings`, into a typed keyword for each field of `kind`."""
    fields = cast(type[Settings], kind).model_fields

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        signature = inspect.signature(function)
        *leading, _ = signature.parameters.values()

        @functools.wraps(function)
        def call(*args: Any, **options: Any) -> R:
            named = {p.name: options.pop(p.name) for p in leading if p.name in options}
            return function(*args, **named, settings=cast(type[Settings], kind)(**options))

        keywords = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=f.default, annotation=f.annotation
            )
            for name, f in fields.items()
        ]
        vars(call)["__signature__"] = signature.replace(parameters=leading + keywords)
        call.__doc__ = documented(inspect.getdoc(function) or "", fields)
        return call

    return decorate
