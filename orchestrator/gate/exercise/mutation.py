"""This module has each mutant meet the tests that cover it, for as long as the budget lasts."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.gate.exercise.budget import TimeBudget
from orchestrator.gate.exercise.reach import Reach
from orchestrator.gate.exercise.side_runs import in_turn
from orchestrator.gate.running.cases import is_green, is_red, outcomes
from orchestrator.gate.running.check_runner import ChosenTests, Version
from orchestrator.gate.running.trial import Trial
from worktrees.checks.report import Case, Report
from worktrees.coverage.points import ANY_TEST
from worktrees.mutants.making import Mutant
from worktrees.mutants.warm import WarmRun

MAX_MUTANTS = 60
MIN_WARM_SECONDS = 5


@dataclass(eq=False)
class MutantTrial:
    mutant: Mutant
    tests: list[Case]
    only_in_tests: bool
    """Its line never runs at import or in another process, where a fork would miss it."""
    killed: bool | None = None
    """None while it has not been tried to the end."""
    viable: bool = True
    """False if it does not compile."""


def plan(
    mutants: Sequence[Mutant], reach: Reach, allowed: Sequence[Case], first: Sequence[Case]
) -> list[MutantTrial]:
    """The mutants on lines that an `allowed` test may run. The `first` tests lead."""
    ids, leading = {case.id for case in allowed}, {case.id for case in first}
    planned = []
    for mutant in mutants:
        marks = reach.marks(mutant.file.path, mutant.line, mutant.statement)
        known = [case for case in reach.cases(marks or ()) if case.id in ids]
        unknown = marks is None or ANY_TEST in marks
        if tests := known or (list(allowed) if unknown else []):
            tests.sort(key=lambda case: case.id not in leading)
            planned.append(MutantTrial(mutant, tests, not unknown))
    return planned


async def try_mutants(
    trial: Trial, planned: Sequence[MutantTrial], budget: TimeBudget, worth: float
) -> None:
    """The forks get about `worth` seconds, and so do the runs of the other mutants."""
    controls: dict[ChosenTests | None, Report] = {}
    async with budget.limit():
        rest = await _warm(
            trial, planned, min(budget.left * 0.7, max(worth, MIN_WARM_SECONDS)), budget
        )
        await in_turn(rest, lambda each: _cold(trial, each, controls), worth)


async def _warm(
    trial: Trial, chosen: Sequence[MutantTrial], seconds: float, budget: TimeBudget
) -> list[MutantTrial]:
    """Returns those that need a run of their own."""
    warm = [m for m in chosen if m.mutant.in_function and m.mutant.file.path.endswith(".py")]
    if not warm or "pytest" not in (trial.after.runner or ""):
        return list(chosen)
    probe = WarmRun([(m.mutant, [case.id for case in m.tests]) for m in warm], seconds)
    only = ChosenTests.of(case for each in warm for case in each.tests)
    await trial.runs.check(trial.versions.candidate, only, budget.left, probe=probe)
    rest = [each for each in chosen if each not in warm]
    for number, each in enumerate(warm):
        killer = probe.killers.get(number)
        if killer or (killer is not None and each.only_in_tests):
            each.killed = bool(killer)
        elif killer is not None or number not in probe.tried:
            rest.append(each)
    return rest


async def _cold(
    trial: Trial, each: MutantTrial, controls: dict[ChosenTests | None, Report]
) -> None:
    candidate, mutant, known = trial.versions.candidate, each.mutant, trial.after.cases.values()
    only = ChosenTests.of(each.tests)
    tree = await trial.runs.pool.mirror.replace(candidate.tree, {mutant.file.path: mutant.source})
    report = await trial.runs.check(
        Version(candidate.commit, tree), only, 10 + 3 * trial.after.seconds
    )
    results = outcomes(each.tests, known, report)
    if all(is_green(results.get(case.id)) for case in each.tests):
        each.killed = False
        return
    red = [case for case in each.tests if is_red(results.get(case.id))]
    is_python = mutant.file.path.endswith(".py")  # elsewhere a compiler may have refused it
    if not (is_python or report.timed_out or any(results[case.id].name for case in red)):
        each.viable = not red
        return
    # Tests that fail when they run without the others have killed nothing.
    if only and only not in controls:
        controls[only] = await trial.run(candidate, each.tests)
    control = outcomes(red, known, controls.get(only, trial.after))
    if any(is_green(control.get(case.id)) for case in red):
        each.killed = True
