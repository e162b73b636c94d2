"""This module finds the test items inside a Rust source file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | \b[bc]?r(?P<fence>\#*)".*?(?:"(?P=fence)|\Z) | "(?:\\.|[^"\\])*"? | '(?:\\.[^'\n]*|[^'\\])'
    | (?P<test>\#\[\s*(?:cfg\(\s*(?:all\(\s*)?test\b|(?:\w+::)*test\s*(?=[\](])))
    | \bmod\s+(?P<module>\w+)\s*(?=\{)
    | (?P<mark>[][(){};])""",
    re.VERBOSE | re.DOTALL,
)
_PREAMBLE = re.compile(r"[ \t]*(?:(?:#\[.*\]|///.*)\s*)?")


class _Item(NamedTuple):
    start: int
    end: int
    module: tuple[str, ...]  # the inline modules around it


def split(text: str) -> tuple[str, str]:
    """The text without its test items, and those items."""
    items, _ = _scan(text)
    edges = [0, *(edge for item in items for edge in item[:2]), len(text)]
    source = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return source, "".join(text[item.start : item.end] for item in items)


def graft(source_from: str, tests_from: str) -> str:
    """Put each test item at the end of the module that it came from."""
    text, _ = split(source_from)
    for item in _scan(tests_from)[0]:
        end = _scan(text)[1].get(item.module, len(text))
        line_break = "\n" if text[:end].rpartition("\n")[2].strip() else ""
        text = text[:end] + line_break + tests_from[item.start : item.end] + text[end:]
    return text


def _scan(text: str) -> tuple[list[_Item], dict[tuple[str, ...], int]]:
    """The test items, and where each inline module closes."""
    items: list[_Item] = []
    ends: dict[tuple[str, ...], int] = {}
    blocks: list[str] = []  # a module's name, or "" for any other block
    opening = ""
    tokens = _TOKEN.finditer(text)
    for token in tokens:
        if token["test"] and all(blocks):  # test-only fields and statements stay in the source
            start = max(_item_start(text, token.start()), items[-1].end if items else 0)
            end = _item_end(token[0], tokens, len(text))
            items.append(_Item(start, end + text.startswith("\n", end), tuple(blocks)))
        elif token["module"]:
            opening = token["module"]
        elif token["mark"] == "{":
            blocks.append(opening)
            opening = ""
        elif token["mark"] == "}" and blocks:
            ends[tuple(blocks)] = token.start()
            blocks.pop()
    return items, ends


def _item_start(text: str, position: int) -> int:
    """Step back over the attributes, doc comments and blank lines above an item."""
    while position > 0:
        line = text.rfind("\n", 0, position - 1) + 1
        if not _PREAMBLE.fullmatch(text[line:position].rstrip()):
            break
        position = line
    return position


def _item_end(attribute: str, tokens: Iterator[re.Match[str]], limit: int) -> int:
    depth = attribute.count("(") + 1
    for token in tokens:
        opened = token["test"] or token["mark"] or ""
        depth += sum(map(opened.count, "([{")) - sum(map(opened.count, ")]}"))
        if depth <= 0 and token["mark"] in ("}", ";"):
            return token.end()
    return limit
