"""This module chooses the tests to vary, the functions to watch and the constants to try."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from zlib import crc32

from orchestrator.gate.reading.patch import File
from orchestrator.gate.running.cases import by_function
from worktrees.behaviour.probe import VariationPlan
from worktrees.checks.report import Case
from worktrees.languages.javascript.declarations import outermost_functions
from worktrees.languages.nodes import field, line, parts, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.tokens import words
from worktrees.languages.values import Symbol

MAX_PROVING = 20
MAX_OTHERS = 600
MAX_FILES = 4
MAX_CONSTANTS = 30
NEARBY = 3
"""Lines, on each side of a changed one."""


def choose_tests(
    proving: Sequence[Case], reaching: Sequence[Case], runners: Sequence[Collection[str]]
) -> list[Case]:
    """The proving tests, then others from a few files: one for each line, and then a spread.

    `runners` has the ids of the tests that run each changed line. Each line has one vote, which
    its tests share, so a file counts for much if it runs what the others do not.
    """
    votes: defaultdict[str, float] = defaultdict(float)
    for tests in runners:
        for test in tests:
            votes[test] += 1 / len(tests)
    weights: defaultdict[str | None, float] = defaultdict(float)
    for case in reaching:
        weights[case.file] += votes.get(case.id, 1 / len(reaching))
    ids, own = {case.id for case in proving}, {case.file for case in proving}
    files = sorted(weights, key=lambda file: (file not in own, -weights[file]))[:MAX_FILES]
    others = [[c for c in reaching if c.file == file and c.id not in ids] for file in files]
    spread = {case.id: case for case in chain(*zip_longest(*map(_spread, others))) if case}
    rare_first = filter(None, (spread.keys() & tests for tests in sorted(runners, key=len)))
    leading = (max(sorted(tests), key=votes.__getitem__) for tests in rare_first)
    chosen = islice(dict.fromkeys(chain(leading, spread)), MAX_OTHERS)
    return [*_spread(proving)[:MAX_PROVING], *map(spread.__getitem__, chosen)]


def _spread(cases: Sequence[Case]) -> list[Case]:
    """One case of each function in turn, in an order of which any start is a fair sample."""
    mixed = sorted(cases, key=lambda case: crc32(case.id.encode()))
    return list(filter(None, chain(*zip_longest(*by_function(mixed).values()))))


def changed_lines(files: Sequence[File]) -> frozenset[str]:
    """The added lines, and the two between which some were only removed, as `file:line`."""
    found: set[str] = set()
    for file in files:
        gaps = [hunk.new.start + side for hunk in file.hunks if not hunk.new for side in (0, 1)]
        found.update(f"{file.path}:{number}" for number in (*file.added, *gaps))
    return frozenset(found)


def edited_functions(file: File) -> list[Symbol]:
    """Those whose text is new, be it only by a line that went or by a decorator."""

    def functions(code: ParsedFile | None) -> list[Symbol]:
        if code and code.language != "python":
            return outermost_functions(code)
        return [symbol for symbol in code.symbols if symbol.kind == "function"] if code else []

    def whole(symbol: Symbol) -> tuple[str, ...]:
        return (symbol.owner, *map(text, symbol.extent))

    old = set(map(whole, functions(file.old_code)))
    return [symbol for symbol in functions(file.new_code) if whole(symbol) not in old]


def takes_input(function: Symbol) -> bool:
    parameters = field(function.node, "parameters")
    return not parameters or bool(parts(parameters))


def changes_values(file: File) -> bool:
    """Whether a constant of the module or of a class is not what it was."""

    def values(code: ParsedFile | None) -> dict[tuple[str, str], str]:
        symbols = code.symbols if code else []
        return {(s.owner, s.name): text(s.node) for s in symbols if s.kind == "value"}

    new = values(file.new_code)
    return any(new.get(name, was) != was for name, was in values(file.old_code).items())


def make_plan(files: Sequence[File], tests: Sequence[Case]) -> VariationPlan:
    watched = {f.path: [n for s in edited_functions(f) for n in s.lines] for f in files}
    constants = dict.fromkeys(value for file in files for value in _constants(file))
    return VariationPlan(
        tests=[case.id for case in tests],
        sources={file.path: (file.new_bytes or b"").hex() for file in files},
        watched=watched,
        everywhere=any(map(changes_values, files)) or not any(watched.values()),
        constants=list(constants)[:MAX_CONSTANTS],
        words=sorted({word for file in files for word in _words(file)}),
        members=sorted({name for file in files for name in _members(file)}),
    )


def _words(file: File) -> list[str]:
    lines = file.new.split("\n")
    near = (lines[max(h.new.start - NEARBY, 0) : h.new.stop + NEARBY] for h in file.hunks)
    return re.findall(r"[A-Za-z_]\w*", "\n".join(chain(*near)))


def _members(file: File) -> set[str]:
    """Those that were added, removed or edited."""
    old, new = (
        {(s.owner, s.name, *map(text, s.extent)) for s in code.symbols if s.owner}
        if code
        else set()
        for code in (file.old_code, file.new_code)
    )
    return {each[1] for each in old ^ new} if file.old_code else set()


def _constants(file: File) -> Iterator[str | int | float]:
    """Those on the changed lines, and then those in the values that these lines name."""
    removed = {number + 1 for hunk in file.hunks for number in hunk.old}
    yield from _literals(file.new_code, file.added)
    yield from _literals(file.old_code, removed)
    named = words("\n".join(file.added.values()))
    for symbol in file.new_code.symbols if file.new_code else ():
        if symbol.kind == "value" and symbol.name in named:
            yield from _literals(file.new_code, symbol.lines)


def _literals(code: ParsedFile | None, lines: Iterable[int]) -> Iterator[str | int | float]:
    wanted = set(lines)
    for node in code.find("string", "integer", "float", "number") if code else ():
        if line(node) in wanted and "\n" not in text(node):
            with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(text(node))
                if isinstance(value, str):
                    yield from _pieces(value)
                elif isinstance(value, int | float) and value < 1e18:
                    yield value


def _pieces(value: str) -> list[str]:
    """A pattern gives its words and its marks. A sentence gives nothing."""
    if re.search(r"\\[^\\]|\(\?|[\])][*+?{]|\w\|\w", value):
        return re.findall(r"[^\W\d]{2,}|[^\w\\]", re.sub(r"\\\w|\(\?(P<\w+>|<?[:=!])", "", value))
    return [value] if len(value) <= 20 else []
