"""These functions vary one argument. An edit is JSON, so that every run can make the same one.

The gate itself imports `edits` and `mixed` to vary JavaScript's arguments, so this module
imports no other hook.
"""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

MAX_LITERAL = 2000
_SCALARS = (str, bytes, int, float, bool, type(None))


def is_plain(value: Any, depth: int = 4) -> bool:
    """Whether it is small, and can be written as a literal."""
    kind = type(value)
    if kind in _SCALARS:
        small = value.bit_length() < 200 if kind is int else len(repr(value)) <= MAX_LITERAL
        return small and (kind is not float or value - value == 0)
    if kind not in (list, tuple, set, dict) or not depth or len(value) > 50:
        return False
    return all(is_plain(each, depth - 1) for each in (value.items() if kind is dict else value))


def apply(edit: list[Any], place: Any, values: Any, texts: Any, names: dict[str, Any]) -> None:
    """Changes one of a call's `values`, and its text. `names` are those that the test has."""
    if edit[0] == "value":
        values[place], texts[place] = eval(edit[1], names), edit[1]
    elif edit[0] == "omit":
        del values[place], texts[place]
    elif edit[0] == "iterator":
        values[place], texts[place] = iter(values[place]), f"iter({texts[place]})"
    elif edit[0] == "field":
        was, new = values[place], {edit[1]: ast.literal_eval(edit[2])}
        if isinstance(was, tuple):
            values[place] = type(was)(**{**was._asdict(), **new})  # type: ignore[attr-defined]
            texts[place] = f"{texts[place]}._replace({edit[1]}={edit[2]})"
        else:
            values[place] = dataclasses.replace(was, **new)
            texts[place] = f"dataclasses.replace({texts[place]}, {edit[1]}={edit[2]})"
    elif edit[0] == "twice":
        values[place], texts[place] = values[place] * 2, f"{texts[place]} * 2"
    else:
        bounds = ":".join("" if each is None else str(each) for each in edit[1:])
        values[place] = values[place][slice(*edit[1:])]
        texts[place] = f"{texts[place]}[{bounds}]"


def edits(argument: dict[str, Any], others: list[str], stock: Any) -> Iterator[list[Any]]:
    """`others` are what other tests pass in this place, and `stock` is a `TextStock`."""
    found: list[list[Any]] = [["iterator"]] * argument["iterable"]
    found += [["omit"]] * isinstance(argument["place"], str)
    texts: Iterator[str] = iter(others)
    if argument["literal"]:
        texts = mixed(map(repr, _near(ast.literal_eval(argument["text"]), stock)), texts)
    elif argument["sequence"]:
        found += [["slice", None, 0], ["slice", None, 1], ["slice", None, None, -1], ["twice"]]
    fields = (_of_field(name, text, stock) for name, text in argument.get("fields", {}).items())
    values = (["value", text] for text in texts if text != argument["text"])
    return chain(found, mixed(values, *fields))


def _of_field(name: str, text: str, stock: Any) -> Iterator[list[Any]]:
    texts = map(repr, _near(ast.literal_eval(text), stock))
    return (["field", name, each] for each in texts if each != text)


def mixed(*sources: Any) -> Iterator[Any]:
    """One from each in turn."""
    gap = object()
    turns = zip_longest(*sources, fillvalue=gap)
    return (each for each in chain.from_iterable(turns) if each is not gap)


def _near(value: Any, stock: Any) -> Iterator[Any]:
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float):
        limits = [each + step for each in stock.numbers for step in (0, 1, -1)]
        steps = [0, -value, value + 1, value - 1, 1, -1, value * 2, value + 0.5, value * 10 + 5]
        steps += [value / 10, *([value * 1000, 999_999] if value >= 1000 else [])]
        yield from map(kind, mixed(steps, (each for each in limits if abs(each) <= 10**6)))
    elif kind is str:
        yield from stock.near(value)
    elif kind is bytes:
        yield from (each.encode() for each in stock.near(value.decode("latin-1")))
    elif kind is dict:
        fewer = ({k: v for k, v in value.items() if k != key} for key in value)
        yield from mixed([{}], fewer, *(_at_key(value, key, stock) for key in list(value)[:4]))
    elif kind in (list, tuple, set):
        items = sorted(value, key=repr) if kind is set else list(value)
        shapes = [[], items[::-1], items[:1], items + items[:1], items[1:], items[:-1]]
        shapes += [items[1:] + items[:1], items[:1] * len(items), items[:1] + items, items * 3]
        # A tuple is most often a record, whose length is part of its type.
        shapes = [] if kind is tuple and len(items) < 4 else shapes
        places = sorted({0, len(items) // 2, len(items) - 1}) if items else []
        yield from map(kind, mixed(shapes, *(_at(items, place, stock) for place in places)))


def _at(items: list[Any], place: int, stock: Any) -> Iterator[list[Any]]:
    return ([*items[:place], new, *items[place + 1 :]] for new in _near(items[place], stock))


def _at_key(value: dict[Any, Any], key: Any, stock: Any) -> Iterator[dict[Any, Any]]:
    return ({**value, key: new} for new in _near(value[key], stock))
