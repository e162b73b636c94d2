"""This module compares the base's and the candidate's reports, and runs what more that needs."""

from dataclasses import dataclass, field
from enum import StrEnum

from orchestrator.concurrency import running
from orchestrator.gate.findings import (
    CoverageCount,
    Difference,
    Finding,
    LinesNotRun,
    LiveMutant,
    MutantCount,
    QuickRun,
    Weight,
)
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.inertness import Inertness
from orchestrator.gate.running import old_tests, proof, regressions
from orchestrator.gate.running.cases import is_green, is_red
from orchestrator.gate.running.changed_tests import check_new_tests, check_old_tests
from orchestrator.gate.running.check_runner import named
from orchestrator.gate.running.examples import check_examples
from orchestrator.gate.running.trial import Trial
from worktrees.checks.report import Case, Report
from worktrees.progress import stage


class Depth(StrEnum):
    CONTRACT = "contract"
    """One of several contracts: only the changed tests, where the runner can select them."""
    FULL = "full"
    MERGE = "merge"
    """The whole suite, in the fewest runs, with no proof asked."""


@dataclass
class Comparison:
    findings: list[Finding] = field(default_factory=list)
    proof: list[Case] = field(default_factory=list)
    trial: Trial | None = None
    reusable: bool = False
    """The candidate's report is whole and steady, so it may serve a later base."""
    sought_proof: bool = False
    tests: list[Case] = field(default_factory=list)
    """The passing tests that are new, edited or newly green."""
    calling_new_names: list[Case] = field(default_factory=list)
    """Those of them that assert a result, and are red on the base only because a name is new."""
    is_feature: bool = False
    """The proof is tests of new names, which kill most of the mutants."""
    covered: bool = False
    """Unchanged tests take every changed line and branch, and kill every mutant."""
    alike: bool = False
    """Old and new were compared on varied inputs, and none differed."""
    coverage: CoverageCount | None = None
    mutants: MutantCount | None = None
    differences: tuple[Difference, ...] | None = None
    inputs_compared: int | None = None
    lines_not_run: list[LinesNotRun] = field(default_factory=list)
    live_mutants: list[LiveMutant] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)
    quick: QuickRun | None = None
    inert: dict[str, Inertness] | None = None
    """The patch's inert files, once they have been sought."""


@stage("cross-checking")
async def compare(trial: Trial, whole: Report | None, depth: Depth, *, rerun: bool) -> Comparison:
    """`whole` is the run of all the base's tests on the candidate's source, if one was made."""
    after = trial.after
    if unreadable := list(regressions.check_report(trial.before, after)):
        errors = (case for case in named(after) if is_red(case) and not case.name)
        unreadable += trial.findings(Kind.NEWLY_RED, errors, "fails with this change.")
        return Comparison(unreadable, trial=trial)
    findings, flaky = await regressions.check_red(trial, rerun=rerun)
    results = Comparison(findings, trial=trial)
    if not any(finding.weight is Weight.VETO for finding in findings):
        flaky += await _cross_examine(trial, results, whole, depth)
        results.reusable = after.complete and not after.selected and not flaky
    results.findings += trial.summary(Kind.FLAKY, flaky, "Passed and failed on the same code")
    return results


async def _cross_examine(
    trial: Trial, results: Comparison, whole: Report | None, depth: Depth
) -> list[Case]:
    """Run each side's tests on the other's source. Returns the tests that proved flaky."""
    wants_proof = depth is not Depth.MERGE and not trial.patch.docs_only
    results.sought_proof = wants_proof
    if depth is Depth.FULL:
        await trial.read(trial.after.cases.values())
    thorough = depth is Depth.FULL and not trial.runs.limit
    crossing = old_tests.on_new_source(trial, whole, thorough=thorough)
    async with running([crossing]) as (crossed,):
        evidence = await proof.seek(trial) if wants_proof else proof.Evidence()
        on_new = await crossed
    broken, flaky = await old_tests.broken_tests(trial, on_new)
    rewritten = [now for case in broken if is_green(now := trial.successors.get(case.id))]
    await proof.extend(trial, evidence, filter(None, rewritten), confirm=wants_proof)
    results.findings += check_old_tests(trial, on_new, broken, evidence.on_old_source)
    results.findings += (*check_new_tests(trial), *check_examples(trial))
    commands = dict(trial.after.unnamed)
    results.proof = [case for case in evidence.proof if wants_proof and case.id not in commands]
    if not trial.patch.docs_only:
        shown = {case.id for case in evidence.proof}
        results.findings += (_unnamed(command, command in shown) for command in commands)
    if wants_proof:
        results.findings += proof.check_proof(trial, evidence)
    results.tests = [trial.after.cases[test] for test in evidence.on_old_source]
    results.calling_new_names = await proof.without_weak(trial, evidence.missing_name)
    return flaky + evidence.flaky


def _unnamed(command: str, shows_the_change: bool) -> Finding:
    what = f"`{command}` gives no named results, so only its exit status was compared."
    if shows_the_change:
        what += " It fails with the new tests on the old source, and passes on the new."
    return Kind.NO_NAMED_RESULTS.found(what)
