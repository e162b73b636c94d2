"""`TypeScriptFile` reads TypeScript. Its compiler reads types, so only a new one is set aside."""

from collections.abc import Sequence
from functools import cached_property

import tree_sitter_typescript
from tree_sitter import Node

from worktrees.languages.javascript.syntax import JavaScriptFile
from worktrees.languages.nodes import field, kind
from worktrees.languages.running_form import running_form
from worktrees.languages.values import Annotation, Piece, Readers

_MEMBER_LISTS = ("interface_body", "object_type")
_PARAMETERS = ("required_parameter", "optional_parameter")


class TypeScriptFile(JavaScriptFile):
    language = "typescript"
    grammar = staticmethod(tree_sitter_typescript.language_typescript)

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        if readers and node.type == "type_annotation" and self._is_erased(node):
            form = running_form(self, [node])
            return None if "any" in form else [Annotation(" ".join(form))]
        if node.type == "formal_parameters" and kind(node.parent) == "arrow_function":
            inner = node.named_children
            if len(inner) == 1 and inner[0].type == "required_parameter":
                is_lone = kind(field(inner[0], "pattern")) == "identifier"
                if is_lone and not field(inner[0], "value"):
                    return inner[0].children
        if node.type == "union_type" and node.children[0].type == "|":
            return node.children[1:]
        return super().essence(node, readers)

    def is_layout(self, token: Node, parent: Node) -> bool:
        if parent.type in _MEMBER_LISTS:
            return token.type in (",", ";") and token != parent.children[1]
        return super().is_layout(token, parent)

    def _is_erased(self, annotation: Node) -> bool:
        if self._emits_types or not (holder := annotation.parent):
            return False
        if holder.type in _PARAMETERS:
            return kind(holder.parent and holder.parent.parent) in self.kinds.functions
        variables = ("variable_declarator", "public_field_definition")
        return holder.type in (*self.kinds.functions, *variables)

    @cached_property
    def _emits_types(self) -> bool:
        """Decorators are given the types of what they decorate."""
        return bool(self.find("decorator")) or ".d." in self.path.rpartition("/")[2]


class TsxFile(TypeScriptFile):
    grammar = staticmethod(tree_sitter_typescript.language_tsx)
