"""This module finds Python code that changes a module, a class or the process."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, parts, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.python.declarations import defined

_MUTATOR = re.compile(
    r"update|clear|append|extend|insert|add|pop|remove|discard|setdefault|__set(attr|item)__"
    r"|(set|enable|disable|register|configure)(_\w+)?"
)
_PATCHER = re.compile(
    r"setattr|delattr|exec|.*\b(patch.*\.start|MonkeyPatch|(environ|__dict__)\.update)"
)
_BINDERS = ("assignment", "augmented_assignment", "for_statement", "for_in_clause")
_UNPACKING = (
    *("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "expression_list"),
    *("tuple", "list", "parenthesized_expression", "delete_statement", "as_pattern_target"),
)


def stored(file: ParsedFile) -> Iterator[Node]:
    """The attributes and items that are assigned to or deleted."""
    pending = [target for node in file.find(*_BINDERS) if (target := field(node, "left"))]
    pending += file.find("delete_statement", "as_pattern_target")
    while pending:
        node = pending.pop()
        if node.type in _UNPACKING:
            pending += parts(node)
        elif node.type in ("attribute", "subscript"):
            yield node


def lasting_effects(file: ParsedFile) -> Iterator[Node]:
    shared = {name.bound for name in file.imports} | {"__import__", "vars", "globals"}
    shared |= {
        file.dotted(field(node, "left"))
        for node in file.find("assignment")
        if re.search(r"import|modules", file.dotted(field(node, "right")))
    }
    yield from (node for node in stored(file) if file.dotted(node).split(".")[0] in shared)
    for statement in parts(file.root):
        is_expression = statement.type == "expression_statement" and not file.is_prose(statement)
        if is_expression and defined(statement).type not in (*_BINDERS, "ellipsis"):
            yield statement
    for call in map(defined, file.find("expression_statement")):
        names = file.dotted(call).split(".")
        if call.type == "call" and names[0] in shared and _MUTATOR.fullmatch(names[-1]):
            yield call
    yield from (call for call in file.find("call") if _PATCHER.fullmatch(file.dotted(call)))
    yield from (n for n in file.find("keyword_argument") if text(field(n, "name")) == "autouse")
