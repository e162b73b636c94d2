"""These records name the changed code to trace, and what a run reached of it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from worktrees.languages.nodes import field, last_line, line, parts, text, walk
from worktrees.languages.parsed import ParsedFile

ANY_TEST = ""
"""Stands for a test where the runner does not say which, or where code ran outside all tests."""
_HOLDERS = {"module", "program", "block", "statement_block", "statement_list"}
_CASES = {"switch_case", "switch_default"}
_BODIES = {"consequence", "body"}
_DO_NOTHING = {
    *("import_statement", "import_from_statement", "future_import_statement", "hash_bang_line"),
    *("global_statement", "nonlocal_statement", "empty_statement", "ambient_declaration"),
    *("interface_declaration", "type_alias_declaration", "function_signature"),
    *("function_definition", "decorated_definition", "class_definition", "class_declaration"),
    *("function_declaration", "generator_function_declaration", "abstract_class_declaration"),
}


class Point(NamedTuple):
    """The first line of a statement, or one way out of a condition on that line."""

    line: int
    branch: str = ""


Reached = dict[Point, set[str]]
"""Each point that was watched, with the ids or the files of the tests that reached it."""


@dataclass(frozen=True)
class ChangedFile:
    path: str
    content: bytes
    lines: Collection[int]
    code: ParsedFile | None
    """None if it cannot be parsed."""

    @cached_property
    def statements(self) -> list[Node]:
        """Those that do something, and have a changed line outside the statements within them."""
        found = walk(self.code.root, _is_for_type_checkers) if self.code else ()
        return [node for node in found if self._acts(node) and self.alters(node)]

    @cached_property
    def starts(self) -> set[int]:
        return set(map(line, self.statements))

    def alters(self, node: Node) -> bool:
        if not any(number in self.lines for number in range(line(node), last_line(node) + 1)):
            return False
        return any(number in self.lines for number in _own_lines(node))

    def _acts(self, node: Node) -> bool:
        if not is_statement(node) or node.type in _DO_NOTHING:
            return False
        if node.type == "export_statement":
            inner = field(node, "declaration")
            return inner.type not in _DO_NOTHING if inner else bool(field(node, "value"))
        bare = parts(node) if node.type == "expression_statement" else ()
        return not (len(bare) == 1 and bare[0].type in ("string", "ellipsis"))


def is_statement(node: Node) -> bool:
    parent = node.parent
    if not parent or not node.is_named or node.is_extra or node.type in _HOLDERS:
        return False
    if node.type == "elif_clause" or parent.type in _HOLDERS:
        return True
    if parent.type in _CASES:
        return node != field(parent, "value")
    is_body = parent.type == "else_clause" or node in (field(parent, name) for name in _BODIES)
    return is_body and node.type.endswith("_statement")


def _own_lines(statement: Node) -> Iterator[int]:
    def is_apart(node: Node) -> bool:
        inner = node.type in _HOLDERS or node.is_extra or is_statement(node)
        return inner and node != statement

    for node in walk(statement, is_apart):
        if not node.child_count or node.type == "string":
            yield from range(line(node), last_line(node) + 1)


def _is_for_type_checkers(node: Node) -> bool:
    condition = field(node, "condition") if node.type == "if_statement" else None
    is_flag = text(condition).rpartition(".")[2] == "TYPE_CHECKING"
    return is_flag and not field(node, "alternative")
