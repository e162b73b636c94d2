"""`RustFile` reads Rust."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import tree_sitter_rust
from tree_sitter import Node

from worktrees.languages.node_kinds import NodeKinds
from worktrees.languages.nodes import COMMENTS, field, kind, parts, text
from worktrees.languages.parsed import ParsedFile, unquote, within
from worktrees.languages.rust import items
from worktrees.languages.values import (
    DeclaredTest,
    ImportedName,
    Piece,
    Readers,
    Symbol,
    SymbolKind,
)

_SYMBOLS: dict[str, SymbolKind] = {
    **dict.fromkeys(("function_item", "function_signature_item", "macro_definition"), "function"),
    **dict.fromkeys(("struct_item", "enum_item", "union_item", "trait_item", "type_item"), "type"),
    **dict.fromkeys(("const_item", "static_item"), "value"),
}
# Any other attribute or derived trait is a macro, which is given the doc comments.
_BLIND_ATTRIBUTE = re.compile(
    r"(allow|cfg|cfg_attr|cold|default|deny|deprecated|doc|error|expect|forbid|from|ignore|inline"
    r"|macro_export|macro_use|must_use|non_exhaustive|path|repr|rustfmt|serde|should_panic|source"
    r"|(tokio::)?(test|main)|track_caller|warn)\b.*|derive\(((\w+::)?(Clone|Copy|Debug|Default"
    r"|(Partial)?(Eq|Ord)|Hash|Serialize|Deserialize|Error)\b,?)*\)"
)


class RustFile(ParsedFile):
    language = "rust"
    grammar = staticmethod(tree_sitter_rust.language)
    kinds = NodeKinds(
        strings=("string_literal", "raw_string_literal", "char_literal"),
        numbers=("integer_literal", "float_literal"),
        functions=("function_item", "closure_expression"),
        blocks=("block",),
        chains={
            "field_expression": ("value", "field"),
            "scoped_identifier": ("path", "name"),
            "call_expression": ("function", ""),
            "generic_function": ("function", ""),
            "macro_invocation": ("macro", ""),
        },
        assignments={
            "const_item": ("name", "value"),
            "static_item": ("name", "value"),
            "let_declaration": ("pattern", "value"),
            "assignment_expression": ("left", "right"),
        },
        conditionals=("if_expression",),
        cases=("match_arm",),
        returns=("return_expression",),
        sequences=("array_expression", "tuple_expression"),
        comma_lists=(
            *("arguments", "parameters", "array_expression", "field_initializer_list", "use_list"),
            *("field_declaration_list", "enum_variant_list", "type_arguments", "type_parameters"),
            *("ordered_field_declaration_list", "struct_pattern", "tuple_expression"),
        ),
        equality_methods={"eq": "true", "ne": "false"},
        gives_last_value=True,
    )

    def declares(self, node: Node, owner: str) -> Iterator[Symbol | tuple[Node, str]]:
        name = text(field(node, "name"))
        if sort := _SYMBOLS.get(node.type):
            item = items.extent(node)
            holder = node.parent.parent if node.parent else None
            is_free = kind(holder) != "trait_item" and not field(holder, "trait")
            marked = any(each.type == "visibility_modifier" for each in node.children)
            quiet = all(each.startswith(("allow", "inline")) for each in items.attributes(item))
            internal = is_free and quiet and not marked and name not in ("main", "_")
            yield Symbol(name, owner, node, item, sort, internal)
        if node.type in ("mod_item", "impl_item", "trait_item"):
            name = name or text(field(node, "type")).partition("<")[0]
            yield from ((each, within(owner, name)) for each in parts(field(node, "body")))

    def find_imports(self) -> Iterable[ImportedName]:
        for statement in self.find("use_declaration"):
            pending = [(field(statement, "argument"), "")]
            while pending:
                node, prefix = pending.pop()
                if kind(node) in ("scoped_use_list", "use_list"):
                    prefix += f"{text(path)}::" if (path := field(node, "path")) else ""
                    pending += ((each, prefix) for each in parts(field(node, "list") or node))
                else:
                    alias = field(node, "alias")
                    full = prefix + text(field(node, "path") if alias else node)
                    yield ImportedName(full, text(alias) or full.rpartition(":")[2], statement)

    def find_tests(self) -> Iterable[DeclaredTest]:
        return items.find_tests(self)

    def essence(self, node: Node, readers: Readers | None) -> Sequence[Piece] | None:
        if node.type in COMMENTS and field(node, "doc"):
            is_read = self._has_macros or kind(node.parent) == "token_tree"
            return [text(node).rstrip()] if is_read or node.id in self._examples else []
        is_string = node.type in ("string_literal", "raw_string_literal")
        if is_string and "\\" not in (written := text(node)) and written[0] in 'r"':
            return [f"={unquote(written)}"]
        return None

    def is_layout(self, token: Node, parent: Node) -> bool:
        return token.type == "," and parent.type == "match_arm"

    @cached_property
    def _has_macros(self) -> bool:
        marks = items.attributes(tuple(self.find("attribute_item")))
        return not all(map(_BLIND_ATTRIBUTE.fullmatch, marks))

    @cached_property
    def _examples(self) -> set[int]:
        """The doc comments that hold code, which `cargo test` runs."""
        found, fence = set(), ""
        for comment in self.comments:
            doc = text(field(comment, "doc"))
            mark = re.match(r"\s*(`{3,}|~{3,})", doc)
            is_block = comment.type == "block_comment" and re.search(r"```|~~~|\n.*    ", doc)
            if doc and (fence or mark or is_block or doc.startswith(("    ", "\t", " \t"))):
                found.add(comment.id)
            if mark and not fence:
                fence = mark[1]
            elif mark and mark[1].startswith(fence) and doc.strip() == mark[1]:
                fence = ""
        return found
