"""These functions say what a node calls, and what stands around it."""

from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, find, text
from worktrees.languages.parsed import ParsedFile


def call_kinds(file: ParsedFile) -> tuple[str, ...]:
    return tuple({*file.kinds.calls, "macro_invocation"})


def is_call(file: ParsedFile, node: Node) -> bool:
    return node.is_named and (node.type in file.kinds.calls or node.type == "macro_invocation")


def calls(file: ParsedFile, node: Node | None) -> Iterator[tuple[str, Node]]:
    """Each call below the node, with its dotted name."""
    return ((file.dotted(call), call) for call in find(node, *call_kinds(file)))


def last(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def ancestors(node: Node) -> Iterator[Node]:
    around = node.parent
    while around:
        yield around
        around = around.parent


def function_name(file: ParsedFile, node: Node) -> str:
    """The name of the nearest named function around the node."""
    for around in (each for each in ancestors(node) if each.type in file.kinds.functions):
        holder = around.parent
        name = field(around, "name") or field(around, "declarator", "declarator")
        if holder and holder.type in ("variable_declarator", "assignment_expression", "pair"):
            name = name or field(holder, "name") or field(holder, "left") or field(holder, "key")
        if name:
            return last(text(name))
    return ""


def squeezed(node: Node | None) -> str:
    """The text without white space and with one kind of quote, for comparing two nodes."""
    return "".join(text(node).split()).replace("'", '"')
