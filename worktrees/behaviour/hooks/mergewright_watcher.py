"""A watcher sees each call and assertion of one run of a test, and varies some arguments."""

from __future__ import annotations

import ast
import operator
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import mergewright_calls as calls  # type: ignore[import-not-found]
import mergewright_edits as edits  # type: ignore[import-not-found]
import mergewright_paths as paths  # type: ignore[import-not-found]
import mergewright_rewrite as rewrite  # type: ignore[import-not-found]
from mergewright_bounds import CallStopped  # type: ignore[import-not-found]
from mergewright_describe import (  # type: ignore[import-not-found]
    attributes,
    describe,
    describe_error,
    is_object,
    steady,
)

MAX_SEEN = 150
MAX_AFTER = 16
"""Observations in the test's own file, after the call that was varied."""
MAX_VISITS = 20
"""Of one place in a test, as in a loop."""
MAX_UNSEEN = 200
_COMPARISONS = {
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.In: ("in", lambda item, whole: item in whole),
    ast.NotIn: ("not in", lambda item, whole: item not in whole),
}


class SeenEnough(BaseException):
    """It ends a test whose rest would show nothing more."""


class Watcher:
    def __init__(self, test: str, change: Any, members: list[str], *, outlines: bool) -> None:
        """`change` lists edits: a call, a place and what to do there, or no place and a step.

        `members` are the changed names in classes. With `outlines`, the calls are kept.
        """
        self.change, self.members, self.outlines = change or [], members, outlines
        self._home = test.partition("::")[0] + ":"
        self.varied: list[str] = []
        self.seen: list[dict[str, Any]] = []
        self.calls: list[dict[str, Any]] = []
        self.useful = 0
        """How many of the calls were made before changed code last ran."""
        self.lines: set[str] = set()
        self.stopped = self.done = False
        self._path: list[str] = []
        self._visits: Counter[str] = Counter()
        self._texts: dict[tuple[int, ...], str] = {}
        self._edited: list[tuple[tuple[int, ...], str, str]] = []
        """The place of each varied call, and its text as written and as made."""
        self._error: BaseException | None = None
        self._unseen = self._seen_at_home = 0

    def call(self, site: str, function: Any) -> Any:
        def watched_call(*args: Any, **options: Any) -> Any:
            return self._call(site, function, {**dict(enumerate(args)), **options})

        code = getattr(function, "__code__", None)
        is_helper = getattr(code, "co_filename", None) in rewrite.rewritten
        is_helper |= not site.startswith(self._home) and calls.is_standard(function)
        return function if is_helper or self.done else watched_call

    def _call(self, site: str, function: Any, values: dict[Any, Any]) -> Any:
        node, lines = rewrite.sites[site]
        nodes = {**dict(enumerate(node.args)), **{each.arg: each.value for each in node.keywords}}
        if getattr(function, "only_looks", False):
            return self._look(site, function, list(values.values())[: function.only_looks], nodes)
        if (mock := calls.asserted_mock(function)) is not None:
            name = self._text(getattr(node.func, "value", node.func), lines)
            return self.record(self._key(site), f"{name}.mock_calls", list(mock.mock_calls))
        if not (key := self._key(site)):
            return _invoke(function, values)
        texts = {place: self._shown(v, nodes.get(place), lines) for place, v in values.items()}
        is_varied = self._vary(key, values, texts, sys._getframe(2))
        listed = (
            text if type(place) is int else f"{place}={text}" for place, text in texts.items()
        )
        text = steady(f"{self._text(node.func, lines)}({', '.join(listed)})")
        self._texts[rewrite.span(node, lines)] = text
        if is_varied:
            self._edited.append((rewrite.span(node, lines), rewrite.source(node, lines), text))
        step = next((each[2] for each in self.change if each[:2] == [key, None]), 1)
        said = {0: f"without {text}", 2: f"{text} twice"}.get(step, text)
        if isinstance(step, str):
            said = f"{self._text(getattr(node.func, 'value', node.func), lines)}.{step}(); {text}"
            self._call_first(function, step)
        self.varied += [said] * is_varied
        if self.outlines and calls.takes_input(function):
            self.calls.append({"key": key, **calls.outline(function, values, nodes, lines)})
            self.calls[-1]["steps"] = calls.steps(node, lines, function, self.members)
        if not step:
            return None
        try:
            if step == 2:
                _invoke(function, values)
            result = _invoke(function, values)
        except BaseException as error:
            self.failed(key, text, error)
            raise
        held = {_name(nodes.get(place), place): value for place, value in values.items()}
        if isinstance(node.func, ast.Attribute):
            held[_name(node.func.value, "self")] = getattr(function, "__self__", None)
        self.record(key, text, result, held)
        return result

    def _vary(self, key: str, values: dict[Any, Any], texts: dict[Any, str], frame: Any) -> bool:
        mine = [each[1:] for each in self.change if each[0] == key]
        if mine and not self.varied:
            paths.ran.clear()
        for place, edit in (each for each in mine if each[0] is not None):
            try:
                edits.apply(edit, place, values, texts, {**frame.f_globals, **frame.f_locals})
            except Exception:  # a value from another test needs a name that this one lacks
                self._give_up()
        return bool(mine)

    def _call_first(self, function: Any, name: str) -> None:
        try:
            getattr(function.__self__, name)()
        except Exception:  # it is too early for that, or only the other source has the method
            self._give_up()

    def _give_up(self) -> None:
        self.varied, self.done = [], True
        raise SeenEnough from None

    def store(self, site: str, value: Any) -> Any:
        """A value that is assigned, or the key that it is assigned to."""
        if not site.startswith(self._home):
            return value
        node, lines = rewrite.sites[site]
        is_key = isinstance(node, ast.Subscript)
        target = rewrite.source(node.value if is_key else node.targets[0], lines)
        key, values, texts = self._key(site), {0: value}, {0: describe(value)}
        if key and self._vary(key, values, texts, sys._getframe(1)):
            was = rewrite.source(node, lines)
            said = f"{target}[{texts[0]}] for {was}" if is_key else f"{target} = {texts[0]}"
            self.varied.append(steady(said))
        if key and self.outlines and edits.is_plain(value):
            self.calls.append(
                {**calls.outline(None, values, {}, lines), "key": key, "name": target}
            )
        return values[0]

    async def wait(self, site: str, awaitable: Any) -> Any:
        key, text = self._key(site), self._text(*rewrite.sites[site])
        try:
            result = await awaitable
        except BaseException as error:
            self.failed(key, text, error)
            raise
        self.record(key, text, result)
        return result

    def see(self, site: str, value: Any) -> Any:
        node, lines = rewrite.sites[site]
        if self._is_news(node, lines):
            self.record(self._key(site), self._text(node, lines), value)
        return value

    def _is_news(self, node: Any, lines: list[bytes]) -> bool:
        is_watched = isinstance(node, ast.Await) or rewrite.span(node, lines) in self._texts
        return not (is_watched or isinstance(node, ast.Constant))

    def missed(self, site: str) -> None:
        """An assertion's operand raised an error, outside any call."""
        error = sys.exc_info()[1]
        if error and error is not self._error:
            self.failed(self._key(site), self._text(*rewrite.sites[site]), error)

    def compare(self, site: str, left: Any, right: Any) -> None:
        node, lines = rewrite.sites[site]
        self._compare(site, type(node.ops[0]), [left, right], [node.left, *node.comparators], lines)

    def _look(self, site: str, function: Any, values: list[Any], nodes: dict[Any, Any]) -> None:
        lines = rewrite.sites[site][1]
        for place, value in enumerate(values):
            if place not in nodes or self._is_news(nodes[place], lines):
                self.record(self._key(site), self._shown(value, nodes.get(place), lines), value)
        if len(values) == 2:
            self._compare(
                f"{site}?", function.compares, values, [nodes.get(0), nodes.get(1)], lines
            )

    def _compare(self, site: str, kind: Any, values: list[Any], nodes: Any, lines: Any) -> None:
        """Between objects, an operator is the project's code."""
        if kind in _COMPARISONS and any(map(is_object, values)):
            sign, operation = _COMPARISONS[kind]
            sides = (self._shown(values[n], nodes[n], lines) for n in (0, 1))
            self._ask(self._key(site), f" {sign} ".join(sides), operation, *values)

    def _ask(self, key: str, text: str, question: Any, *values: Any) -> None:
        if self._wanted(key):
            try:
                self._add(key=key, call=text, outcome=describe(question(*values)))
            except Exception as error:
                self.failed(key, text, error)

    def looked_at(self, name: str, value: Any) -> None:
        self.record(self._key(name), f"what {name} is given", value)

    def record(self, key: str, text: str, value: Any, held: Any = None) -> None:
        if not self._wanted(key):
            return
        state = dict(attributes("result", value))
        for name, each in (held or {}).items():
            if type(each) in (list, dict, set, bytearray):
                state[name] = describe(each)
            state.update(attributes(name, each))
        self._add(key=key, call=text, outcome=describe(value), state=state)
        if self.members and held is not None and is_object(value):
            with suppress(Exception):
                for form, question in calls.questions(value, self.members):
                    self._ask(f"{key}:{form}", form.format(text), question, value)

    def failed(self, key: str, text: str, error: BaseException) -> None:
        self._error = error
        self.stopped |= isinstance(error, (CallStopped, MemoryError))
        if self._wanted(key) and not isinstance(error, SeenEnough):
            said = str(error) if isinstance(error, CallStopped) else describe_error(error)
            self._add(key=key, call=text, outcome=said, is_error=True)

    def _wanted(self, key: str) -> bool:
        return bool(key and (self.varied or not self.change) and not self.done)

    def _add(self, **observation: Any) -> None:
        if paths.ran:
            self._path = sorted({line for each in paths.ran for line in paths.statements[each]})
            self.lines.update(self._path)
            paths.ran.clear()
            self.useful = len(self.calls)
        self._seen_at_home += observation["key"].startswith(self._home)
        self.seen.append({**observation, "path": self._path})

    def _key(self, site: str) -> str:
        """Empty for a visit that is not watched."""
        self._visits[site] += 1
        visits = self._visits[site]
        self._unseen += visits > MAX_VISITS
        is_full = len(self.seen) >= MAX_SEEN or (self.change and self._seen_at_home >= MAX_AFTER)
        if not self.done and (is_full or self._unseen > MAX_UNSEEN):
            self.done = True
            raise SeenEnough
        return f"{site}#{visits}" if visits <= MAX_VISITS else ""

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
        if known := self._texts.get(rewrite.span(node, lines)):
            return known
        text = str(rewrite.source(node, lines))
        for span, written, varied in self._edited:
            if rewrite.holds(node, lines, span):
                text = text.replace(written, varied, 1)
        return text


def _invoke(function: Any, values: dict[Any, Any]) -> Any:
    args = [value for place, value in values.items() if type(place) is int]
    return function(*args, **{place: v for place, v in values.items() if type(place) is not int})


def _name(node: Any, place: Any) -> str:
    return str(getattr(node, "id", f"argument {place + 1}" if isinstance(place, int) else place))
