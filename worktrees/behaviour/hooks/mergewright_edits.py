"""These functions vary one argument. An edit is JSON, so that every run can make the same one.

The gate itself imports `edits`, `apply` and `mixed` to vary JavaScript's arguments, so this module
imports no other hook.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

MAX_LITERAL = 2000
_SCALARS = (str, bytes, int, float, bool, type(None))
_TOKEN = re.compile(r"\w+|[^\w\s]")


def is_plain(value: Any, depth: int = 4) -> bool:
    """Whether it is small, and can be written as a literal."""
    kind = type(value)
    if kind in _SCALARS:
        small = value.bit_length() < 200 if kind is int else len(repr(value)) <= MAX_LITERAL
        return small and (kind is not float or value - value == 0)
    if kind not in (list, tuple, set, dict) or not depth or len(value) > 50:
        return False
    return all(is_plain(each, depth - 1) for each in (value.items() if kind is dict else value))


def apply(edit: list[Any], value: Any) -> Any:
    if edit[0] == "value":
        return set() if edit[1] == "set()" else ast.literal_eval(edit[1])
    if edit[0] == "iterator":
        return iter(value)
    return value * 2 if edit[0] == "twice" else value[slice(*edit[1:])]


def edits(value: Any, constants: list[Any], others: list[Any]) -> list[list[Any]]:
    """`constants` are those of the diff, and `others` what other tests pass in this place."""
    found: list[list[Any]] = [["iterator"]] if type(value) is list else []
    if is_plain(value):
        borrowed = (each for each in others[:3] if type(each) is type(value))
        texts = dict.fromkeys(map(repr, mixed(_near(value, constants), borrowed)))
        found += (["value", text] for text in texts if text != repr(value))
    elif type(value) in (list, tuple) and value:
        found += [["slice", 0], ["slice", 1], ["slice", None, None, -1], ["twice"]]
    return found


def mixed(*sources: Any) -> Iterator[Any]:
    """One from each in turn."""
    gap = object()
    return (each for each in chain(*zip_longest(*sources, fillvalue=gap)) if each is not gap)


def _near(value: Any, constants: list[Any]) -> Iterator[Any]:
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float):
        limits = [each + step for each in constants if type(each) is not str for step in (0, 1, -1)]
        steps = [0, -value, value + 1, value - 1, 1, -1, value * 2, value + 0.5, value * 10 + 5]
        yield from map(kind, mixed(steps, (each for each in limits if abs(each) <= 10**6)))
    elif kind is str:
        yield from _strings(value, constants)
    elif kind is bytes:
        yield from (each.encode() for each in _strings(value.decode("latin-1"), constants))
    elif kind is dict:
        fewer = ({k: v for k, v in value.items() if k != key} for key in value)
        yield from mixed([{}], fewer, *(_at_key(value, key, constants) for key in list(value)[:4]))
    elif kind in (list, tuple, set):
        items = sorted(value, key=repr) if kind is set else list(value)
        shapes = [[], items[::-1], items[:1], items + items[:1], items[1:], items[:-1]]
        # A tuple is most often a record, whose length is part of its type.
        shapes = [] if kind is tuple and len(items) < 4 else shapes
        places = sorted({0, len(items) // 2, len(items) - 1}) if items else []
        yield from map(kind, mixed(shapes, *(_at(items, place, constants) for place in places)))


def _at(items: list[Any], place: int, constants: list[Any]) -> Iterator[list[Any]]:
    return ([*items[:place], new, *items[place + 1 :]] for new in _near(items[place], constants))


def _at_key(value: dict[Any, Any], key: Any, constants: list[Any]) -> Iterator[dict[Any, Any]]:
    return ({**value, key: new} for new in _near(value[key], constants))


def _strings(text: str, constants: list[Any]) -> Iterator[str]:
    half = len(text) // 2
    whole = ["", f"-{text}", f" {text}", f"{text} ", text.upper(), text.lower(), f"{text}é"]
    whole += [text[:-1], text[1:], f"{text[:half]} {text[half:]}", text * 2, f"{text}\n"]
    whole += [text[:half], text[:1], f"{text[:half]}ß{text[half:]}", text.replace(" ", "\t")]
    words = [each for each in constants if type(each) is str]
    joined = (new for word in words for new in (word, text + word, word + text))
    lines = text.splitlines(keepends=True)[:40]
    fewer = ("".join(lines[:n] + lines[n + 1 :]) for n in range(len(lines)) if len(lines) > 1)
    return mixed(whole, _by_token(text, words), joined, fewer)


def _by_token(text: str, words: list[str]) -> Iterator[str]:
    tokens = list(_TOKEN.finditer(text))
    names = [token[0] for token in tokens if token[0].isidentifier()]

    def replaced(token: Any) -> Iterator[str]:
        old = token[0]
        if old.isdecimal() and len(old) < 20:
            news = ["0", f"-{old}", str(int(old) + 1), f"0{old}", old[:-1], f"{old}0"]
        else:
            news = ["", f" {old} ", old * 2, *(names[:2] if old.isidentifier() else ())]
        return (text[: token.start()] + new + text[token.end() :] for new in mixed(news, words))

    return mixed(*map(replaced, tokens[:: len(tokens) // 12 + 1]))
