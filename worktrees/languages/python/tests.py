"""This module finds the tests in a Python file, and what stands around them."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from worktrees.languages.nodes import field, kind, parts, text, walk
from worktrees.languages.parsed import ParsedFile, within
from worktrees.languages.python.declarations import IMPORTS, decorators, defined, imported, keywords
from worktrees.languages.running_form import RunningForm, running_form
from worktrees.languages.values import DeclaredTest, Setup

_ASSERTION = re.compile(r"_*(assert|expect|raises|warns|require|should|fail|Fatal|Error)\w*")
_CONSTANTS = ("true", "false", "none", "integer", "float", "string", "ellipsis")


def find_tests(file: ParsedFile) -> Iterator[DeclaredTest]:
    for statement, owner in _statements(file):
        if _is_test(file, node := defined(statement)):
            body = field(node, "body")
            reached = takewhile(lambda step: step.type != "return_statement", parts(body))
            checks = (part for step in reached for part in walk(step) if _is_assertion(file, part))
            name = text(field(node, "name"))
            yield DeclaredTest(name, owner, node, (statement,), body, tuple(checks))


def setup(file: ParsedFile) -> Iterator[Setup]:
    for statement, owner in _statements(file):
        node = defined(statement)
        if node.type == "class_definition":
            name = text(field(node, "name"))
            header = (*parts(field(node, "superclasses")), *decorators(node))
            yield Setup(owner, (name, running_form(file, header)), name)
        elif node.type in IMPORTS:
            # `import pytest` changes nothing in a process that pytest runs.
            for each in (e for e in imported(file, node) if not e.full == e.bound == "pytest"):
                binds = None if each.bound == "*" else each.bound
                yield Setup(owner, (each.full, each.bound), binds)
        elif not _is_test(file, node) and (form := running_form(file, [statement])):
            yield Setup(owner, form, _bound_name(node))


def steering(file: ParsedFile) -> RunningForm:
    """What a conftest does unasked: everything but imports, helpers and ordinary fixtures."""
    return running_form(file, (each for each in parts(file.root) if _acts_unasked(file, each)))


def _statements(file: ParsedFile) -> Iterator[tuple[Node, str]]:
    """Those of the module and of its classes."""
    pending = [(statement, "") for statement in reversed(parts(file.root))]
    while pending:
        statement, owner = pending.pop()
        yield statement, owner
        if (node := defined(statement)).type == "class_definition":
            inner = within(owner, text(field(node, "name")))
            pending += ((member, inner) for member in reversed(parts(field(node, "body"))))


def _is_test(file: ParsedFile, node: Node) -> bool:
    if node.type != "function_definition" or not text(field(node, "name")).startswith("test"):
        return False
    return not any("fixture" in file.dotted(decorator) for decorator in decorators(node))


def _is_assertion(file: ParsedFile, node: Node) -> bool:
    if node.type == "assert_statement":
        return any(file.unwrap(claim).type not in _CONSTANTS for claim in parts(node)[:1])
    return node.type == "call" and bool(_ASSERTION.fullmatch(file.dotted(node).split(".")[-1]))


def _bound_name(node: Node) -> str | None:
    if node.type == "function_definition":
        return None if keywords(node) & {"autouse", "name"} else text(field(node, "name"))
    if node.type == "type_alias_statement":
        return text(field(node, "left")).partition("[")[0]
    is_single = node.type == "assignment" and kind(field(node, "right")) != "assignment"
    target = field(node, "left")
    return text(target) if is_single and kind(target) == "identifier" else None


def _acts_unasked(file: ParsedFile, statement: Node) -> bool:
    node = defined(statement)
    if node.type == "function_definition":
        return text(field(node, "name")).startswith("pytest_") or "autouse" in keywords(node)
    if node.type in IMPORTS:
        return any(each.bound.startswith("pytest_") for each in imported(file, node))
    if node.type in ("assignment", "type_alias_statement"):
        name = _bound_name(node)
        return not name or name.startswith(("pytest", "collect_"))
    return node.type != "class_definition" and not file.is_prose(statement)
