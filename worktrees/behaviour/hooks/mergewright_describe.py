"""These functions turn values into text that holds no address, temporary path or set order."""

from __future__ import annotations

import dis
import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from itertools import chain, islice
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

MAX_TEXT = 1500
MAX_ITEMS = 1000
MAX_ATTRIBUTES = 12
MAX_PARTS = 40
MAX_INNER = 4
"""Items of one container that are looked into."""
_ROOT = re.escape(os.environ["MERGEWRIGHT_ROOT"])
_ADDRESS = r"(?<= at )0x[0-9a-fA-F]+|\b(0x)?(7f|55|56)[0-9a-f]{10}\b"
_VARYING = re.compile(rf"{_ADDRESS}|(?<= id=')\d+|{_ROOT}|(?<![\w/.-])/[\w/.-]*/varied-[\w/-]+")
_LIBRARY = re.compile(r"/lib(64)?/python\d|^<frozen ")
_PICKLE = re.compile(rb"\x80[\x02-\x05].+\.", re.DOTALL)
_CONTAINERS = (list, tuple, set, frozenset, dict)
_OPAQUE = (type, ModuleType, FunctionType, BuiltinFunctionType, MethodType)


def steady(text: str) -> str:
    if len(text) < 10 and text.isascii():
        return text
    text = _VARYING.sub("…", text).encode(errors="backslashreplace").decode()
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}… ({zlib.crc32(text.encode()):x})"


def describe(value: Any) -> str:
    try:
        return steady(_text(value, 5))
    except Exception:
        return "<object>"


def _text(value: Any, depth: int) -> str:
    kind: Any = type(value)
    if kind in _CONTAINERS:
        if not depth or not value:
            return "…" if value else repr(value)
        if kind is dict:
            pairs = islice(value.items(), MAX_ITEMS)
            items = [f"{_text(k, depth - 1)}: {_text(v, depth - 1)}" for k, v in pairs]
        else:
            items = [_text(each, depth - 1) for each in islice(value, MAX_ITEMS)]
        items += [f"… {len(value)} in all"] * (len(value) > MAX_ITEMS)
        if kind is tuple:
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        # Equal dicts and sets are alike, in whatever order they were filled.
        return f"[{', '.join(items)}]" if kind is list else f"{{{', '.join(sorted(items))}}}"
    if kind is bytes and _PICKLE.fullmatch(value):
        return "<pickle>"  # what counts is the object that comes back
    if hasattr(kind, "__next__") or hasattr(kind, "__anext__") or hasattr(kind, "__await__"):
        return "<lazy>"
    if issubclass(kind, _OPAQUE):
        return f"<{value.__name__}>" if issubclass(kind, type) else "<callable>"
    if kind.__repr__ is object.__repr__:
        return "<object>" if kind.__name__.startswith("_") else f"<{kind.__name__}>"
    if kind in (Counter, defaultdict):
        return f"{kind.__name__}({_text(dict(value), depth)})"
    return _in_order(repr(value), value, depth)


def _in_order(text: str, value: Any, depth: int) -> str:
    """An object's own text, with the sets and dicts that it quotes sorted like any others."""
    if depth and "{" in text:
        for part in value if isinstance(value, tuple) else _held(value).values():
            is_data = issubclass(type(part), _CONTAINERS) or is_dataclass(type(part))
            if is_data and "{" in (quoted := repr(part)) and quoted in text:
                text = text.replace(quoted, _text(part, depth - 1))
    return text


def _held(value: Any) -> dict[str, Any]:
    """What is in its slots and its dict. None of its own code runs."""
    held: dict[str, Any] = {}
    for kind in (each for each in type(value).__mro__ if "__slots__" in vars(each)):
        for name, slot in vars(kind).items():
            if type(slot) is MemberDescriptorType:
                with suppress(AttributeError):
                    held[name] = slot.__get__(value)
    with suppress(AttributeError, TypeError):
        held.update(object.__getattribute__(value, "__dict__"))
    return held


def is_object(value: Any) -> bool:
    """Whether its class may be the project's."""
    kind = type(value)
    is_ours = not str(kind.__module__).startswith(("builtins", "_pytest", "unittest"))
    return is_ours and not issubclass(kind, _OPAQUE)


def attributes(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """An object's public data. Private state is free to change."""
    own = _public(name, value) if is_object(value) else []
    inner = (part for each in own or [(name, value)] for part in _unsaid(*each, depth=3))
    return ((place, describe(part)) for place, part in islice(chain(own, inner), MAX_PARTS))


def _public(name: str, value: Any) -> list[tuple[str, Any]]:
    held = _held(value).items()
    return [(f"{name}.{k}", v) for k, v in held if not str(k).startswith("_")][:MAX_ATTRIBUTES]


def _unsaid(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """The data of the objects in a value whose text gives no more than their class."""
    kind: Any = type(value)
    parts = []
    if kind in (list, tuple, dict):
        items = islice(value.items() if kind is dict else enumerate(value), MAX_INNER)
        parts = [(f"{name}[{key!r}]", each) for key, each in items if type(key) in (str, int)]
    elif kind.__repr__ is object.__repr__ and is_object(value):
        yield from (parts := _public(name, value))
    for place, part in parts if depth else ():
        yield from _unsaid(place, part, depth - 1)


def describe_error(error: BaseException) -> str:
    """The message counts only if the project's own `raise` gave it.

    The wording of the interpreter or of a library is no behaviour of the project's.
    """
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code if last else None
    raised = last and code and code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    is_own = code and not _LIBRARY.search(code.co_filename)
    name = type(error).__name__
    try:
        return steady(f"{name}: {error}" if raised and is_own and str(error) else name)
    except Exception:
        return name
