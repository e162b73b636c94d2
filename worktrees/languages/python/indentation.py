"""The grammar is lax about lines and indentation, so this module holds a file to Python's rules."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from worktrees.languages.nodes import edge, last_line, line, parts, text
from worktrees.languages.parsed import ParsedFile

_INDENT = re.compile(rb"[\r\n\f]((?:[ \t]|\\\r?\n)+)")
_BREAK = re.compile(rb"(?<!\\)(?<!\\\r)\n|#")
_LONE_BACKSLASH = re.compile(rb"^[ \t]*\\$|\\\n?\Z", re.MULTILINE)
_OPEN_STRING = re.compile(r"""[a-zA-Z]*(["'])(?!\1)(\\.|[^\\\n{])*\n""", re.DOTALL)
_TEXT = ("comment", "string_content", "escape_sequence")
_CLAUSES = ("elif_clause", "else_clause", "except_clause", "except_group_clause", "finally_clause")


def may_overrun(data: bytes) -> bool:
    """The scanner's buffer is full when about 380 blocks are open. Python itself allows 100."""
    return len(set(_INDENT.findall(data))) > 300


def misplaced(file: ParsedFile) -> Iterator[Node]:
    for found in _LONE_BACKSLASH.finditer(file.data):
        node = file.root.descendant_for_byte_range(found.end() - 1, found.end()) or file.root
        yield from [] if node.type in _TEXT else [node]
    pending = [file.root]
    while pending:
        node = pending.pop()
        if node.type in ("module", "block"):
            yield from _out_of_line(file, node)
            outside = parts(node)
        elif node.type == "string":
            outside = []
            yield from [node] * bool(_OPEN_STRING.match(text(node)))
        else:
            outside = []
            yield from _broken_lines(file, node, outside)
        pending += filter(_may_be_misplaced, outside)


def _may_be_misplaced(node: Node) -> bool:
    return line(node) < last_line(node) or "block" in (node.type, edge(node, -1).type)


def _margin(file: ParsedFile, node: Node) -> bytes | None:
    """The white space before a node that starts its line."""
    column = node.start_point[1]
    before = file.data[node.start_byte - column : node.start_byte] if column < 1000 else b";"
    return None if before.strip() else before.rpartition(b"\f")[2]


def _out_of_line(file: ParsedFile, block: Node) -> Iterator[Node]:
    statements = parts(block)
    if not statements:
        yield from [block] * (block.type == "block")
        return
    margin = b"" if block.type == "module" else _margin(file, statements[0])
    outer = _margin(file, block.parent) if block.parent else None
    if margin is not None and outer is not None:
        yield from [] if margin != outer and margin.startswith(outer) else [block]
    yield from (each for each in statements if _margin(file, each) not in (margin, None))
    for before, after in pairwise(statements):
        is_joined = _margin(file, after) is None
        if is_joined and b";" not in file.data[before.end_byte : after.start_byte]:
            yield after


def _broken_lines(file: ParsedFile, node: Node, outside: list[Node]) -> Iterator[Node]:
    """Also adds to `outside` the children that no bracket encloses."""
    depth, before = 0, None
    for child in (child for child in node.children if not child.is_extra):
        if before and (child.type in _CLAUSES or before.type == "decorator"):
            if _margin(file, child) != _margin(file, node):
                yield child
        elif before and not depth and child.type != "block":
            yield from [child] * bool(_BREAK.search(file.data, before.end_byte, child.start_byte))
        depth += (child.type in ("(", "[", "{")) - (child.type in (")", "]", "}"))
        outside += [] if depth else [child]
        before = child
