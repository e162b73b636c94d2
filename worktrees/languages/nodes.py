"""These functions move about a syntax tree. None of them recurses, so depth does no harm."""

from collections.abc import Callable, Iterator

from tree_sitter import Node

COMMENTS = ("comment", "line_comment", "block_comment")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    return node.end_point[0] + 1


def field(node: Node | None, *names: str) -> Node | None:
    """The child in the field of this name. Each further name goes one level down."""
    for name in names:
        node = node.child_by_field_name(name) if node else None
    return node


def kind(node: Node | None) -> str:
    return node.type if node else ""


def parts(node: Node | None) -> list[Node]:
    """The children, without punctuation, keywords and comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def walk(node: Node | None, skip: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """A node and all below it, in the order of the text, less the subtrees that `skip` names."""
    pending = [node] if node else []
    while pending:
        current = pending.pop()
        if not (skip and skip(current)):
            yield current
            pending += reversed(current.children)


def find(node: Node | None, *kinds: str) -> Iterator[Node]:
    return (each for each in walk(node) if each.type in kinds and each.is_named)


def edge(node: Node, side: int) -> Node:
    """The first token (side 0) or the last (side -1)."""
    while node.child_count:
        node = node.children[side]
    return node
