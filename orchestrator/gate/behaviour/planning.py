"""This module chooses the tests to vary, the functions to watch and the constants to try."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest

from orchestrator.gate.reading.patch import File
from orchestrator.gate.running.cases import by_function
from worktrees.behaviour.probe import VariationPlan
from worktrees.checks.report import Case
from worktrees.languages.javascript.declarations import outermost_functions
from worktrees.languages.nodes import line, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.values import Symbol

MAX_PROVING = 20
MAX_OTHERS = 40
MAX_CONSTANTS = 10


def choose_tests(proving: Sequence[Case], reaching: Sequence[Case]) -> list[Case]:
    """The proving tests, then a spread of the others, in which their neighbours lead."""
    ids, files = {case.id for case in proving}, {case.file for case in proving}
    others = [case for case in reaching if case.id not in ids]
    near = _spread([case for case in others if case.file in files], MAX_OTHERS // 2)
    rest = _spread([case for case in others if case not in near], MAX_OTHERS - len(near))
    return [*_spread(proving, MAX_PROVING), *near, *rest]


def _spread(cases: Sequence[Case], most: int) -> list[Case]:
    groups = list(by_function(cases).values())
    turns = zip_longest(*groups[:: len(groups) // (most + 1) + 1])
    return list(filter(None, chain(*turns)))[:most]


def changed_lines(files: Sequence[File]) -> frozenset[str]:
    """The added lines, and the two between which some were only removed, as `file:line`."""
    found: set[str] = set()
    for file in files:
        gaps = [hunk.new.start + side for hunk in file.hunks if not hunk.new for side in (0, 1)]
        found.update(f"{file.path}:{number}" for number in (*file.added, *gaps))
    return frozenset(found)


def changed_functions(file: File) -> list[Symbol]:
    def functions(code: ParsedFile | None) -> list[Symbol]:
        if code and code.language != "python":
            return outermost_functions(code)
        return [symbol for symbol in code.symbols if symbol.kind == "function"] if code else []

    def whole(symbol: Symbol) -> tuple[str, ...]:
        return (symbol.owner, *map(text, symbol.extent))

    old = set(map(whole, functions(file.old_code)))
    return [symbol for symbol in functions(file.new_code) if whole(symbol) not in old]


def changes_values(file: File) -> bool:
    """Whether a constant of the module or of a class is not what it was."""

    def values(code: ParsedFile | None) -> dict[tuple[str, str], str]:
        symbols = code.symbols if code else []
        return {(s.owner, s.name): text(s.node) for s in symbols if s.kind == "value"}

    new = values(file.new_code)
    return any(new.get(name, was) != was for name, was in values(file.old_code).items())


def make_plan(files: Sequence[File], tests: Sequence[Case]) -> VariationPlan:
    watched = {f.path: [n for s in changed_functions(f) for n in s.lines] for f in files}
    constants = dict.fromkeys(value for file in files for value in _constants(file))
    return VariationPlan(
        tests=[case.id for case in tests],
        sources={file.path: (file.new_bytes or b"").hex() for file in files},
        watched=watched,
        everywhere=any(map(changes_values, files)) or not any(watched.values()),
        constants=list(constants)[:MAX_CONSTANTS],
    )


def _constants(file: File) -> Iterator[str | int | float]:
    removed = {number + 1 for hunk in file.hunks for number in hunk.old}
    yield from _literals(file.new_code, file.added)
    yield from _literals(file.old_code, removed)


def _literals(code: ParsedFile | None, lines: Iterable[int]) -> Iterator[str | int | float]:
    wanted = set(lines)
    for node in code.find("string", "integer", "float", "number") if code else ():
        if line(node) in wanted and len(text(node)) <= 20 and "\\" not in text(node):
            with suppress(ValueError, SyntaxError):
                value = ast.literal_eval(text(node))
                if isinstance(value, str) or (isinstance(value, int | float) and value < 1e18):
                    yield value
