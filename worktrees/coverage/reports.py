"""These functions read other tools' coverage: Go's profiles, LCOV, Cobertura and JaCoCo."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from xml.etree import ElementTree

from worktrees.checks.runner import MAX_REPORT_BYTES, NOT_OURS
from worktrees.confined import Confined
from worktrees.coverage.points import ANY_TEST, ChangedFile, Point, Reached

_NAMED = re.compile(r"(lcov|cover|cobertura|jacoco).*\.(info|xml|out|txt)$|\.lcov$|(^|/)c\.out$")
_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$")

Count = tuple[str, Point, bool]
"""A file as the report names it, a point, and whether it was reached."""


def left_in(tree: Confined, since_ns: int) -> Iterator[str]:
    """The text of each file that is named like a coverage report and was written since then."""
    left = MAX_REPORT_BYTES
    for path, kind in tree.walk(NOT_OURS):
        if kind == stat.S_IFREG and _NAMED.search(path.lower()):
            with suppress(OSError), tree.open(path) as file:
                facts = os.fstat(file.fileno())
                if facts.st_mtime_ns > since_ns and facts.st_size <= left:
                    left -= facts.st_size
                    yield file.read(facts.st_size).decode("utf-8-sig", "replace")


def read_reports(texts: Iterable[str], files: Sequence[ChangedFile]) -> dict[str, Reached]:
    """A report that cannot be read says nothing."""
    named = defaultdict[str, list[tuple[Point, bool]]](list)
    for text in texts:
        with suppress(ValueError, KeyError, ElementTree.ParseError):
            for name, point, hit in list(_counts(text, files)):
                named[name].append((point, hit))
    found: dict[str, Reached] = {}
    for file in files:
        for name in _names_of(file.path, named):
            reached = found.setdefault(file.path, {})
            for point, hit in named[name]:
                if point.line in file.lines or point.line in file.starts:
                    reached.setdefault(point, set()).update([ANY_TEST] if hit else [])
    return found


def _names_of(path: str, names: Iterable[str]) -> list[str]:
    """Tools give a path from the root, from a source folder, or with a prefix of their own."""
    plain = {name: name.removeprefix("./") for name in names}
    longer = [name for name in plain if f"/{plain[name]}".endswith(f"/{path}")]
    shorter = [name for name in plain if path.endswith(f"/{plain[name]}")]
    return sorted(longer, key=len)[:1] or sorted(shorter, key=len)[-1:]


def _counts(text: str, files: Sequence[ChangedFile]) -> Iterator[Count]:
    if text.startswith("mode:"):
        return _go(text, files)
    return _xml(ElementTree.fromstring(text)) if text.startswith("<") else _lcov(text)


def _go(text: str, files: Sequence[ChangedFile]) -> Iterator[Count]:
    """A profile counts blocks, by line and column."""
    blocks = defaultdict(list)
    for name, *numbers in _BLOCK.findall(text):
        blocks[name].append(list(map(int, numbers)))
    for file in files:
        for name in _names_of(file.path, blocks):
            for row, column in (node.start_point for node in file.statements):
                for first, left, last, right, count in blocks[name]:
                    if (first, left) <= (row + 1, column + 1) < (last, right):
                        yield file.path, Point(row + 1), count > 0


def _lcov(text: str) -> Iterator[Count]:
    name = ""
    for record in text.splitlines():
        key, _, value = record.partition(":")
        if key == "SF":
            name = value
        elif key == "DA":
            number, count, *_ = value.split(",")
            yield name, Point(int(number)), float(count) > 0
        elif key == "BRDA":
            number, *branch, count = value.split(",")
            yield name, Point(int(number), ",".join(branch)), count not in ("-", "0")


def _xml(root: ElementTree.Element) -> Iterator[Count]:
    for unit in root.iter("class"):  # Cobertura
        for each in unit.iterfind("lines/line"):
            name, number = unit.attrib["filename"], int(each.attrib["number"])
            yield name, Point(number), float(each.attrib["hits"]) > 0
            if share := each.get("condition-coverage"):
                yield name, Point(number, "all"), share.startswith("100")
    for package in root.iter("package"):  # JaCoCo
        for unit in package.iterfind("sourcefile"):
            name = f"{package.attrib['name']}/{unit.attrib['name']}".lstrip("/")
            for each in unit.iterfind("line"):
                number, missed = int(each.attrib["nr"]), int(each.get("mb", 0))
                yield name, Point(number), int(each.get("ci", 0)) > 0
                if missed or int(each.get("cb", 0)):
                    yield name, Point(number, "all"), not missed
