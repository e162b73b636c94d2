"""This hook puts counters into the changed statements as their file is imported.

It sets no trace function, so it runs beside coverage.py, and the other files run at full speed.
"""

from __future__ import annotations

import atexit
import builtins
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]

NAME = "__mergewright__"
_PLAN = loading.read_plan("python.json")
_SOURCES = {path: bytes.fromhex(file["source"]) for path, file in _PLAN.items()}
_getpid = os.getpid
_traced: set[str] = set()
_points: list[tuple[str, int, str]] = []
"""A counter names its point by its place here, since a number is the quickest key."""


class Counters(dict):  # type: ignore[type-arg]
    """Looking a point up counts it. Only a test's first visit runs any Python."""

    test = ""
    owner = 0
    has_run_a_test = False

    def __missing__(self, point: int) -> bool:
        self[point] = True
        if not self.test or self.owner != _getpid():
            loading.send(test=self.test, hits=[_points[point]])
        return True

    @contextmanager
    def during(self, test: str) -> Iterator[None]:
        self.clear()
        self.test, self.owner = test, _getpid()
        began = process_time()
        try:
            yield
        finally:
            hits, self.test = [_points[point] for point in list(self)], ""
            self.clear()
            if hits or not self.has_run_a_test:
                loading.send(test=test, hits=hits, seconds=max(process_time() - began, 0))
            self.has_run_a_test = True


COUNTERS = Counters()


def _compiled(filename: str) -> Any:
    path = loading.which(_SOURCES, filename)
    if path is None:
        return None
    import ast

    try:
        tree = ast.parse(_SOURCES[path], filename)
    except (SyntaxError, ValueError):
        return None
    lines, first = set(_PLAN[path]["lines"]), len(_points)

    def counter(node: Any, branch: str = "") -> Any:
        _points.append((path, node.lineno, branch))
        return ast.Subscript(ast.Name(NAME, ast.Load()), _index(ast, len(_points) - 1), ast.Load())

    def counted(body: list[Any]) -> Iterator[Any]:
        for node in body:
            if node.lineno in lines and not _must_come_first(ast, node):
                yield _placed(ast, ast.Expr(counter(node)), node)
                for part in _conditions(ast, node):
                    yes, no = (
                        counter(part, f"{part.col_offset} {way}") for way in ("true", "false")
                    )
                    choice = ast.IfExp(part.test, yes, ast.UnaryOp(ast.Not(), no))
                    part.test = _placed(ast, choice, part.test)
            yield node

    for holder in list(ast.walk(tree)):
        for name, value in ast.iter_fields(holder):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(holder, name, list(counted(value)))
    _traced.add(path)
    loading.send(watched=_points[first:])
    return compile(tree, filename, "exec", dont_inherit=True)


def _index(ast: Any, value: Any) -> Any:
    return ast.Constant(value) if sys.version_info[:2] > (3, 8) else ast.Index(ast.Constant(value))


def _placed(ast: Any, new: Any, old: Any) -> Any:
    return ast.fix_missing_locations(ast.copy_location(new, old))


def _must_come_first(ast: Any, node: Any) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.ImportFrom)


def _conditions(ast: Any, statement: Any) -> list[Any]:
    values = [node for node in ast.iter_child_nodes(statement) if isinstance(node, ast.expr)]
    found = [node for value in values for node in ast.walk(value) if isinstance(node, ast.IfExp)]
    return [statement, *found] if isinstance(statement, ast.If) else found


def _pytest_plugin() -> Any:
    from pluggy import HookimplMarker

    hook = HookimplMarker("pytest")

    class Plugin:
        @hook(hookwrapper=True, tryfirst=True)
        def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
            with COUNTERS.during(loading.id_of(item)):
                yield

    return Plugin()


def _tell_bypassed() -> None:
    """A script, or a plugin that pytest rewrites, is loaded without the counters."""
    modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
    names = [*sys.argv[:1], *(vars(module).get("__file__") for module in modules)]
    found = {loading.which(_SOURCES, name) for name in names if isinstance(name, str)}
    if bypassed := found - _traced - {None}:
        loading.send(bypassed=sorted(bypassed))


setattr(builtins, NAME, COUNTERS)
loading.replace_code(_compiled)
loading.join_pytest(_pytest_plugin)
loading.join_unittest(COUNTERS.during, lambda: bool(COUNTERS.test))
atexit.register(_tell_bypassed)
