"""This module finds tests that run only their own helpers and mocks, and none of the project.

Any name that it cannot account for is taken to lead into the project.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors, calls
from worktrees.languages.nodes import field, find, kind, parts, text, walk
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.values import DeclaredTest

_SCRIPT_GLOBALS = (
    "it test expect vi jest undefined NaN Infinity Array Boolean Date Error JSON Map Math Number "
    "Object Promise RangeError RegExp Set String TypeError parseFloat parseInt isNaN"
)
_BUILT_IN = {
    "python": "abs all any bool dict divmod enumerate filter float int isinstance len list map max "
    "min range reversed round set sorted str sum tuple zip Exception KeyError RuntimeError "
    "TypeError ValueError mocker",
    "javascript": _SCRIPT_GLOBALS,
    "typescript": _SCRIPT_GLOBALS,
    "go": "_ any append bool byte comparable error float64 int int64 len make max min rune string",
}
# None of these can load code, read a file or start a process.
_CLOSED_MODULE = re.compile(
    r"(pytest|unittest|mock|math|re|json|datetime|decimal|fractions|itertools|functools|collections"
    r"|typing|vitest|chai|sinon|@jest/globals|(node:)?assert|node:test|testing|errors|fmt|reflect"
    r"|slices|sort|strconv|strings|github\.com/stretchr/testify)([.:/].*)?"
)
_LOADS = re.compile(r"\bimport|require[A-Z(]|patch|pytest\.main|usefixtures|indirect|\beval")
MAKES_MOCK = re.compile(r"(.*\.)?(\w*Mock|fn|stub)(\.mock\w+)*")
_NAMES = ("identifier", "shorthand_property_identifier", "type_identifier", "this")
_BOUND = ("identifier", "shorthand_property_identifier_pattern")
_LOOPS = ("for_statement", "for_in_statement", "for_in_clause", "range_clause")


class IsolationReader:
    def __init__(self, file: ParsedFile) -> None:
        self._file = file

    def is_isolated(self, test: DeclaredTest) -> bool:
        """Whether the test calls something of its own making, and can reach nothing else."""
        file = self._file
        if file.language not in _BUILT_IN or not all(each.bound for each in file.imports):
            return False
        pending, seen = list(test.extent), set(_BUILT_IN[file.language].split())
        seen -= self._outer.keys() | {each.bound for each in file.imports}
        while pending:
            root = pending.pop()
            if _LOADS.search(text(root)):
                return False
            for name in set(self._free(root, is_test=root in test.extent)) - seen:
                seen.add(name)
                if (sources := self._sources(name)) is None:
                    return False
                pending += sources
        inner = {name for name, node in self._definitions(test.body) if self._is_function(node)}
        own = inner | (seen & self._outer.keys())
        return any(name in own or MAKES_MOCK.fullmatch(name) for name, _ in calls(file, test.body))

    def _sources(self, name: str) -> list[Node] | None:
        """The code that a name stands for. None if that may be the project's."""
        if imports := [each for each in self._file.imports if each.bound == name]:
            is_closed = all(
                _CLOSED_MODULE.fullmatch(each.full) and not text(each.node).startswith("from .")
                for each in imports
            )
            return [] if is_closed else None
        nodes = self._outer.get(name, [])
        return nodes if len(nodes) == 1 and self._is_fixed(nodes[0]) else None

    def _is_fixed(self, node: Node) -> bool:
        """A fixture is not, nor is a shared mock or an empty list, which a hook may fill."""
        if self._is_function(node):
            return kind(node.parent) != "decorated_definition"
        is_data = any(self._file.literals_in(node)) and not any(calls(self._file, node))
        return is_data and bool(parts(node)) and kind(node.parent) != "assignment_expression"

    def _is_function(self, node: Node) -> bool:
        return node.type in self._file.kinds.functions

    def _free(self, root: Node, *, is_test: bool) -> Iterator[str]:
        """The names that some code takes from outside itself."""
        bound = list(self._bindings(root, is_test))
        targets, since = {name.id for name, _ in bound}, dict[str, int]()
        for name, start in bound:
            since[text(name)] = min(start, since.get(text(name), start))
        for node in walk(root, lambda each: each.type in ("type_annotation", "type")):
            is_use = node.type in _NAMES and node.id not in targets and not _is_label(node)
            if is_use and node.start_byte < since.get(text(node), root.end_byte):
                yield text(node)

    def _bindings(self, root: Node, is_test: bool) -> Iterator[tuple[Node, int]]:
        """Each name that the code binds, and the offset from which that holds."""
        kinds = self._file.kinds
        for node in walk(root):
            target, start = None, node.start_byte
            if fields := kinds.assignments.get(node.type):
                target, start = field(node, fields[0]), node.end_byte
            elif node.type in _LOOPS:
                target, start = field(node, "left"), (node.parent or node).start_byte
            elif self._is_function(node):
                target = field(node, "name")
                yield from ((name, start) for name in self._parameters(node, root, is_test))
            names = walk(target, lambda each: each.type in kinds.chains)
            yield from ((name, start) for name in names if name.type in _BOUND)

    def _parameters(self, function: Node, root: Node, is_test: bool) -> Iterator[Node]:
        """Those of a Python test are fixtures, unless its decorators give them values."""
        takes_fixtures = is_test and self._file.language == "python"
        takes_fixtures = takes_fixtures and root in (function, function.parent)
        decorators = [each for each in parts(root) if each.type == "decorator"]
        given = re.findall(r"\w+", " ".join(map(text, decorators)))
        lone = field(function, "parameter")
        for each in [lone] if lone else parts(field(function, "parameters")):
            names = each.children_by_field_name("name") or [field(each, "pattern") or each]
            for name in filter(None, (next(find(node, *_BOUND), None) for node in names)):
                yield from [] if takes_fixtures and text(name) not in given else [name]

    def _definitions(self, root: Node | None) -> Iterator[tuple[str, Node]]:
        file = self._file
        for node in find(root, *file.kinds.functions, *file.kinds.assignments):
            if fields := file.kinds.assignments.get(node.type):
                if value := field(node, fields[1]):
                    yield text(field(node, fields[0])), file.unwrap(value)
            elif name := field(node, "name"):
                yield text(name), node

    @cached_property
    def _outer(self) -> dict[str, list[Node]]:
        """What the file defines outside its tests and their helpers."""
        tests, found = {test.node for test in self._file.tests}, defaultdict(list)
        for name, node in self._definitions(self._file.root):
            around = set(ancestors(node))
            in_helper = any(self._is_function(each) and field(each, "name") for each in around)
            if not in_helper and tests.isdisjoint(around):
                found[name].append(node)
        return dict(found)


def _is_label(name: Node) -> bool:
    """Whether this names a member or an argument, or is the `self` of an assertion."""
    holder = name.parent
    if kind(holder) == "attribute":
        return name == field(holder, "attribute") or text(holder).startswith("self.assert")
    if kind(holder) == "parameters":
        return text(name) == "self"
    return kind(holder) in ("keyword_argument", "qualified_type") and name == field(holder, "name")
