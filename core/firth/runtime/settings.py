"""The base of all settings. Flags, environment variables and the reference page follow from the fields."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from firth.errors import InputError, LimitError, printable


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise explain(error) from None


def explain(error: ValidationError) -> InputError:
    """pydantic's complaints as one of firth's errors."""
    problems = error.errors(include_url=False)
    lines = []
    for problem in problems[:5]:
        where = printable(".".join(str(step)[:80] for step in problem["loc"]))
        message = str(problem.get("ctx", {}).get("error", problem["msg"])).rstrip(".")
        if problem["type"] == "extra_forbidden":
            message = "There is no such parameter"
        lines.append(f"{where}: {message}." if where else f"{message}.")
    past_limit = all(p["type"] in ("too_long", "string_too_long", "less_than_equal") for p in problems)
    return (LimitError if past_limit else InputError)(" ".join(lines))
