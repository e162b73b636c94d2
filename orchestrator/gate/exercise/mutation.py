"""This module has each mutant meet the tests that cover it, for as long as the budget lasts."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.gate.exercise.budget import TimeBudget
from orchestrator.gate.exercise.reach import Reach
from orchestrator.gate.exercise.side_runs import in_turn
from orchestrator.gate.running.cases import is_green, is_red, outcomes
from orchestrator.gate.running.check_runner import ChosenTests, Version
from orchestrator.gate.running.trial import CHEAP_SECONDS, Trial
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
    """The mutants on lines that an `allowed` test may run.

    The `first` tests lead, and the quickest follow.
    """
    ids, leading = {case.id for case in allowed}, {case.id for case in first}
    planned = []
    for mutant in mutants:
        marks = reach.marks(mutant.file.path, mutant.line, mutant.statement)
        known = [case for case in reach.cases(marks or ()) if case.id in ids]
        unknown = marks is None or ANY_TEST in marks
        if tests := known or (list(allowed) if unknown else []):
            tests.sort(key=lambda case: (case.id not in leading, reach.seconds.get(case.id, 0)))
            planned.append(MutantTrial(mutant, tests, not unknown))
    return planned


def sample(possible: Sequence[MutantTrial]) -> list[MutantTrial]:
    count = min(len(possible), MAX_MUTANTS)
    return [possible[number * len(possible) // count] for number in range(count)]


async def try_mutants(
    reach: Reach,
    planned: Sequence[MutantTrial],
    first: Sequence[Case],
    budget: TimeBudget,
    worth: float,
) -> None:
    """The forks get about `worth` seconds, and so do the runs of the other mutants."""
    async with budget.limit():
        seconds = min(budget.left * 0.7, max(worth, MIN_WARM_SECONDS))
        rest = await _warm(reach, planned, seconds, budget)
        await in_turn(rest, ColdRuns(reach.trial, first, worth).decide, worth)


async def _warm(
    reach: Reach, chosen: Sequence[MutantTrial], seconds: float, budget: TimeBudget
) -> list[MutantTrial]:
    """Returns those that need a run of their own."""
    trial = reach.trial
    warm = [m for m in chosen if m.mutant.in_function and m.mutant.file.path.endswith(".py")]
    if not warm or "pytest" not in (trial.after.runner or ""):
        return list(chosen)
    plan = [(m.mutant, [case.id for case in m.tests]) for m in warm]
    probe = WarmRun(plan, seconds, reach.seconds)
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


class ColdRuns:
    """Gives each mutant a run of its own, which cannot stop at the first failure."""

    def __init__(self, trial: Trial, first: Sequence[Case], worth: float) -> None:
        self._trial, self._first, self._worth = trial, {case.id for case in first}, worth
        self._controls: dict[ChosenTests, Report] = {}

    async def decide(self, each: MutantTrial) -> float:
        """Returns the seconds taken. Where its tests take long, the `first` ones run ahead."""
        trial, candidate, spent = self._trial, self._trial.versions.candidate, 0.0
        source = {each.mutant.file.path: each.mutant.source}
        tree = await trial.runs.pool.mirror.replace(candidate.tree, source)
        mutated = Version(candidate.commit, tree)
        share = len(each.tests) / len(trial.after.cases)
        first = [case for case in each.tests if case.id in self._first]
        is_slow = trial.suite_seconds * share > CHEAP_SECONDS
        if is_slow and first and trial.choose(first) != trial.choose(each.tests):
            killed, spent = await self._meet(each, mutated, first)
            if killed or not each.viable:
                each.killed = killed
                return spent
            if trial.after.seconds * share > self._worth:
                return spent
        each.killed, more = await self._meet(each, mutated, each.tests)
        return spent + more

    async def _meet(
        self, each: MutantTrial, mutated: Version, tests: Sequence[Case]
    ) -> tuple[bool | None, float]:
        """Whether these tests kill it, if that can be told, and how long they ran."""
        trial, known = self._trial, self._trial.after.cases.values()
        only = trial.choose(tests)
        report = await trial.runs.check(mutated, only, 10 + 3 * trial.after.seconds)
        results = outcomes(tests, known, report)
        if all(is_green(results.get(case.id)) for case in tests):
            return False, report.seconds
        red = [case for case in tests if is_red(results.get(case.id))]
        is_python = each.mutant.file.path.endswith(".py")  # elsewhere a compiler may refuse it
        if not (is_python or report.timed_out or any(results[case.id].name for case in red)):
            each.viable = not red
            return None, report.seconds
        # Tests that fail when they run without the others have killed nothing.
        if only and only not in self._controls:
            self._controls[only] = await trial.run(trial.versions.candidate, tests)
        control = outcomes(red, known, self._controls[only] if only else trial.after)
        return any(is_green(control.get(case.id)) for case in red) or None, report.seconds
