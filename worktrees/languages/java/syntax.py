"""`JavaFile` reads Java, with tests as JUnit and TestNG declare them."""

import re
from collections.abc import Iterable, Iterator

import tree_sitter_java
from tree_sitter import Node

from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.nodes import field, find, parts, text
from worktrees.languages.parsed import ParsedFile, within
from worktrees.languages.values import DeclaredTest, ImportedName, Symbol

_TYPES = (
    *("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
    "annotation_type_declaration",
)
_TEST = re.compile(r"(\w+\.)*((Parameterized|Repeated)?Test|Test(Factory|Template)|Theory)")
_ASSERTION = re.compile(r"(assert|expect|verify|fail)\w*")
# Serialisation calls these by name, private as they are.
_CALLED_BY_RUNTIME = re.compile(r"(read|write)(Object(NoData)?|Resolve|Replace)")


class JavaFile(ParsedFile):
    language = "java"
    grammar = staticmethod(tree_sitter_java.language)
    directives = re.compile(r"\\u|@deprecated")  # The compiler decodes `\u000a` in a comment too.
    kinds = NodeKinds(
        strings=("string_literal", "character_literal"),
        numbers=(
            *("decimal_integer_literal", "hex_integer_literal", "binary_integer_literal"),
            *("octal_integer_literal", "decimal_floating_point_literal"),
        ),
        functions=("method_declaration", "constructor_declaration", "lambda_expression"),
        blocks=("block", "constructor_body"),
        chains={"method_invocation": ("object", "name"), "field_access": ("object", "field")},
        assignments={
            "variable_declarator": ("name", "value"),
            "assignment_expression": ("left", "right"),
        },
        calls=("method_invocation",),
        cases=("switch_block_statement_group", "switch_rule"),
        sequences=("array_initializer",),
        comma_lists=("array_initializer", "element_value_array_initializer", "enum_body"),
        equality_methods={"equals": "true"},
    )

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        name = text(field(node, "name"))
        if node.type in _TYPES:
            yield Symbol(name, owner, node, (node,), "type")
            yield from ((each, within(owner, name)) for each in parts(field(node, "body")))
        elif node.type == "enum_body_declarations":
            yield from ((each, owner) for each in parts(node))
        elif node.type in self.kinds.functions:
            is_private = any(each.type == "private" for each in _modifiers(node))
            is_called = _annotations(node) or _CALLED_BY_RUNTIME.fullmatch(name)
            internal = is_private and not is_called and node.type == "method_declaration"
            yield Symbol(name, owner, node, (node,), "function", internal)
        elif node.type in ("field_declaration", "constant_declaration"):
            for each in node.children_by_field_name("declarator"):
                yield Symbol(text(field(each, "name")), owner, each, (node,), "value")

    def find_imports(self) -> Iterable[ImportedName]:
        for statement in self.find("import_declaration"):
            full = ".".join(map(text, parts(statement)))
            yield ImportedName(full, full.rpartition(".")[2], statement)

    def find_tests(self) -> Iterable[DeclaredTest]:
        inherits = b"TestCase" in self.data
        for symbol in (each for each in self.symbols if each.kind == "function"):
            node, body = symbol.node, field(symbol.node, "body")
            marks = [a for a in _annotations(node) if _TEST.fullmatch(text(field(a, "name")))]
            if marks or (inherits and symbol.name.startswith("test")):
                checks = [mark for mark in marks if "expected" in text(mark)]
                checks += self._assertions(body)
                # Build tools report a display name or a signature, each in its own way.
                yield DeclaredTest(
                    symbol.name, symbol.owner, node, (node,), body, tuple(checks), False
                )

    def _assertions(self, body: Node | None) -> Iterator[Node]:
        start = -1
        for node in find(body, "method_invocation", "assert_statement"):
            names = self.dotted(node).split(".")
            is_check = node.type == "assert_statement" or any(map(_ASSERTION.fullmatch, names))
            if is_check and node.start_byte != start:
                start = node.start_byte
                yield node


def _modifiers(node: Node) -> list[Node]:
    return [each for part in parts(node) if part.type == "modifiers" for each in part.children]


def _annotations(node: Node) -> list[Node]:
    return [each for each in _modifiers(node) if each.type.endswith("annotation")]
