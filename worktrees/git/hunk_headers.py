"""This module reads the `@@ -1,2 +3,4 @@` headers of a unified diff."""

import re
from typing import NamedTuple

_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Hunk(NamedTuple):
    """The lines that were replaced and those that replace them, counted from 0."""

    old: range
    new: range


def parse_hunks(diff: str) -> tuple[Hunk, ...]:
    return tuple(Hunk(_span(a, b), _span(c, d)) for a, b, c, d in _HEADER.findall(diff))


def _span(start: str, count: str) -> range:
    """Git leaves out a count of 1, and places an empty side by the line before it."""
    length = int(count or 1)
    first = int(start) - 1 if length else int(start)
    return range(first, first + length)
