"""This module reads settings that are written as JavaScript, or as JSON with comments."""

from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, parts, text
from worktrees.languages.parsed import unquote
from worktrees.languages.parsing import parse

Setting = tuple[tuple[str, ...], str]
"""The keys that lead to a value, and the value. A list gives one for each item."""

_VALUES = ("string", "number", "true", "false")


def script_settings(path: str, source: str) -> list[Setting] | None:
    """None if the text cannot be parsed. Nothing is run, so a computed value is left out."""
    is_script = path.endswith(("js", "ts"))
    file = parse(path, source) if is_script else parse("settings.js", f"({source or '{}'}\n)")
    return None if file is None or file.problem else list(_below(file.root))


def _below(root: Node) -> Iterator[Setting]:
    pending: list[tuple[tuple[str, ...], Node]] = [((), root)]
    while pending:
        keys, node = pending.pop()
        if node.type == "pair" and (value := field(node, "value")):
            pending.append(((*keys, unquote(text(field(node, "key")))), value))
        elif keys and node.type in _VALUES:
            yield keys, unquote(text(node))
        else:
            pending += ((keys, part) for part in reversed(parts(node)))
