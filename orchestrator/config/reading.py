"""Turns TOML into checked settings, and mistakes into errors that name them."""

import difflib
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from worktrees.errors import SetupError

MAX_BYTES = 256 * 1024


def parse_toml(data: bytes, origin: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise SetupError(f"{origin} is over {MAX_BYTES // 1024} KB.", "Keep only settings in it.")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SetupError(f"{origin} is not UTF-8 text.", "Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{origin} is not valid TOML: {error}.", "Correct that line.") from None


@contextmanager
def explained(model: type[BaseModel], origin: str) -> Iterator[None]:
    """Reword a failure to validate `model` for the person who wrote the values."""
    try:
        yield
    except ValidationError as error:
        raise _explain(error.errors()[0], model, origin) from None


def _explain(problem: ErrorDetails, model: type[BaseModel], origin: str) -> SetupError:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].removeprefix("Value error, ")
        return SetupError(f"{origin}: `{name}` is not valid: {message}.", "Correct its value.")
    nearest = difflib.get_close_matches(name, list(_names(model)), n=1, cutoff=0.5)
    remedy = f"Did you mean `{nearest[0]}`?" if nearest else "Remove it."
    return SetupError(f"{origin}: there is no setting `{name}`.", remedy)


def _names(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from _names(kind, f"{prefix}{name}.")
