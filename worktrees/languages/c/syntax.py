"""`CFile` reads C, as it stands before the preprocessor."""

import re
from collections.abc import Iterable, Iterator

import tree_sitter_c
from tree_sitter import Node

from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.nodes import field, find, kind, parts, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.values import DeclaredTest, ImportedName, Symbol

_HOLDERS = ("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "declaration_list")
_TYPES = ("struct_specifier", "enum_specifier", "union_specifier")
_MACROS = ("preproc_def", "preproc_function_def")
_ASSERTION = re.compile(r"(?i)\w*(assert|expect)\w*|check\w*|require\w*|fail\w*")


class CFile(ParsedFile):
    language = "c"
    grammar = staticmethod(tree_sitter_c.language)
    # A compiler reads "fall through", and a backslash can join the next line to a comment.
    directives = re.compile(r"(?i)fall(s|[ -])?\s?thr(ough|u)|LCOV_EXCL|(\\|\?\?/)[ \t]*(\n|$)")
    kinds = NodeKinds(
        strings=("string_literal", "char_literal", "system_lib_string"),
        numbers=("number_literal",),
        verbatim=(*_MACROS, "preproc_call"),
        functions=("function_definition",),
        blocks=("compound_statement",),
        chains={
            "field_expression": ("argument", "field"),
            "call_expression": ("function", ""),
            "subscript_expression": ("argument", ""),
        },
        assignments={
            "init_declarator": ("declarator", "value"),
            "assignment_expression": ("left", "right"),
        },
        ternaries=("conditional_expression",),
        cases=("case_statement",),
        sequences=("initializer_list",),
        comma_lists=("initializer_list", "enumerator_list"),
    )

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        if node.type in _HOLDERS:
            yield from ((each, owner) for each in parts(node))
        elif node.type == "linkage_specification":
            yield from ((each, owner) for each in node.children_by_field_name("body"))
        elif node.type in _MACROS or (node.type in _TYPES and field(node, "body")):
            if name := text(field(node, "name")):
                yield Symbol(
                    name, owner, node, (node,), "value" if node.type in _MACROS else "type"
                )
        elif node.type == "function_definition":
            is_static = any(text(each) == "static" for each in parts(node)[:2])
            # An attribute can have it run at the start, and a header is part of other files.
            internal = is_static and "__attribute__" not in text(node) and self.path[-1] == "c"
            name = _declared(field(node, "declarator"))
            yield Symbol(name, owner, node, (node,), "function", internal)
        elif node.type in ("type_definition", "declaration"):
            for each in node.children_by_field_name("declarator"):
                is_function = any(find(each, "function_declarator"))
                if node.type == "type_definition":
                    yield Symbol(_declared(each), owner, each, (node,), "type")
                else:
                    name = _declared(each)
                    yield Symbol(name, owner, each, (node,), "function" if is_function else "value")

    def find_imports(self) -> Iterable[ImportedName]:
        includes = self.find("preproc_include")
        return (ImportedName(text(field(node, "path"))[1:-1], "", node) for node in includes)

    def find_tests(self) -> Iterable[DeclaredTest]:
        """C has no rule for tests, but most are functions with the word in their name."""
        for symbol in self.symbols:
            body = field(symbol.node, "body")
            if symbol.kind == "function" and body and re.search(r"^test|_test$", symbol.name):
                calls = find(body, "call_expression")
                checks = tuple(c for c in calls if _ASSERTION.fullmatch(self.dotted(c)))
                yield DeclaredTest(symbol.name, "", symbol.node, symbol.extent, body, checks, False)

    def break_matters(self, parent: Node, before: Node, after: Node) -> bool:
        return kind(before).startswith("#") or after.type.startswith(("#", "preproc"))


def _declared(declarator: Node | None) -> str:
    """The name at the heart of `*(name[2])(int)`."""
    while declarator and declarator.child_count:
        declarator = field(declarator, "declarator") or next(iter(parts(declarator)), None)
    return text(declarator)
