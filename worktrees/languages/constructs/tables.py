"""This module reads lookup tables and constant arithmetic, however a language spells them."""

import operator
import re

from tree_sitter import Node

from worktrees.languages.nodes import field, parts, text
from worktrees.languages.parsed import ParsedFile

_FROM_PAIRS = re.compile(r"Map|(Ordered)?[dD]ict|Object\.fromEntries|(Hash|BTree)Map::from")
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_POWERS = {"<<": operator.lshift, "**": operator.pow}
MAX_ARITHMETIC = 80
"""Characters. With the limit on powers, this keeps a result small."""


def table_rows(file: ParsedFile, node: Node) -> list[tuple[Node | None, Node | None]]:
    """The keys and values of a table that is written out, or built from a list of pairs."""
    if node.type in file.kinds.tables:
        return [(field(row, "key"), field(row, "value")) for row in parts(node)]
    given = file.arguments(node) if node.type in file.kinds.calls else []
    callee = file.dotted(node) or text(field(node, "function")) if given else ""
    if callee == "Map.of":
        return list(zip(given[::2], given[1::2], strict=False))
    if len(given) != 1 or not _FROM_PAIRS.fullmatch(callee):
        return []
    rows = [parts(row) if row.type in file.kinds.sequences else [] for row in parts(given[0])]
    return [(row[0], row[1]) for row in rows] if all(len(row) == 2 for row in rows) else []


def folded(file: ParsedFile, node: Node) -> int | None:
    """What a short sum of whole numbers, such as `1 << 21`, comes to."""
    node = file.unwrap(node)
    if node.end_byte - node.start_byte > MAX_ARITHMETIC:
        return None
    if node.type in file.kinds.numbers:
        value = file.value(node) or ""
        return int(value) if value.isdecimal() else None
    left, right = field(node, "left"), field(node, "right")
    if not left or not right:
        return None
    a, b, sign = folded(file, left), folded(file, right), text(field(node, "operator"))
    if a is None or b is None:
        return None
    if sign in _POWERS:
        return int(_POWERS[sign](a, b)) if 0 <= b <= 64 and abs(a) < 2**16 else None
    return int(_OPERATORS[sign](a, b)) if sign in _OPERATORS else None
