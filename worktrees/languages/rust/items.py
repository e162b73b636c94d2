"""In Rust an item's attributes are its siblings. This module joins them, and finds the tests."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, find, parts, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.values import DeclaredTest

_TEST = re.compile(r"(\w+::)*(test|rstest|test_case|wasm_bindgen_test|quickcheck)\b")
_ONLY_IN_TESTS = re.compile(r"cfg\((all\()?test\b")
_ASSERTION = re.compile(r"\w*assert\w*|panic|unreachable|expect\w*|unwrap(_err)?|should\w*")


def extent(node: Node) -> tuple[Node, ...]:
    """An item with the attributes and doc comments above it."""
    found, before = [node], node.prev_sibling
    while before and (before.type == "attribute_item" or before.is_extra):
        if before.type == "attribute_item" or field(before, "outer"):
            found.append(before)
        before = before.prev_sibling
    return tuple(reversed(found))


def attributes(item: tuple[Node, ...]) -> list[str]:
    """Each as it stands between the brackets, without white space."""
    inner = (part for each in item if each.type == "attribute_item" for part in parts(each))
    return ["".join(text(part).split()) for part in inner]


def is_for_tests(item: tuple[Node, ...]) -> bool:
    return any(_TEST.match(each) or _ONLY_IN_TESTS.match(each) for each in attributes(item))


def find_tests(file: ParsedFile) -> Iterator[DeclaredTest]:
    for symbol in (each for each in file.symbols if each.kind == "function"):
        marks = [found[2] for each in attributes(symbol.extent) if (found := _TEST.match(each))]
        if marks:
            body = field(symbol.node, "body")
            calls = find(body, "macro_invocation", "call_expression")
            checks = [c for c in calls if _ASSERTION.fullmatch(file.dotted(c).split(".")[-1])]
            checks += (n for n in symbol.extent if "should_panic" in "".join(attributes((n,))))
            name, exact = symbol.name, marks == ["test"]
            yield DeclaredTest(
                name, symbol.owner, symbol.node, symbol.extent, body, tuple(checks), exact
            )
