"""This module makes the changed functions note each statement that runs. Tracing is slower."""

from __future__ import annotations

import ast
import builtins
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]

_NOTE = "__mergewright_ran__"
ran: set[int] = set()
"""The statements that ran since this was last cleared, as places in `statements`."""
statements: list[list[str]] = []
"""The lines of each, as `file:line`."""


def watch(sources: dict[str, bytes], watched: dict[str, list[int]]) -> None:
    def compiled(filename: str) -> Any:
        path = loading.which(sources, filename)
        if not path or not watched[path]:
            return None
        tree = ast.parse(sources[path], filename)
        _mark(tree, path, set(watched[path]), is_inside=False)
        return compile(tree, filename, "exec", dont_inherit=True)

    setattr(builtins, _NOTE, ran.add)
    loading.replace_code(compiled)


def _mark(node: Any, path: str, lines: set[int], *, is_inside: bool) -> None:
    is_function = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    if is_function and node.lineno not in lines:
        return
    is_inside |= is_function
    for part in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        _mark(part, path, lines, is_inside=is_inside)
    for name in ("body", "orelse", "finalbody"):
        block = getattr(node, name, [])
        for each in block:
            _mark(each, path, lines, is_inside=is_inside)
        if is_inside and block:
            # The first note of a block stands for its heading too: `def`, `else` or `except`.
            skip = int(is_function and ast.get_docstring(node) is not None)
            is_headed = is_function or isinstance(node, ast.ExceptHandler)
            heading = range(node.lineno, block[0].lineno) if is_headed else range(0)
            for place in range(len(block) - 1, skip - 1, -1):
                block.insert(place, _note(block[place], path, heading if place == skip else ()))


def _note(statement: Any, path: str, heading: Any) -> Any:
    inner = getattr(statement, "body", None) or [c.pattern for c in getattr(statement, "cases", ())]
    last = max(inner[0].lineno - 1, statement.lineno) if inner else statement.end_lineno
    statements.append([f"{path}:{n}" for n in (*heading, *range(statement.lineno, last + 1))])
    call = ast.Call(ast.Name(_NOTE, ast.Load()), [ast.Constant(len(statements) - 1)], [])
    return ast.fix_missing_locations(ast.copy_location(ast.Expr(call), statement))
