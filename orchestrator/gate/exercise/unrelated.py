"""This module finds what a proof says nothing of: other functions, and ignored parameters."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orchestrator.gate.exercise.mutation import MutantTrial
from orchestrator.gate.exercise.reach import Reach
from orchestrator.gate.exercise.tracing import tracer_for
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File
from orchestrator.gate.running.check_runner import ChosenTests
from worktrees.checks.report import Case
from worktrees.coverage.points import ANY_TEST, ChangedFile
from worktrees.languages.constructs.parameters import ignored_parameters
from worktrees.languages.values import Symbol


class ChangedFunction(NamedTuple):
    file: File
    symbol: Symbol
    lines: list[int]
    """Where its changed statements start."""
    is_new: bool

    def marks(self, reach: Reach) -> set[str]:
        return set[str]().union(*(reach.marks(self.file.path, n) or () for n in self.lines))

    def is_reached(self, reach: Reach, tests: Sequence[Case]) -> bool:
        return not self.marks(reach).isdisjoint(m for t in tests for m in (t.id, t.file) if m)

    def is_watched(self, mutants: Sequence[MutantTrial]) -> bool:
        """Whether a test noticed a fault in its change."""
        dead = (each.mutant for each in mutants if each.killed)
        return any(m.file.path == self.file.path and m.line in self.symbol.lines for m in dead)

    @property
    def words(self) -> set[str]:
        added = (self.file.added.get(number, "") for number in self.symbol.lines)
        return set(re.findall(r"\w+", "\n".join(added)))


def changed_functions(file: File) -> Iterator[ChangedFunction]:
    old_names = {(s.owner, s.name) for s in file.old_code.symbols} if file.old_code else set()
    starts = ChangedFile(file.path, b"", file.added.keys(), file.new_code).starts
    for symbol in file.new_code.symbols if file.new_code else ():
        if symbol.kind == "function" and (lines := sorted(starts.intersection(symbol.lines))):
            is_new = (symbol.owner, symbol.name) not in old_names
            yield ChangedFunction(file, symbol, lines, is_new)


async def check_unrelated(
    tests: Sequence[Case], reach: Reach, files: Sequence[File], mutants: Sequence[MutantTrial]
) -> list[Finding]:
    """Of a fix. A function that only follows a proven one, by calling it, belongs to the fix."""
    functions = [f for file in files if file.path in reach.files for f in changed_functions(file)]
    strays = [f for f in _unproven(functions, tests, reach) if not f.is_watched(mutants)]
    # Code whose result is cached runs only under the first test that needs it.
    if any(each.marks(reach) for each in strays) and (only := ChosenTests.of(tests)):
        trial, tracer = reach.trial, tracer_for(reach.trial.patch)
        await trial.runs.check(trial.versions.candidate, only, probe=tracer)
        alone = _unproven(functions, tests, Reach(trial, tracer.reached))
        strays = [each for each in strays if each in alone]
    return [
        Kind.UNTESTED_CODE.found(
            f"The change to `{each.symbol.name}` is no part of the proof: no new test runs it, "
            "and no old one was seen to notice a fault in it.",
            each.file.path,
            each.lines[0],
        )
        for each in strays
    ]


def _unproven(
    functions: Sequence[ChangedFunction], tests: Sequence[Case], reach: Reach
) -> list[ChangedFunction]:
    proven = [f for f in functions if ANY_TEST in f.marks(reach) or f.is_reached(reach, tests)]
    names = {f.symbol.name for f in proven} | {f.symbol.owner for f in proven if f.is_new}
    return [f for f in functions if not (f in proven or f.is_new or f.words & names)]


def check_parameters(files: Sequence[File]) -> Iterator[Finding]:
    """Of a feature. Outside Go, a method often has to take what its base class does."""
    for file in files:
        for each in changed_functions(file):
            symbol = each.symbol
            is_free = not symbol.owner or file.path.endswith(".go")
            if each.is_new and is_free and not symbol.is_internal:
                for name in ignored_parameters(symbol.node):
                    what = f"`{symbol.name}` ignores `{name}`, so no test shows what that does."
                    yield Kind.UNTESTED_CODE.found(what, file.path, symbol.line)
