"""What all of the types in this package share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

FormatVersion = Literal[1, 2]
"""Version 2 only adds keys that have defaults, so one type reads both."""


class Spec(BaseModel):
    """A frozen value that rejects unknown keys, NaN and infinity."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def explain(error: ValidationError) -> str:
    """One line that names each wrong field and what it must be."""
    problems = []
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        unknown = problem["type"] == "extra_forbidden"
        message = "unknown key" if unknown else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
