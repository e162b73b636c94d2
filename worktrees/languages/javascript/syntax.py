"""`JavaScriptFile` reads JavaScript with JSX. TypeScript builds on it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

import tree_sitter_javascript
from tree_sitter import Node

from worktrees.languages.javascript import declarations, layout, tests
from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.values import DeclaredTest, ImportedName, Piece, Readers, Symbol


class JavaScriptFile(ParsedFile):
    language = "javascript"
    grammar = staticmethod(tree_sitter_javascript.language)
    directives = re.compile(
        r"@(jsx|flow\b|noflow|ts-|vite-|(jest|vitest)-environment|ngInject|refresh|internal\b)"
        r"|^///\s*<|[@#]__[A-Z_]+__|webpack[A-Z]|^/[/*][#@] ?source|\b(istanbul|[cv]8) ignore"
        r"|node:coverage|^/[/*]\s*#(if|else|endif)"
    )
    kinds = NodeKinds(
        strings=("string", "template_string", "regex", "jsx_text"),
        numbers=("number",),
        fragments=("string_fragment",),
        interpolations=("template_substitution",),
        verbatim=("template_literal_type",),
        functions=declarations.FUNCTIONS,
        blocks=("statement_block",),
        chains={
            "member_expression": ("object", "property"),
            "call_expression": ("function", ""),
            "new_expression": ("constructor", ""),
            "subscript_expression": ("object", ""),
        },
        assignments={
            "variable_declarator": ("name", "value"),
            "assignment_expression": ("left", "right"),
        },
        calls=("call_expression", "new_expression"),
        cases=("switch_case",),
        sequences=("array",),
        tables=("object",),
        comma_lists=(
            *("arguments", "formal_parameters", "array", "object", "object_pattern", "enum_body"),
            *("array_pattern", "named_imports", "export_clause", "type_parameters", "tuple_type"),
        ),
        equality_methods={"equals": "true", "eq": "true"},
    )

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        return declarations.declares(self, node, owner)

    def find_imports(self) -> Iterable[ImportedName]:
        return declarations.find_imports(self)

    def find_tests(self) -> Iterable[DeclaredTest]:
        return tests.find_tests(self)

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        if readers and node.type == "import_statement":
            names = list(declarations.imported(node))
            return names if all(name.is_plain for name in names) else None
        return layout.essence(self, node)

    def is_layout(self, token: Node, parent: Node) -> bool:
        return token.type == ";" and parent.type not in ("for_statement", "empty_statement")

    def break_matters(self, parent: Node, before: Node, after: Node) -> bool:
        return layout.break_matters(parent, before, after)

    def may_move_to(self, path: str) -> bool | None:
        stays = PurePosixPath(path).parent == PurePosixPath(self.path).parent
        knows_place = re.search(rb"""["'`]\.\.?["'`/]|__(dir|file)name|import\.meta""", self.data)
        return None if stays or not knows_place else False
