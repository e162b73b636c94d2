"""This module runs the candidate's tests on the base's source, to find those that prove it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from orchestrator.concurrency import together
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.rules.ride_along.edits import code_edits
from orchestrator.gate.rules.ride_along.weak_tests import RatedTest, rate_tests
from orchestrator.gate.running.cases import by_function, function, is_green, is_red, outcomes
from orchestrator.gate.running.trial import CHANCY_RERUNS, CHEAP_SECONDS, Trial
from orchestrator.gate.running.weak_proof import WeakProof
from worktrees.checks.report import Case, Report


@dataclass
class Evidence:
    on_old_source: dict[str, Case] = field(default_factory=dict)
    proof: list[Case] = field(default_factory=list)
    missing_name: list[Case] = field(default_factory=list)
    reads_code: list[Case] = field(default_factory=list)
    flaky: list[Case] = field(default_factory=list)
    weak: list[Finding] = field(default_factory=list)
    """For the tests that would be proof, if they asserted anything about a result."""


async def seek(trial: Trial) -> Evidence:
    """Try the tests that are new, edited or newly green; then, if their data changed, the rest."""
    evidence = Evidence()
    green = [case for case in trial.after.cases.values() if is_green(case)]
    await extend(trial, evidence, (case for case in green if _is_suspect(trial, case)))
    if not evidence.proof and trial.patch.having(FileRole.SUPPORT, FileRole.CONFIG):
        await extend(trial, evidence, green)
    return evidence


async def extend(
    trial: Trial, evidence: Evidence, tests: Iterable[Case], *, confirm: bool = True
) -> None:
    """Run more passing tests on the old source, and sort the red ones by what that shows."""
    cases = [case for case in tests if case.id not in evidence.on_old_source]
    versions = trial.versions
    if not cases or versions.old_source.tree == versions.candidate.tree:
        return
    unchanged = versions.old_source.tree == versions.base.tree
    report = trial.before if unchanged else await trial.run(versions.old_source, cases)
    results = outcomes(cases, trial.after.cases.values(), report)
    evidence.on_old_source |= results
    red = [case for case in cases if is_red(results.get(case.id))]
    await trial.read(red)
    reasons = await WeakProof.gather(trial, [results[case.id] for case in red])
    promising = _sort(reasons, evidence, red, report)
    held = await _confirmed(trial, promising, report) if confirm else promising
    kept = {case.id for case in held}
    rated = await _rated(trial) if held else []
    for case in held:
        if weak := _weak_finding(trial, case, rated):
            evidence.weak.append(weak)
        else:
            evidence.proof.append(case)
    evidence.flaky += (case for case in promising if case.id not in kept)


def check_proof(trial: Trial, evidence: Evidence) -> Iterator[Finding]:
    if evidence.proof:
        return
    if evidence.weak:
        yield from evidence.weak
    elif evidence.missing_name:
        what = "Red on the base only because a name is new"
        yield from trial.summary(Kind.MISSING_NAME_ONLY, evidence.missing_name, what)
    elif evidence.reads_code:
        what = "No test proves the change. These read the code and do not run it"
        yield from trial.summary(Kind.UNPROVEN, evidence.reads_code, what)
    elif trial.versions.old_source.tree == trial.versions.candidate.tree:
        yield Kind.UNPROVEN.found("Only tests and what runs them changed, so nothing is fixed.")
    else:
        yield Kind.UNPROVEN.found("No test is shown to fail on the base and pass with the change.")


async def without_weak(trial: Trial, cases: list[Case]) -> list[Case]:
    """Those that assert something about a result."""
    rated = await _rated(trial) if cases else []
    return [case for case in cases if not _weak_finding(trial, case, rated)]


async def _rated(trial: Trial) -> list[RatedTest]:
    return await in_background(lambda: rate_tests(code_edits(trial.patch)))


def _weak_finding(trial: Trial, case: Case, rated: list[RatedTest]) -> Finding | None:
    found = trial.definition(case)
    for each in rated if found else ():
        is_same = each.edit.file.path == case.file and found and found.line in each.test.lines
        if is_same and each.weakness:
            return each.finding()
    return None


def _is_suspect(trial: Trial, case: Case) -> bool:
    old = trial.predecessors.get(case.id)
    return not old or not is_green(old) or trial.touched(case) or function(old) != function(case)


def _sort(reasons: WeakProof, evidence: Evidence, red: list[Case], report: Report) -> list[Case]:
    """Set aside the failures that show nothing about behaviour, and return the others."""
    groups = by_function(red)
    promising = []
    for group in groups.values():
        reads_code, probes = reasons.reads_code(group[0]), reasons.probes(group[0])
        for case in group:
            outcome = evidence.on_old_source[case.id]
            if case.name and not outcome.name and not reasons.is_own(case):
                continue  # it only shares a file with the test that could not load
            if reads_code:
                evidence.reads_code.append(case)
            elif probes or reasons.missing_name(case, outcome, report):
                evidence.missing_name.append(case)
            # Of a run that stopped we know only this: if it hung, and on one test, that one hung.
            elif outcome.id or (report.timed_out and len(groups) == 1):
                promising.append(case)
    return promising


async def _confirmed(trial: Trial, cases: list[Case], first: Report) -> list[Case]:
    """Run the proof again on both sources, alike, so that neither luck nor order made it."""
    chancy = trial.is_chancy(cases)
    costly = not first.selected and first is not trial.before and first.seconds > CHEAP_SECONDS
    if first.timed_out or ((costly or trial.runs.limit) and not chancy):
        return cases
    for _ in range(CHANCY_RERUNS if chancy else 1):
        if not cases:
            break
        sides = trial.versions.old_source, trial.versions.candidate
        old, new = await together(trial.rerun(side, cases, trial.after) for side in sides)
        cases = [c for c in cases if is_red(old.get(c.id)) and is_green(new.get(c.id))]
    return cases
