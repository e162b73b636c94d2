"""This module puts a counter into each function, and marks those that keep what they compute.

A keeper fills a cache, a global or a lazy attribute. What runs beneath it may decide later tests
that never run it themselves.
"""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from typing import Any

COUNTERS, KEEPERS = "__mergewright_reached__", "__mergewright_keeps__"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CACHE = re.compile(r"(?i)cache|memo(?!r)|lazy|once|singleton|reify")
_RUN_FOR_A_TEST = re.compile(r"test|setUp|tearDown|(setup|teardown)_(class|module|method|function)")
_MUTATORS = {"append", "add", "update", "extend", "insert"}


def instrument(tree: Any, path: str) -> None:
    """A function within a function has no counter: whoever runs it has run the outer one."""
    calls = [node for node in _own(tree, into_classes=True) if isinstance(node, ast.Call)]
    wrapped = {name for c in calls if _is_cache(c.func) for arg in c.args for name in _chain(arg)}

    def visit(holder: Any, prefix: str) -> None:
        for node in _own(holder):
            if isinstance(node, ast.ClassDef):
                visit(node, f"{prefix}{node.name}.")
            elif isinstance(node, _FUNCTIONS):
                _mark_keepers(node, prefix + node.name, set(), node.name in wrapped)
                _insert(node, COUNTERS, prefix + node.name)

    visit(tree, f"{path}::")
    _insert(tree, KEEPERS, (f"{path}::", False, ()))


def _mark_keepers(function: Any, place: str, outer: set[str], wrapped: bool = False) -> None:
    nodes = list(_own(function, into_classes=True))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in nodes if isinstance(node, ast.Name) and _is_stored(node)}
    for declared in (node for node in nodes if isinstance(node, (ast.Global, ast.Nonlocal))):
        local -= set(declared.names)
    for inner in (node for node in nodes if isinstance(node, _FUNCTIONS)):
        _mark_keepers(inner, place, outer | local | {inner.name})
    if wrapped or any(map(_is_cache, function.decorator_list)):
        _insert(function, KEEPERS, (place, False, ()))
    elif not _RUN_FOR_A_TEST.match(function.name):
        roots = set(_kept(function, nodes, local))
        if roots:
            _insert(function, KEEPERS, (place, roots <= outer - local, _passing_on(nodes)))


def _kept(function: Any, nodes: list[Any], local: set[str]) -> Iterator[str]:
    """The names under which it stores something that outlives the call."""
    answers = any(isinstance(node, ast.Return) and node.value for node in nodes)
    asked = set() if function.name == "__init__" else set(_asked_about(nodes))
    for node in nodes:
        target = _target(node)
        root, *rest = _chain(target) or [""]
        if root in ("", "super") or (isinstance(node, ast.Name) and root in local):
            continue
        is_shared = root not in local or root == "cls" or "__class__" in rest
        is_lazy = not asked.isdisjoint(rest) and (answers or isinstance(node, ast.Attribute))
        if is_shared or _is_cache(target) or (root == "self" and is_lazy):
            yield root


def _target(node: Any) -> Any:
    """What this node stores into, if anything."""
    if _is_stored(node):
        return node
    is_statement = isinstance(node, ast.Expr)
    call = node.value if is_statement else node
    if not isinstance(call, ast.Call):
        return None
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    if name == "setattr" and call.args:
        return call.args[0]
    return call.func if name == "setdefault" or (is_statement and name in _MUTATORS) else None


def _asked_about(nodes: list[Any]) -> Iterator[str]:
    """The attributes of which it asks whether they are there yet."""
    for node in nodes:
        if isinstance(node, ast.If):
            for part in ast.walk(node.test):
                if isinstance(part, ast.Constant) and isinstance(part.value, str):
                    yield part.value  # as hasattr takes it
                yield from _chain(part)[1:2]
        elif isinstance(node, ast.Try) and node.handlers:
            yield from _chain(getattr(node.body[0], "value", None))[1:2]
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield from _chain(node.value)[1:2]  # to ask under a shorter name


def _passing_on(nodes: list[Any]) -> tuple[int, ...]:
    """The lines whose result goes straight to the caller, as a wrapper's does."""
    returns = (node for node in nodes if isinstance(node, ast.Return))
    plain = [node for node in returns if not any(map(_target, ast.walk(node)))]
    return tuple(n for node in plain for n in range(node.lineno, (node.end_lineno or 0) + 1))


def _chain(node: Any) -> list[str]:
    """`a.b[c].d()` gives a, b, d."""
    names = []
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        names += [node.attr] if isinstance(node, ast.Attribute) else []
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id, *reversed(names)] if isinstance(node, ast.Name) else []


def _is_cache(node: Any) -> bool:
    return any(map(_CACHE.search, _chain(node)))


def _is_stored(node: Any) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _own(holder: Any, *, into_classes: bool = False) -> Iterator[Any]:
    """The nodes below it, as far as the definitions within it."""
    pending = list(ast.iter_child_nodes(holder))
    while pending:
        node = pending.pop()
        is_class = isinstance(node, ast.ClassDef)
        if not isinstance(node, _FUNCTIONS) and (into_classes or not is_class):
            pending += ast.iter_child_nodes(node)
        yield node


def _insert(holder: Any, table: str, key: Any) -> None:
    body, at = holder.body, 0 if ast.get_docstring(holder, clean=False) is None else 1
    while at < len(body) and getattr(body[at], "module", None) == "__future__":
        at += 1
    index: Any = ast.Constant(key)
    index = index if sys.version_info[:2] > (3, 8) else ast.Index(index)
    lookup = ast.Expr(ast.Subscript(ast.Name(table, ast.Load()), index, ast.Load()))
    # On the line of the `def`, so that a measure of coverage sees no new line.
    near = body[min(at, len(body) - 1)] if isinstance(holder, ast.Module) and body else holder
    lookup.lineno = lookup.end_lineno = getattr(near, "lineno", 1)
    lookup.col_offset = lookup.end_col_offset = 0
    body.insert(at, ast.fix_missing_locations(lookup))
