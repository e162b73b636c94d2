"""`PythonFile` reads any version of Python alike, whichever version Mergewright runs on."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath

import tree_sitter_python
from tree_sitter import Node

from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.nodes import field, parts, text
from worktrees.languages.parsed import ParsedFile, unquote
from worktrees.languages.python import declarations, effects, indentation, tests
from worktrees.languages.python.unread import ANNOTATION_READERS, DOC_READERS, Unread
from worktrees.languages.running_form import group
from worktrees.languages.values import DeclaredTest, ImportedName, Piece, Readers, Setup, Symbol

# Brackets around the whole of an expression in one of these cannot change how it groups.
_WHOLE_EXPRESSION = {
    *("assignment", "augmented_assignment", "return_statement", "assert_statement", "pair"),
    *("if_statement", "elif_clause", "while_statement", "for_statement", "raise_statement"),
    *("argument_list", "keyword_argument", "list", "set", "tuple", "parenthesized_expression"),
}
_NEEDS_BRACKETS = ("yield", "named_expression", "list_splat")


class PythonFile(ParsedFile):
    language = "python"
    grammar = staticmethod(tree_sitter_python.language)
    may_overrun = staticmethod(indentation.may_overrun)
    tests_share_process = True
    later_test_replaces = True
    directives = re.compile(r"^#\s*(pragma\b|cython:|distutils:|pythran )")
    doc_readers = DOC_READERS
    annotation_readers = ANNOTATION_READERS
    kinds = NodeKinds(
        strings=("string",),
        numbers=("integer", "float"),
        fragments=("string_content",),
        interpolations=("interpolation",),
        functions=("function_definition", "lambda"),
        blocks=("block",),
        chains={
            "attribute": ("object", "attribute"),
            "call": ("function", ""),
            "subscript": ("value", ""),
        },
        assignments={"assignment": ("left", "right")},
        calls=("call",),
        operations=("comparison_operator", "boolean_operator", "binary_operator"),
        signs=("unary_operator",),
        conditionals=("if_statement", "elif_clause"),
        ternaries=("conditional_expression",),
        cases=("case_clause",),
        raises=("raise_statement",),
        sequences=("tuple", "list", "set", "expression_list"),
        tables=("dictionary",),
        comma_lists=("argument_list", "parameters", "list", "set", "dictionary", "tuple"),
        equality_methods={"__eq__": "True", "__ne__": "False"},
    )

    def misplaced(self) -> Iterator[Node]:
        return indentation.misplaced(self)

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        return declarations.declares(node, owner)

    def find_imports(self) -> Iterable[ImportedName]:
        statements = self.find(*declarations.IMPORTS)
        return (name for node in statements for name in declarations.imported(self, node))

    def find_tests(self) -> Iterable[DeclaredTest]:
        return tests.find_tests(self)

    def setup(self) -> list[Setup]:
        return list(tests.setup(self))

    def lasting_effects(self) -> Iterator[Node]:
        return effects.lasting_effects(self)

    def is_prose(self, node: Node) -> bool:
        return node.type == "comment" or declarations.is_bare_string(node)

    def string_value(self, node: Node) -> str:
        written = text(node)
        if "\\" in written and not self.is_template(node):
            with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(written)  # Escapes are the same in every version.
                return value.decode("latin-1") if isinstance(value, bytes) else str(value)
        return unquote(written)

    def operation(self, node: Node) -> tuple[str, list[Node]]:
        operator, sides = super().operation(node)
        return operator or (text(field(node, "operators")) if sides else ""), sides

    def branches(self, node: Node) -> tuple[Node | None, Node | None, Node | None]:
        if node.type == "conditional_expression" and len(found := parts(node)) == 3:
            return found[1], found[0], found[2]
        return super().branches(node)

    def case(self, node: Node) -> tuple[list[Node], list[Node]]:
        return [part for part in parts(node) if part.type == "case_pattern"], parts(node)[-1:]

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        match node.type:
            case "string" | "concatenated_string":
                return self._string(node)
            case "pass_statement" | "line_continuation":
                return []
            case "parenthesized_expression" if _has_idle_brackets(node):
                return node.children[1:-1]
            case "import_from_statement" if not (readers and self._unread.is_plain_import(node)):
                return group(node.type, (c for c in node.children if c.is_named))
        return self._unread.essence(node, readers)

    def is_layout(self, token: Node, parent: Node) -> bool:
        return token.type == ";"

    def may_move_to(self, path: str) -> bool | None:
        stays = PurePosixPath(path).parent == PurePosixPath(self.path).parent
        knows_place = re.search(rb"\bfrom\s+\.|__(file|package|path)__", self.data)
        return None if stays or not knows_place else False

    @cached_property
    def _unread(self) -> Unread:
        return Unread(self)

    def _string(self, node: Node) -> list[Piece] | None:
        strings = parts(node) if node.type == "concatenated_string" else [node]
        prefixes = {text(each.children[0]).lower().rstrip("\"'") for each in strings}
        if prefixes <= {"", "r", "u"} or prefixes <= {"b", "rb", "br"}:
            mark = "b" if "b" in min(prefixes) else ""
            return [f"{mark}'{''.join(map(self.string_value, strings))}"]
        body = unquote(text(node))
        # Before Python 3.12, which quotes may stand in a template depends on those around it.
        is_free = node.type == "string" and not re.search(r"""["'\n]""", body)
        return [f"{min(prefixes)}'{body}"] if is_free else None


def _has_idle_brackets(node: Node) -> bool:
    inner, parent = parts(node), node.parent
    if not parent or len(inner) != 1 or inner[0].type in _NEEDS_BRACKETS:
        return False
    return parent.type in _WHOLE_EXPRESSION and node != field(parent, "left")
