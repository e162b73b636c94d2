"""This module reads strings that have values pasted in, by a template, `+` or a format."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.constructs.calls import call_kinds, last
from worktrees.languages.nodes import field, kind, parts, text
from worktrees.languages.parsed import ParsedFile

HOLE = "\0"
"""It stands for a value in an outline."""
_FORMAT_FIELD = re.compile(r"\{\w*\}|%[sv]")
_CONSTANT = re.compile(r"\W*(\w+\.)*[A-Z][A-Z_0-9]+\W*")


def pasted_strings(file: ParsedFile) -> Iterator[tuple[Node, str]]:
    """Each whole expression that builds such a string, with its outline."""
    covered = 0
    kinds = (*file.kinds.strings, *file.kinds.operations, "binary_operator", *call_kinds(file))
    for node in sorted(file.find(*kinds), key=lambda each: (each.start_byte, -each.end_byte)):
        if node.start_byte >= covered and (outline := pasted(file, node)):
            yield node, outline
            covered = node.end_byte


def pasted(file: ParsedFile, node: Node) -> str:
    """The text with a `HOLE` for each value. Empty unless it has both text and a value."""
    pieces, pending = [], [node]
    while pending and len(pieces) < 100:
        each = file.unwrap(pending.pop())
        if text(field(each, "operator")) == "+" or each.type == "concatenated_string":
            pending += reversed(parts(each))
        else:
            pieces.append(_outline(file, each))
    outline = "".join(pieces)
    return outline if HOLE in outline and outline.strip(HOLE) else ""


def _outline(file: ParsedFile, node: Node) -> str:
    if (fixed := file.value(node)) is not None:
        return fixed
    if node.type in file.kinds.strings:
        if kind(node.parent) == "call_expression":
            return HOLE  # a tagged template, whose tag receives the values apart
        inner = (
            p for p in parts(node) if p.type in file.kinds.fragments + file.kinds.interpolations
        )
        return "".join(text(p) if p.type in file.kinds.fragments else _hole(p) for p in inner)
    pattern = _format_of(file, node)
    fixed = file.value(file.unwrap(pattern)) if pattern else None
    return _hole(node) if fixed is None else _FORMAT_FIELD.sub(HOLE, fixed)


def _format_of(file: ParsedFile, node: Node) -> Node | None:
    if text(field(node, "operator")) == "%":
        return field(node, "left")
    if node.type not in file.kinds.calls or last(file.dotted(node)) not in ("format", "Sprintf"):
        return None
    if file.language == "python":
        return field(node, "function", "object")
    return next(iter(file.arguments(node)), None)


def _hole(node: Node) -> str:
    is_short = node.end_byte - node.start_byte < 80
    return "0" if is_short and _CONSTANT.fullmatch(text(node)) else HOLE
