"""This module counts the lines that ran, tries the mutants, and weighs both as evidence."""

from collections.abc import Sequence
from math import inf

from orchestrator.gate.behaviour.stage import compare_behaviour
from orchestrator.gate.exercise import evidence, gaps
from orchestrator.gate.exercise.budget import TimeBudget
from orchestrator.gate.exercise.hunks import revert_hunks
from orchestrator.gate.exercise.mutation import MAX_MUTANTS, MutantTrial, plan, sample, try_mutants
from orchestrator.gate.exercise.reach import Reach
from orchestrator.gate.exercise.unrelated import check_parameters, check_unrelated
from orchestrator.gate.findings import CoverageCount, LinesNotRun, LiveMutant, MutantCount
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.inertness import find_inert
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.check_runner import named
from orchestrator.gate.running.comparison import Comparison
from worktrees.coverage.points import ChangedFile
from worktrees.coverage.tracer import Tracer
from worktrees.mutants.making import make_mutants
from worktrees.progress import stage


async def examine(results: Comparison, tracer: Tracer, seconds: float) -> None:
    """Adds to the results. What is not tried within `seconds` is never evidence."""
    trial = results.trial
    if not trial or not results.sought_proof or not trial.patch.having(FileRole.SOURCE):
        return
    inert = results.inert = await find_inert(trial.runs.pool.mirror, trial.patch)
    files = [file for file in tracer.changed if file.path not in inert]
    reached = {
        file.path: tracer.reached[file.path] for file in files if file.path in tracer.reached
    }
    reach = Reach(trial, reached, tracer.seconds)
    budget = TimeBudget(seconds)
    _count_lines(results, reach, files, tracer.problem)
    if results.quick and results.proof:
        results.unmeasured.append("mutants and behaviour: a quick look ends at the proof")
        return
    planned = await _mutate(results, reach, files, budget.share(0.5))
    live = [
        f for f in trial.patch.having(FileRole.SOURCE) if f.path not in inert and f.code_changed
    ]
    if not results.proof and results.calling_new_names:
        if proof := evidence.proof_of_feature(results.calling_new_names, reach, live, planned):
            results.proof, results.is_feature = proof, True
            results.findings = [f for f in results.findings if f.kind is not Kind.MISSING_NAME_ONLY]
            results.findings += check_parameters(live)
    elif not results.proof and not results.unmeasured:
        results.covered = evidence.is_covered(reach, live, planned)
    killed = [each.killed for each in planned if each.killed is not None]
    undecided = len(planned) - len(killed)
    if results.proof and not results.is_feature:
        asked = {f.file for f in results.findings if f.kind is Kind.UNTESTED_CODE}
        unrelated = await check_unrelated([*results.proof, *results.tests], reach, live, planned)
        results.findings += (each for each in unrelated if each.file not in asked)
        reverts, left = await revert_hunks(trial, results.tests, budget.left / 2, _worth(results))
        undecided += left
        results.findings += filter(None, reverts)
        killed += (finding is None for finding in reverts)
    if killed:
        results.mutants = MutantCount(tried=len(killed), killed=sum(killed))
    if undecided:
        which = f"{undecided}{' more' * bool(killed)} mutant{'s' * (undecided > 1)}"
        results.unmeasured.append(f"{which}: out of time, or the tests fail alone")
    elif files and not killed:
        results.unmeasured.append(
            "mutants: none could be made on a changed line that these tests run"
        )
    runners = [marks for points in reach.files.values() for marks in points.values()]
    await compare_behaviour(results, live, reach.tests(), runners, budget.left)


def _worth(results: Comparison) -> float:
    """A fix has its proof already, so each further check of it gets a part of the suite's time."""
    return results.trial.after.seconds / 4 if results.trial and results.proof else inf


def _count_lines(
    results: Comparison, reach: Reach, files: Sequence[ChangedFile], problem: str
) -> None:
    results.findings += gaps.check_coverage(reach, files)
    if reach.files:
        ran = [ran for path in reach.files for ran in reach.lines(path).values()]
        results.coverage = CoverageCount(changed=len(ran), run=sum(ran))
    for path in reach.files:
        if missed := sorted(number for number, ran in reach.lines(path).items() if not ran):
            results.lines_not_run.append(LinesNotRun(file=path, lines=tuple(missed)))
    if lacking := [file.path for file in files if file.path not in reach.files]:
        more = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
        why = problem or "the tests did not load it under our hooks, and left no report on it"
        results.unmeasured.append(f"coverage of {lacking[0]}{more}: {why}")


@stage("trying mutants")
async def _mutate(
    results: Comparison, reach: Reach, files: Sequence[ChangedFile], budget: TimeBudget
) -> list[MutantTrial]:
    """A fix may lean on any test, a feature only on its own, and a refactor only on old ones."""
    trial, leading = reach.trial, results.proof or results.calling_new_names
    if results.proof:
        allowed = list(filter(is_green, named(trial.after)))
    else:
        allowed = leading or evidence.unchanged_tests(trial)
    mutants = await in_background(lambda: [m for file in files for m in make_mutants(file)])
    possible = plan(mutants, reach, allowed, leading)
    planned = sample(possible)
    # Those that the proof does not reach come first, since nothing else speaks for their lines.
    planned.sort(key=lambda each: each.tests[0] in leading)
    await try_mutants(reach, planned, leading, budget, _worth(results))
    planned = [each for each in planned if each.viable]
    results.findings += gaps.check_mutants(planned, proving=bool(leading))
    results.live_mutants = [
        LiveMutant(file=each.mutant.file.path, line=each.mutant.line, edit=each.mutant.description)
        for each in planned
        if each.killed is False
    ]
    if len(possible) > MAX_MUTANTS:
        results.unmeasured.append(f"{len(possible) - MAX_MUTANTS} more mutants: a sample was taken")
    return planned
