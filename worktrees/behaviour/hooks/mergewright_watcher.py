"""A watcher sees each call and assertion of one run of a test, and varies one argument."""

from __future__ import annotations

import ast
import re
from collections import Counter
from typing import Any

import mergewright_edits as edits  # type: ignore[import-not-found]
import mergewright_rewrite as rewrite  # type: ignore[import-not-found]
from mergewright_bounds import CallStopped  # type: ignore[import-not-found]
from mergewright_describe import (  # type: ignore[import-not-found]
    attributes,
    describe,
    describe_error,
    steady,
)

MAX_SEEN = 80
MAX_VISITS = 8
"""Of one place in a test, as in a loop."""
_TOOLS = re.compile(r"(builtins|_?pytest|unittest|mock|os|posix\w*|shutil|time|re|warnings)\b")


class Watcher:
    def __init__(self, change: list[Any] | None, watched: Any) -> None:
        """`change` is a call, an argument's place and an edit. `watched` gives a code's file."""
        self.change, self.watched = change, watched
        self.varied = ""
        self.seen: list[dict[str, Any]] = []
        self.arguments: list[list[Any]] = []
        self.useful = 0
        """How many of the arguments were passed before changed code last ran."""
        self.lines: set[str] = set()
        self.stopped = False
        self._fresh: set[str] = set()
        self._path: list[str] = []
        self._visits: Counter[str] = Counter()
        self._texts: dict[tuple[int, ...], str] = {}

    def trace(self, frame: Any, event: str, _: Any) -> Any:
        path = self.watched(frame.f_code)
        if path is None:
            return None
        self.useful = len(self.arguments)
        if event in ("call", "line") and (self.varied or not self.change):
            self._fresh.add(f"{path}:{frame.f_lineno}")
        return self.trace

    def call(self, site: str, function: Any) -> Any:
        def watched_call(*args: Any, **options: Any) -> Any:
            return self._call(site, function, dict(enumerate(args)), options)

        code = getattr(function, "__code__", None)
        is_helper = getattr(code, "co_filename", None) in rewrite.rewritten
        return function if is_helper else watched_call

    def _call(self, site: str, function: Any, args: dict[int, Any], options: Any) -> Any:
        node, lines = rewrite.sites[site]
        nodes = {**dict(enumerate(node.args)), **{each.arg: each.value for each in node.keywords}}
        if getattr(function, "only_looks", False):
            for place, value in list(args.items())[: function.only_looks]:
                self.record(self._key(site), self._shown(value, nodes.get(place), lines), value)
            return None
        key, values = self._key(site), {**args, **options}
        texts = {place: self._shown(v, nodes.get(place), lines) for place, v in values.items()}
        is_varied = bool(self.change and self.change[0] == key and self.change[1] in values)
        if self.change and is_varied:
            _, place, edit = self.change
            values[place] = new = edits.apply(edit, values[place])
            texts[place] = f"iter({texts[place]})" if edit == ["iterator"] else describe(new)
        name = self._text(node.func, lines)
        listed = (text if place in args else f"{place}={text}" for place, text in texts.items())
        text = self._texts[_span(node, lines)] = steady(f"{name}({', '.join(listed)})")
        self.varied = text if is_varied else self.varied
        if not self.change and key and _takes_input(function):
            self.arguments += ([key, name, place, _kept(v)] for place, v in values.items())
        try:
            result = function(*(values[n] for n in args), **{k: values[k] for k in options})
        except BaseException as error:
            self.failed(key, text, error)
            raise
        held = {_name(nodes.get(place), place): value for place, value in values.items()}
        if isinstance(node.func, ast.Attribute):
            held[_name(node.func.value, "self")] = getattr(function, "__self__", None)
        self.record(key, text, result, held)
        return result

    async def wait(self, site: str, awaitable: Any) -> Any:
        key, text = self._key(site), self._text(*rewrite.sites[site])
        try:
            result = await awaitable
        except BaseException as error:
            self.failed(key, text, error)
            raise
        self.record(key, text, result)
        return result

    def see(self, site: str, value: Any) -> None:
        node, lines = rewrite.sites[site]
        if not isinstance(node, (ast.Constant, ast.Call, ast.Await)):
            self.record(self._key(site), self._text(node, lines), value)

    def looked_at(self, name: str, value: Any) -> None:
        self.record(self._key(name), f"what {name} is given", value)

    def record(self, key: str, text: str, value: Any, held: Any = None) -> None:
        if self._wanted(key):
            state = dict(attributes("result", value))
            for name, each in (held or {}).items():
                if type(each) in (list, dict, set, bytearray):
                    state[name] = describe(each)
                state.update(attributes(name, each))
            self._add(key=key, call=text, outcome=describe(value), state=state)

    def failed(self, key: str, text: str, error: BaseException) -> None:
        stopped = isinstance(error, (CallStopped, MemoryError))
        self.stopped |= stopped
        if self._wanted(key):
            said = str(error) if isinstance(error, CallStopped) else describe_error(error)
            self._add(key=key, call=text, outcome=said, is_error=True)

    def _wanted(self, key: str) -> bool:
        return bool(key and (self.varied or not self.change) and len(self.seen) < MAX_SEEN)

    def _add(self, **observation: Any) -> None:
        if self._fresh:
            self.lines |= self._fresh
            self._path, self._fresh = sorted(self._fresh), set()
        self.seen.append({**observation, "path": self._path})

    def _key(self, site: str) -> str:
        self._visits[site] += 1
        return f"{site}#{self._visits[site]}" if self._visits[site] <= MAX_VISITS else ""

    def _shown(self, value: Any, node: Any, lines: list[bytes]) -> str:
        is_named = node is not None and not isinstance(node, ast.Starred)
        is_made = isinstance(node, ast.Call) and type(value) is not str
        if is_named and (is_made or not edits.is_plain(value)):
            return self._text(node, lines)
        return repr(value) if type(value) is dict and edits.is_plain(value) else describe(value)

    def _text(self, node: Any, lines: list[bytes]) -> str:
        """The expression, with the values that its calls were last given."""
        if isinstance(node, ast.Attribute):
            return f"{self._text(node.value, lines)}.{node.attr}"
        if isinstance(node, ast.Await):
            return f"await {self._text(node.value, lines)}"
        return self._texts.get(_span(node, lines)) or str(rewrite.source(node, lines))


def _span(node: Any, lines: list[bytes]) -> tuple[int, ...]:
    return id(lines), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def _name(node: Any, place: Any) -> str:
    return str(getattr(node, "id", f"argument {place + 1}" if isinstance(place, int) else place))


def _takes_input(function: Any) -> bool:
    """Whether its arguments are the project's input, and not the test's own machinery."""
    module = getattr(function, "__module__", None) or "builtins"
    return not _TOOLS.match(str(module)) or getattr(function, "__name__", "") == "write"


def _kept(value: Any) -> str:
    """A literal, or for a sequence of objects one that only has its type."""
    if edits.is_plain(value) and value != set():
        return repr(value)
    sequences: dict[Any, str] = {list: "[...]", tuple: "(...,)"}
    return sequences.get(type(value), "None")
