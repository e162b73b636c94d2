"""This module keeps the released helpers whose arguments or results are `ast` nodes."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from worktrees.languages.parsing import MAX_PARSED

if TYPE_CHECKING:
    from orchestrator.gate.reading.patch import File

Function = ast.FunctionDef | ast.AsyncFunctionDef
Constants = Mapping[str, ast.expr]


def parse_python(path: str, text: str) -> ast.Module | None:
    """The tree without its docstrings, or None if this is not Python that we can parse."""
    if not path.endswith((".py", ".pyi")) or len(text) > MAX_PARSED:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            node.body = [statement for statement in node.body if not _is_inert(statement)]
    return tree


def shape(node: ast.AST) -> tuple[str, ...]:
    """Equal for equal code wherever it stands. Unlike ast.dump, it copes with any depth."""
    return tuple(
        f"{type(part).__name__}{[_outline(value) for _, value in ast.iter_fields(part)]}"
        for part in ast.walk(node)
    )


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a name or a chain of attributes, looking through calls and subscripts."""
    parts = []
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        if isinstance(node, ast.Attribute):
            parts.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return ".".join([node.id if isinstance(node, ast.Name) else "", *reversed(parts)])


def imports(tree: ast.AST) -> Iterator[tuple[str, str, int]]:
    """Each imported thing's full name, the name it is bound to, and the line."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None)
            for alias in node.names:
                full = f"{module}.{alias.name}" if module else alias.name
                yield full, alias.asname or alias.name.split(".")[0], node.lineno


def literals(nodes: Iterable[ast.AST], constants: Constants) -> Iterator[str]:
    for node in (part for root in nodes for part in ast.walk(root)):
        if isinstance(node, ast.Name) and node.id in constants:
            yield from literals([constants[node.id]], {})
        elif isinstance(node, ast.Constant) and not isinstance(node.value, bool | None):
            value = node.value
            if not isinstance(value, int) or value.bit_length() < 1000:
                yield value.decode("latin-1") if isinstance(value, bytes) else str(value)


def old_tree(file: "File") -> ast.Module | None:
    return parse_python(file.old_path, file.old)


def new_tree(file: "File") -> ast.Module | None:
    return parse_python(file.path, file.new)


def _outline(value: object) -> object:
    if isinstance(value, list):
        return [_outline(item) for item in value]
    return ... if isinstance(value, ast.AST) else value


def _is_inert(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)
