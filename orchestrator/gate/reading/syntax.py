"""This module parses source as a Python tree or, for any language, as tokens without comments."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Number, String

MAX_ANALYSED = 1_000_000
"""Characters. A longer file is data or generated, and is compared as plain text."""

Function = ast.FunctionDef | ast.AsyncFunctionDef
_LEXED_AS = {".mts": ".ts", ".cts": ".ts", ".tsx": ".ts", ".jsx": ".js", ".cjs": ".js"}


class Token(NamedTuple):
    kind: Literal["string", "number", "code"]
    text: str
    line: int


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def parse_python(path: str, text: str) -> ast.Module | None:
    """The tree without its docstrings, or None if this is not Python that we can parse."""
    if not path.endswith((".py", ".pyi")) or len(text) > MAX_ANALYSED:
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


def tokenize(path: str, text: str) -> list[Token]:
    """No comments and no white space. A string is one token, without its quotes."""
    if len(text) > MAX_ANALYSED:
        return []
    tokens: list[Token] = []
    line, in_string = 1, False
    for kind, value in _lex(path, text):
        if kind == "string" and in_string:
            tokens[-1] = tokens[-1]._replace(text=tokens[-1].text + value)
        elif kind == "string":
            tokens.append(Token("string", value, line))
        elif kind == "number":
            tokens.append(Token("number", value, line))
        elif kind == "code":
            parts = re.findall(r"\w+|[=!<>&|]+|\S", value)
            if parts and tokens and _one_operator(tokens[-1], parts[0]):
                parts[0] = tokens.pop().text + parts[0]
            tokens += (Token("code", part, line) for part in parts)
        in_string = kind == "string"
        line += value.count("\n")
    return [t._replace(text=_unquote(t.text)) if t.kind == "string" else t for t in tokens]


def same_code(path: str, old: str, new: str) -> bool:
    """Whether two versions differ only in comments, docstrings and blank space."""
    before, after = parse_python(path, old), parse_python(path, new)
    if before and after:
        return shape(before) == shape(after)
    return _code_lines(path, old) == _code_lines(path, new)


def _outline(value: object) -> object:
    if isinstance(value, list):
        return [_outline(item) for item in value]
    return ... if isinstance(value, ast.AST) else value


def _is_inert(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Pass)


def _one_operator(last: Token, following: str) -> bool:
    """Some lexers emit `==` as two tokens."""
    return last.kind == "code" and last.text in ("=", "!", "==") and following in ("=", ">")


def _unquote(text: str) -> str:
    return re.sub(r"""^[a-zA-Z]{0,2}#*["'`]{1,3}|["'`]{1,3}#{0,3}$""", "", text)


def _code_lines(path: str, text: str) -> list[str]:
    code = "".join(value for kind, value in _lex(path, text) if kind != "comment")
    return [line.rstrip() for line in code.split("\n") if line.strip()]


@cache
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found(stripnl=False) if found else None


def _lex(path: str, text: str) -> Iterator[tuple[str, str]]:
    file = PurePosixPath(path)
    lexer = _lexer(f"x{_LEXED_AS.get(file.suffix, file.suffix)}" if file.suffix else file.name)
    if lexer is None or len(text) > MAX_ANALYSED:
        yield from (("code", line) for line in text.splitlines(keepends=True))
        return
    for kind, value in lexer.get_tokens(text):
        directive = kind in Comment.Preproc or kind in Comment.PreprocFile
        if directive or value.startswith(("//go:", "#!")):
            yield "code", value
        elif kind in Comment or kind in String.Doc:
            yield "comment", value
        elif kind in String:
            yield "string", value
        else:
            yield "number" if kind in Number else "code", value
