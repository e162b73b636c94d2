"""These functions say what can be varied in a call, and what more to ask of an object."""

from __future__ import annotations

import ast
import copy
import dataclasses
import inspect
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import mergewright_edits as edits  # type: ignore[import-not-found]
import mergewright_rewrite as rewrite  # type: ignore[import-not-found]

_TOOLS = re.compile(
    r"_?(builtins|pytest|unittest|mock|os|posix\w*|shutil|time|re|warnings|pickle)\b"
)
_STANDARD = ast.__file__.rpartition("/")[0]
_HOLD_INPUT = ("write", "iter", "range", "dict")
_SAMPLES = {"bool": ["True", "False"], "int": ["0", "1", "2"], "str": ["''", "'a'"]}
_COPIES = {
    "copy.deepcopy({})": copy.deepcopy,
    "pickle.loads(pickle.dumps({}))": lambda value: pickle.loads(pickle.dumps(value)),
}
_PROTOCOLS: dict[str, dict[str, Any]] = {
    "hash|eq": {"bool(hash({}) | 1)": lambda value: bool(hash(value) | 1)},
    "str": {"str({})": str},
    "len": {"len({})": len},
    "bool|len": {"bool({})": bool},
    "(deep)?copy|[gs]etstate|reduce(_ex)?|getnewargs|new|slots|getattr": _COPIES,
}
_signatures: dict[str, list[Any]] = {}


def takes_input(function: Any) -> bool:
    """Whether its arguments are the project's input, and not the test's own machinery."""
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or type(owner).__module__
    return not _TOOLS.match(str(module)) or getattr(function, "__name__", "") in _HOLD_INPUT


def is_standard(function: Any) -> bool:
    """Whether it comes with Python."""
    module = sys.modules.get(getattr(function, "__module__", None) or "builtins")
    file = getattr(module, "__file__", None) or _STANDARD
    return bool(module) and file.startswith(_STANDARD) and "-packages" not in file


def asserted_mock(function: Any) -> Any:
    """The mock that it asserts about, if it is one such as `assert_called_with`."""
    is_mocks = getattr(function, "__module__", None) in ("unittest.mock", "mock.mock")
    if not (is_mocks and (inspect.ismethod(function) or inspect.isfunction(function))):
        return None
    if not function.__name__.startswith("assert_"):
        return None
    if inspect.ismethod(function):
        return function.__self__
    return inspect.getclosurevars(function).nonlocals.get("mock")  # made by `autospec`


def outline(function: Any, values: dict[Any, Any], nodes: dict[Any, Any], lines: Any) -> Any:
    """The callee's name, the arguments that it got, and values for the options that it did not."""
    name = str(getattr(function, "__qualname__", type(function).__name__))
    parameters = _parameters(function, name)
    by_place = {place: _parameter(parameters, place) for place in values}
    given = {each.name for each in by_place.values() if each}
    return {
        "name": name,
        "given": [_argument(p, v, by_place[p], nodes.get(p), lines) for p, v in values.items()],
        "options": {
            each.name: _instead_of_default(each)
            for each in parameters
            if each.default is not each.empty and each.name not in given
            if each.kind is not each.POSITIONAL_ONLY and not each.name.startswith("_")
        },
    }


def steps(node: Any, lines: Any, function: Any, changed: list[str]) -> list[int | str]:
    """How else a method could be called: a number of times, or after a changed one, by name.

    The second kind shows a result that is kept when it should not be.
    """
    if not inspect.ismethod(function):
        return []
    if rewrite.span(node, lines) not in rewrite.statements:
        return [2]
    others = (name for name in changed if name != function.__name__ and name[0] != "_")
    return [0, 2, *(name for name in others if _needs_nothing(function.__self__, name))]


def _needs_nothing(owner: Any, name: str) -> bool:
    with suppress(Exception):
        method = getattr(type(owner), name)
        return inspect.isfunction(method) and bool(inspect.signature(method).bind(owner))
    return False


def _parameters(function: Any, name: str) -> list[Any]:
    key = f"{getattr(function, '__module__', '')}.{name}.{type(function).__name__}"
    if key not in _signatures:
        _signatures[key] = []
        with suppress(Exception):
            _signatures[key] += inspect.signature(function).parameters.values()
    return _signatures[key]


def _parameter(parameters: list[Any], place: Any) -> Any:
    if not isinstance(place, int):
        return next((each for each in parameters if each.name == place), None)
    rest = (each for each in parameters[: place + 1] if each.kind is each.VAR_POSITIONAL)
    return next(rest, parameters[place] if place < len(parameters) else None)


def _argument(place: Any, value: Any, parameter: Any, node: Any, lines: Any) -> dict[str, Any]:
    is_literal = edits.is_plain(value) and value != set()
    is_portable = isinstance(node, (ast.Call, ast.Attribute, ast.Lambda)) or isinstance(value, type)
    text = rewrite.source(node, lines) if is_portable and node and not is_literal else ""
    return {
        "place": place,
        "name": parameter.name if parameter and isinstance(place, int) else place,
        "text": repr(value) if is_literal else text,
        "literal": is_literal,
        "sequence": type(value) in (list, tuple),
        "iterable": _takes_iterator(value, parameter),
        "fields": {} if isinstance(node, ast.Call) else _fields(value),
    }


def _fields(value: Any) -> dict[str, str]:
    """Of a dataclass or a named tuple, which its constructor can make again with another."""
    held = {}
    with suppress(Exception):
        if dataclasses.is_dataclass(type(value)):
            held = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        elif issubclass(type(value), tuple):
            held = {**value._asdict()}
    held = {name: each for name, each in held.items() if not name.startswith("_")}
    return {name: repr(v) for name, v in held.items() if edits.is_plain(v) and v != set()}


def _takes_iterator(value: Any, parameter: Any) -> bool:
    if type(value) not in (list, tuple, range, str):
        return False
    if parameter and parameter.annotation is not parameter.empty:
        return "Itera" in str(parameter.annotation) and type(value) is not str
    name = parameter.name if parameter else ""
    return "iter" in name or (type(value) in (list, range) and not name.startswith("seq"))


def _instead_of_default(parameter: Any) -> list[str]:
    default = parameter.default
    if type(default) is bool:
        return [repr(not default)]
    if type(default) in (int, float):
        return [repr(each) for each in {default * 0, default + 1, default - 1} - {default}]
    words = re.findall(r"\w+", str(parameter.annotation)) if default is None else []
    kinds = [word for word in words if word not in ("t", "typing", "Optional", "Union", "None")]
    return _SAMPLES.get(kinds[0], []) if kinds else []


def questions(value: Any, changed: list[str]) -> Iterator[tuple[str, Any]]:
    """The changed properties and protocols of an object, which a test need not have tried."""
    for methods, asked in _PROTOCOLS.items():
        if any(re.fullmatch(f"__({methods})__", name) for name in changed):
            yield from asked.items()
    for name in changed:
        if not name.startswith("_") and isinstance(getattr(type(value), name, None), property):
            yield f"{{}}.{name}", getattr(type(value), name).fget
