"""`TypeScriptFile` reads TypeScript. Its compiler reads types, so only new ones are set aside."""

from collections.abc import Sequence
from functools import cached_property

import tree_sitter_typescript
from tree_sitter import Node

from worktrees.languages.javascript.syntax import JavaScriptFile
from worktrees.languages.nodes import field, kind, line, parts
from worktrees.languages.running_form import RunningForm, running_form
from worktrees.languages.values import ErasedType, Piece, Readers

_MEMBER_LISTS = ("interface_body", "object_type")
_DECLARATIONS = ("interface_declaration", "type_alias_declaration")
_PARAMETERS = ("required_parameter", "optional_parameter")


class TypeScriptFile(JavaScriptFile):
    language = "typescript"
    grammar = staticmethod(tree_sitter_typescript.language_typescript)

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        if readers and self._is_erased(node):
            form = running_form(self, [node])
            return None if "any" in form else _annotations(form)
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

    def _is_erased(self, node: Node) -> bool:
        if self._emits_types:
            return False
        if node.type == "readonly":
            # On a constructor's parameter it makes a field, and before a line break it is one.
            is_modifier = node.next_sibling and line(node.next_sibling) == line(node)
            return bool(is_modifier) and kind(node.parent) == "public_field_definition"
        if _declares_type(node):
            return node.parent == self.root and (node.type in _DECLARATIONS or self._is_module)
        if node.type != "type_annotation" or not (holder := node.parent):
            return False
        if holder.type in _PARAMETERS:
            return kind(holder.parent and holder.parent.parent) in self.kinds.functions
        variables = ("variable_declarator", "public_field_definition")
        return holder.type in (*self.kinds.functions, *variables)

    @cached_property
    def _is_module(self) -> bool:
        """Whether it is one without its types. A first `export` changes how a script runs."""
        code = [each for each in parts(self.root) if not _declares_type(each)]
        return not code or any(e.type in ("import_statement", "export_statement") for e in code)

    @cached_property
    def _emits_types(self) -> bool:
        """Decorators are given the types of what they decorate."""
        return bool(self.find("decorator")) or ".d." in self.path.rpartition("/")[2]


class TsxFile(TypeScriptFile):
    grammar = staticmethod(tree_sitter_typescript.language_tsx)


def _declares_type(node: Node) -> bool:
    declared = field(node, "declaration") if node.type == "export_statement" else node
    return kind(declared) in _DECLARATIONS


def _annotations(form: RunningForm) -> list[ErasedType]:
    """A type without `readonly`, and then each place that has it, so that one may be added."""
    plain, marks, opened = list[str](), list[ErasedType](), list[str]()
    for piece, following in zip(form, (*form[1:], ""), strict=True):
        if piece.startswith("\0"):
            is_close = piece == "\0"
            group = opened.pop() if is_close else piece
            opened += [] if is_close else [piece]
            plain += [] if group == "\0readonly_type" else [piece]
        elif piece == "readonly" and following not in ("\0", "?", "\0type_annotation"):
            marks.append(ErasedType(f"readonly at {len(plain)}"))
        else:
            plain.append(piece)
    return [ErasedType(" ".join(plain)), *marks]
