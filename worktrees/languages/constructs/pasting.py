"""This module reads strings that have values pasted in, by a template, `+` or a format."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle

from tree_sitter import Node

from worktrees.languages.constructs.calls import last
from worktrees.languages.nodes import field, parts, text
from worktrees.languages.parsed import ParsedFile

Pieces = Sequence[str | Node]
"""Fixed text, and the values that stand between it."""

HOLE = "\0"
"""It stands for a value in an outline."""
_BRACES = re.compile(r"(\{\{|\{[\w.!:]*\})")
_PERCENT = re.compile(r"(%(?:\(\w+\))?[%a-z])")
_CONSTANT = re.compile(r"(\w+\.)*(?!(ID|URL)$)[A-Z][A-Z_0-9]+|None|null|undefined|nil")
_TAG = re.compile(rb"([\w)]|[^=]>)\Z")


def pasted_strings(file: ParsedFile) -> Iterator[tuple[Node, str]]:
    """Each whole expression that builds such a string, and its text with a `HOLE` for a value."""
    kinds = (*file.kinds.strings, *file.kinds.operations, *file.kinds.calls, "concatenated_string")
    read: set[Node] = set()
    for node in sorted(file.find(*kinds), key=lambda each: (each.start_byte, -each.end_byte)):
        if node not in read and is_pasted(pieces := pieces_of(file, node, read)):
            outline = "".join(map(_outline, pieces))
            yield node, re.sub(r"\\[nt]", " ", outline).replace("\\", "")


def is_pasted(pieces: Pieces) -> bool:
    return any(isinstance(each, str) and each for each in pieces) and bool(values_in(pieces))


def values_in(pieces: Pieces) -> list[Node]:
    """A named constant is none."""
    return [each for each in pieces if isinstance(each, Node) and _outline(each) == HOLE]


def pieces_of(file: ParsedFile, node: Node, read: set[Node] | None = None) -> Pieces:
    """`read` gains the nodes that were taken apart."""
    pieces: list[str | Node] = []
    pending: list[str | Node] = [node]
    opened: set[Node] = set()  # A format may use an argument many times, at each of many levels.
    while pending:
        each = pending.pop()
        if isinstance(each, str) or (inner := _taken_apart(file, each)) is None:
            pieces.append(each)
        elif each not in opened:
            opened.add(each)
            pending += reversed(inner)
    if read is not None:
        read |= opened
    return pieces


def _outline(piece: str | Node) -> str:
    if isinstance(piece, str):
        return piece
    is_short = piece.end_byte - piece.start_byte < 80
    return "0" if is_short and _CONSTANT.fullmatch(text(piece)) else HOLE


def _taken_apart(file: ParsedFile, node: Node) -> Pieces | None:
    kinds, operator = file.kinds, text(field(node, "operator"))
    if (inner := file.unwrap(node)) != node:
        return [inner]
    if (fixed := file.value(node)) is not None:
        return [fixed]
    if operator == "+" or node.type == "concatenated_string":
        return parts(node)
    if node.type in kinds.ternaries:
        return [each for each in file.branches(node)[1:] if each]
    if node.type in kinds.strings:
        return None if _is_tagged(file, node) else list(_template(file, node))
    if operator == "%" and (right := field(node, "right")):
        given = parts(right) if right.type == "tuple" else [right]
        return _filled(file, field(node, "left"), _PERCENT, given)
    if node.type not in kinds.calls or last(file.dotted(node)) not in ("format", "Sprintf"):
        return None
    given = file.arguments(node)
    if file.language == "python":
        return _filled(file, field(node, "function", "object"), _BRACES, given)
    return _filled(file, given[0], _PERCENT, given[1:]) if given else None


def _is_tagged(file: ParsedFile, node: Node) -> bool:
    """A template's tag receives the values apart."""
    before = file.data[max(node.start_byte - 2, 0) : node.start_byte]
    return node.type == "template_string" and bool(_TAG.search(before))


def _template(file: ParsedFile, node: Node) -> Iterator[str | Node]:
    for part in parts(node):
        if part.type in (*file.kinds.fragments, "escape_sequence"):
            yield text(part)
        elif part.type in file.kinds.interpolations:
            yield from parts(part)[:1]


def _filled(
    file: ParsedFile, pattern: Node | None, fields: re.Pattern[str], given: list[Node]
) -> Pieces | None:
    """Fields take the arguments in order. Only one that takes any text is a way in."""
    fixed = file.value(file.unwrap(pattern)) if pattern and given else None
    if fixed is None:
        return None
    named = {text(field(each, "name")): field(each, "value") for each in given}
    pieces: list[str | Node] = []
    arguments = cycle(given)
    for number, piece in enumerate(fields.split(fixed)):
        if number % 2 == 0 or piece in ("%%", "{{"):
            pieces.append(piece[0] if number % 2 else piece)
        else:
            value = named.get(re.split(r"[.!:}]", piece[1:])[0] or "0") or next(arguments)
            pieces.append(value if piece[-1] in "sv}" else "0")
    return pieces
