"""This module finds the parameters that a function takes and makes no use of."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, parts, text

_BY_CONVENTION = re.compile(r"_.*|self|cls|this|ctx|context|request|req|[a-z]")
_READS_THEM_ALL = re.compile(r"\b(arguments|locals|vars)\b")


def ignored_parameters(function: Node) -> Iterator[str]:
    """Those whose name is nowhere in the body, or only in `_ = name`."""
    body = re.sub(r"\b_ = \w+\s*[;\n}]", "", text(field(function, "body")))
    if not body or _READS_THEM_ALL.search(body):
        return
    words = set(re.findall(r"[\w$]+", body))
    for node in parts(field(function, "parameters")):
        named = field(node, "name") or field(node, "pattern")
        if not named and node.type in ("identifier", "typed_parameter", "assignment_pattern"):
            named = next(iter(parts(node)), node)
        name = text(named)
        if name.isidentifier() and name not in words and not _BY_CONVENTION.fullmatch(name):
            yield name
