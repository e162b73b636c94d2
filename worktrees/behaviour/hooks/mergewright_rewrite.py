"""This module rewrites loaded test code: calls go through a watcher, and assertions only look."""

from __future__ import annotations

import ast
import gc
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from types import FunctionType
from typing import Any

import mergewright_loading as loading  # type: ignore[import-not-found]

WATCHER = "__mergewright_watcher__"
_ROOT = os.environ["MERGEWRIGHT_ROOT"] + "/"
_TEST_SIDE = re.compile(r"(^|/)(tests?/|testing/|test_[^/]*$|conftest\.py$)|_test\.py$")
_NEED_THEIR_FRAME = {"super", "locals", "globals", "vars", "dir", "eval", "exec"}

sites: dict[str, tuple[Any, list[bytes]]] = {}
"""Each watched expression, with the lines of its file."""
statements: set[tuple[int, ...]] = set()
"""The calls that are made only for their effect."""
rewritten: set[str] = set()
"""The names of the files."""


def source(node: Any, lines: list[bytes]) -> str:
    chosen = lines[node.lineno - 1 : node.end_lineno]
    chosen[-1] = chosen[-1][: node.end_col_offset]
    chosen[0] = chosen[0][node.col_offset :]
    return " ".join(line.decode().strip() for line in chosen)


def span(node: Any, lines: list[bytes]) -> tuple[int, ...]:
    return id(lines), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def holds(node: Any, lines: list[bytes], inner: tuple[int, ...]) -> bool:
    outer = span(node, lines)
    return outer[0] == inner[0] and outer[1:3] <= inner[1:3] and inner[3:] <= outer[3:]


def _ask(method: str, *args: Any) -> Any:
    return ast.Call(ast.Attribute(ast.Name(WATCHER, ast.Load()), method, ast.Load()), [*args], [])


class Rewriter(ast.NodeTransformer):
    def __init__(self, path: str, text: str) -> None:
        self.path, self.lines = path, text.encode().split(b"\n")

    def _site(self, node: Any, method: str) -> Any:
        place = f"{node.lineno}:{node.col_offset}-{node.end_lineno}:{node.end_col_offset}"
        site = f"{self.path}:{place}:{method}"
        sites[site] = node, self.lines
        return ast.Constant(site)

    def _watched(self, method: str, node: Any, *values: Any) -> Any:
        return ast.copy_location(_ask(method, self._site(node, method), *values), node)

    def visit_Call(self, node: Any) -> Any:
        if getattr(node.func, "id", "") in _NEED_THEIR_FRAME:
            return node
        original = ast.copy_location(ast.Call(node.func, node.args[:], node.keywords[:]), node)
        function = self._watched("call", original, self.visit(node.func))
        keywords = [ast.keyword(each.arg, self.visit(each.value)) for each in node.keywords]
        new = ast.Call(function, [self.visit(each) for each in node.args], keywords)
        return ast.copy_location(new, node)

    def visit_Await(self, node: Any) -> Any:
        waited = self._watched("wait", node, self.visit(node.value))
        return ast.copy_location(ast.Await(waited), node)

    def visit_Expr(self, node: Any) -> Any:
        """`assertRaises(E, f, x)` becomes a block, so that `f(x)` is a call like any other."""
        call = node.value
        name = getattr(getattr(call, "func", None), "attr", "")
        place = {"assertRaises": 1, "assertRaisesRegex": 2}.get(name, 0)
        if isinstance(call, ast.Call):
            statements.add(span(call, self.lines))
        if not place or len(call.args) <= place or isinstance(call.args[place], ast.Starred):
            return self.generic_visit(node)
        inner = ast.Call(call.args[place], call.args[place + 1 :], call.keywords)
        body: list[Any] = [ast.Expr(self.visit(ast.copy_location(inner, call)))]
        guard = ast.withitem(ast.Call(call.func, call.args[:place], []), None)
        return ast.copy_location(ast.With([guard], body), node)

    def visit_Assert(self, node: Any) -> Any:
        test = node.test
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            each_alone = (ast.copy_location(ast.Assert(each, None), node) for each in test.values)
            return ast.If(ast.Constant(True), list(map(self.visit, each_alone)), [])
        operands = [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]
        seen = [self._watched("see", each, self.visit(each)) for each in operands]
        if len(seen) == 2:
            seen = [self._watched("compare", test, *seen)]
        missed = ast.Expr(_ask("missed", self._site(operands[0], "see")))
        handler = ast.ExceptHandler(ast.Name("Exception", ast.Load()), None, [missed, ast.Raise()])
        looking = ast.Expr(ast.Tuple(seen, ast.Load()))
        return ast.copy_location(ast.Try([looking], [handler], [], []), node)

    def visit_Assign(self, node: Any) -> Any:
        """What a test puts into an object is an input too."""
        is_input = isinstance(node.targets[0], (ast.Attribute, ast.Subscript))
        self.generic_visit(node)
        node.value = self._watched("store", node, node.value) if is_input else node.value
        return node

    def visit_Subscript(self, node: Any) -> Any:
        """So is a key, or an index."""
        self.generic_visit(node)
        is_key = isinstance(node.slice, ast.Constant) and not isinstance(node.ctx, ast.Load)
        node.slice = self._watched("store", node, node.slice) if is_key else node.slice
        return node


def _functions(body: list[Any], names: set[str]) -> Iterator[Any]:
    """Tests with other names are cut out, and so is data: compiling them would be wasted."""
    for place, node in enumerate(body):
        is_function = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        if is_function and (node.name in names or not node.name.startswith("test")):
            node.decorator_list = [
                ast.copy_location(ast.Constant(0), d) for d in node.decorator_list
            ]
            yield node
        elif is_function or isinstance(node, ast.Assign):
            body[place] = ast.copy_location(ast.Pass(), node)
        else:
            yield from _functions(getattr(node, "body", []), names)


def is_test_side(filename: str) -> bool:
    return filename.startswith(_ROOT) and bool(_TEST_SIDE.search(filename[len(_ROOT) :]))


def rewrite(tests: list[str], changed: Any) -> None:
    """Swap the code of these tests, and of the fixtures and helpers that are loaded."""
    files = {test.partition("::")[0] for test in tests}
    names = {test.partition("[")[0].rpartition("::")[2] for test in tests}
    live: dict[str, list[FunctionType]] = {}
    for each in gc.get_objects():
        if type(each) is FunctionType:
            live.setdefault(each.__code__.co_filename, []).append(each)
    for filename, functions in live.items():
        real = os.path.realpath(filename)
        path = real[len(_ROOT) :] if real.startswith(_ROOT) and "-packages/" not in real else ""
        if path in files or (_TEST_SIDE.search(path) and path not in changed):
            with suppress(SyntaxError, OSError, ValueError):
                _swap(filename, path, functions, names)


def _swap(filename: str, path: str, functions: list[FunctionType], names: set[str]) -> None:
    text = decode_source(Path(filename).read_bytes())
    tree, rewriter = ast.parse(text), Rewriter(path, text)
    for node in _functions(tree.body, names):
        node.body = [rewriter.visit(statement) for statement in node.body]
    module = compile(ast.fix_missing_locations(tree), filename, "exec", dont_inherit=True)
    codes = {(code.co_name, code.co_firstlineno): code for code in loading.code_within(module)}
    for function in functions:
        old = function.__code__
        new = codes.get((old.co_name, old.co_firstlineno))
        if new and new.co_freevars == old.co_freevars and old.co_name != "<lambda>":
            function.__code__ = new
    rewritten.add(filename)
