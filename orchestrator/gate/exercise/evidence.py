"""These functions decide whether coverage and mutants prove a feature, or cover a refactor."""

from collections.abc import Sequence

from orchestrator.gate.exercise.mutation import MutantTrial
from orchestrator.gate.exercise.reach import Reach
from orchestrator.gate.exercise.unrelated import changed_functions
from orchestrator.gate.reading.patch import File
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.check_runner import named
from orchestrator.gate.running.trial import Trial
from worktrees.checks.report import Case
from worktrees.coverage.points import ANY_TEST, ChangedFile
from worktrees.mutants.making import LANGUAGES


def unchanged_tests(trial: Trial) -> list[Case]:
    green = filter(is_green, named(trial.after))
    return [c for c in green if is_green(trial.predecessors.get(c.id)) and not trial.touched(c)]


def proof_of_feature(
    tests: Sequence[Case], reach: Reach, files: Sequence[File], mutants: Sequence[MutantTrial]
) -> list[Case]:
    """The new tests that call the new code, if they kill most of its mutants."""
    dead = [each for each in mutants if each.killed]
    has_logic = any(m.mutant.in_function and not m.mutant.of_constant for m in dead)
    if not has_logic or 2 * len(dead) <= len(mutants):
        return []
    if any(_rides_along(file, tests, reach, dead) for file in files):
        return []
    calling = {case.id for each in dead for case in each.tests}
    return [case for case in tests if case.id in calling]


def is_covered(reach: Reach, files: Sequence[File], mutants: Sequence[MutantTrial]) -> bool:
    """Whether unchanged tests take every changed line and branch, and kill every mutant."""
    old = _marks(unchanged_tests(reach.trial))
    for file in files:
        points = reach.files.get(file.path)
        if not points or _drops_code(file) or any(map(old.isdisjoint, points.values())):
            return False
    return bool(mutants) and all(each.killed for each in mutants)


def _rides_along(
    file: File, tests: Sequence[Case], reach: Reach, dead: Sequence[MutantTrial]
) -> bool:
    """Whether the file changes old behaviour in a place that the new tests do not reach."""
    if not file.new_code or file.new_code.language not in LANGUAGES or _drops_code(file):
        return True
    return not all(
        each.is_new or each.is_reached(reach, tests) or each.is_watched(dead)
        for each in changed_functions(file)
    )


def _drops_code(file: File) -> bool:
    """Whether statements went with nothing in their place, so that no line is left to cover."""
    gone = {number + 1 for hunk in file.hunks if not hunk.new for number in hunk.old}
    return file.new_bytes is None or bool(
        ChangedFile(file.old_path, b"", gone, file.old_code).statements
    )


def _marks(tests: Sequence[Case]) -> set[str]:
    return {ANY_TEST, *(case.id for case in tests), *(case.file or "" for case in tests)}
