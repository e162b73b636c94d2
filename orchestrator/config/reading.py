"""This module parses TOML into validated settings, and names each mistake in its error."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from worktrees.errors import SetupError

MAX_BYTES = 256 * 1024
ANY_KEY = "NAME"


def parse_toml(data: bytes, origin: str) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise SetupError(f"{origin} is over {MAX_BYTES // 1024} KB.", "Keep only settings in it.")
    try:
        return tomllib.loads(text := data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise SetupError(f"{origin} is not UTF-8 text.", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = f"{origin} is not valid TOML: {error}."
        raise SetupError(cause, _syntax_remedy(text, str(error))) from None


def _syntax_remedy(text: str, message: str) -> str:
    """Names what a web page leaves in pasted text, which looks right: curly quotes, odd spaces."""
    if place := re.search(r"line (\d+), column (\d+)", message):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            return f"Replace the {unicodedata.name(found, 'character').lower()} there."
    return "Correct that line."


@contextmanager
def explained(
    model: type[BaseModel], origin: str, spelt: Callable[[str], str] = str
) -> Iterator[None]:
    """Reword a failure to validate `model` for the person who wrote the values.

    `spelt` turns a dotted name into the one that this person would write.
    """
    try:
        yield
    except ValidationError as error:
        # A misspelt name may be why another is missing.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            cause = f"{origin}: there is no setting `{spelt(name)}`."
            raise SetupError(cause, _remedy(model, name, problem["input"], spelt)) from None
        message = problem["msg"].removeprefix("Value error, ")
        cause = f"{origin}: `{spelt(name)}` is not valid: {message}."
        raise SetupError(cause, "Correct its value.") from None


def fields_of(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting and table by its dotted name, with ANY_KEY where the user chooses one."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        key = f"{ANY_KEY}." if get_origin(field.annotation) is dict else ""
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from fields_of(kind, f"{prefix}{name}.{key}")


def _nearest(model: type[BaseModel], name: str) -> str | None:
    """The right name in the wrong table comes before a name that only looks alike."""
    table, _, last = name.lower().replace("-", "_").rpartition(".")
    key = _table(name).rpartition(".")[2] or ANY_KEY
    names = [each.replace(ANY_KEY, key) for each, _ in fields_of(model)]
    beside = {each.rpartition(".")[2]: each for each in names if _table(each).lower() == table}
    if close := difflib.get_close_matches(last, beside, n=1, cutoff=0.8):
        return beside[close[0]]
    moved = [each for each in names if each.rpartition(".")[2] == last]
    found = moved or difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    return found[0] if found else None


def _table(name: str) -> str:
    return name.rpartition(".")[0]


def _remedy(model: type[BaseModel], name: str, value: object, spelt: Callable[[str], str]) -> str:
    if isinstance(value, dict) and value and value.keys() <= model.model_fields.keys():
        return "What it holds belongs at the top, in no table."
    right = _nearest(model, name)
    if right is None:
        return "Remove it. The settings are listed in docs/settings.md."
    above = ", at the top, in no table" if _table(name) and not _table(right) else ""
    return f"Did you mean `{spelt(right)}`{above}?"
