"""This module takes the test items out of a Rust source file, and puts them into another."""

from collections import defaultdict
from typing import NamedTuple

from tree_sitter import Node

from worktrees.languages.nodes import field, parts, text
from worktrees.languages.parsing import parse
from worktrees.languages.rust.items import extent, is_for_tests

_Module = tuple[str, ...]


class _Parts(NamedTuple):
    source: bytes
    tests: list[tuple[_Module, bytes]]
    ends: dict[_Module, int]
    """Where each inline module closes, in the whole text."""


def split(text: str) -> tuple[str, str]:
    """The text without its test items, and those items."""
    found = _scan(text)
    return _decoded(found.source), _decoded(b"".join(item for _, item in found.tests))


def graft(source_from: str, tests_from: str) -> str:
    """Put each test item at the end of the module that it came from."""
    data = _scan(source_from).source
    ends, additions = _scan(_decoded(data)).ends, defaultdict[int, list[bytes]](list)
    for module, item in _scan(tests_from).tests:
        additions[ends.get(module, len(data))].append(item)
    for end in sorted(additions, reverse=True):
        pieces = [data[:end]]
        for item in additions[end]:
            pieces += [b"\n" * bool(pieces[-1].rpartition(b"\n")[2].strip()), item]
        data = b"".join(pieces) + data[end:]
    return _decoded(data)


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _scan(content: str) -> _Parts:
    """Test-only fields and statements stay in the source."""
    file, data = parse("lib.rs", content), content.encode(errors="surrogateescape")
    spans, ends = [], {}
    pending: list[tuple[Node, _Module]] = [(file.root, ())] if file else []
    while pending:
        holder, module = pending.pop()
        for node in (each for each in parts(holder) if each.type != "attribute_item"):
            if is_for_tests(item := extent(node)):
                spans.append((item[0].start_byte, node.end_byte, module))
            elif node.type == "mod_item" and (body := field(node, "body")):
                inner = (*module, text(field(node, "name")))
                ends[inner] = body.end_byte - 1
                pending.append((body, inner))
    source, tests, position = [], [], 0
    for start, end, module in sorted(spans):
        # The blank lines above an item, and the line break after it, go with it.
        above = data[position:start]
        kept = len(above.rstrip())
        if position + kept and not (kept == 0 and data[position - 1 : position] == b"\n"):
            kept = above.find(b"\n", kept) + 1 or len(above)
        source.append(above[:kept])
        start, position = position + kept, end + data.startswith(b"\n", end)
        tests.append((module, data[start:position]))
    return _Parts(b"".join([*source, data[position:]]), tests, ends)
