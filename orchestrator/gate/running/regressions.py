"""This module finds the tests that newly fail in the candidate's own test run."""

from collections.abc import Iterator

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.running.cases import is_green, is_red
from orchestrator.gate.running.check_runner import BuildFailure, named
from orchestrator.gate.running.trial import CHANCY_RERUNS, RERUNS, Trial
from worktrees.checks.report import Case, Report


def check_report(before: Report, after: Report) -> Iterator[Finding]:
    """Reasons why the run cannot be read as a pass, whatever its tests say."""
    if isinstance(after, BuildFailure):
        yield Kind.BUILD_RED.found("`build` fails, and passes on the base.", evidence=after.output)
    elif not after.complete and (before.cases or after.cases or after.timed_out):
        what = f"The check gave no whole report, and the base's was whole. {after.problem}"
        yield Kind.NO_REPORT.found(what.strip(), evidence=after.output)
    elif named(before) and {command for command, _ in after.unnamed} - before.cases.keys():
        what = "The check names no test results, and does on the base."
        yield Kind.NO_REPORT.found(what, evidence=after.output)
    elif after.exit_code and not before.exit_code and not any(map(is_red, after.cases.values())):
        what = f"No test fails, but the check exits with {after.exit_code}, and with 0 on the base."
        yield Kind.CHECK_RED.found(what, evidence=after.output)
    elif _fails_beside_red_tests(before, after):
        what = (
            "The check fails for more than the tests that are red on the base, and did not there."
        )
        yield Kind.CHECK_RED.found(what, evidence=after.output)


def _fails_beside_red_tests(before: Report, after: Report) -> bool:
    """A red test makes both exit statuses alike, and would hide a floor for coverage or a lint."""
    red = (case.id for case in after.cases.values() if is_red(case))
    new = set(after.failed_otherwise) - set(before.failed_otherwise) - dict(before.unnamed).keys()
    known = bool(named(before)) and all(is_red(before.cases.get(test)) for test in red)
    return bool(new) and known and not after.selected


async def check_red(trial: Trial, *, rerun: bool) -> tuple[list[Finding], list[Case]]:
    """The findings about red tests, and those tests that proved flaky."""
    red = [case for case in trial.after.cases.values() if is_red(case)]
    old = [case for case in red if _was_red(trial, case)]
    new = [case for case in red if not _was_red(trial, case)]
    await trial.read(new)
    steady = await _steadily_red(trial, new) if rerun and new else new
    commands = dict(trial.after.unnamed)
    forged = set(trial.after.rewritten) - set(trial.before.rewritten)
    findings = [
        *trial.findings(
            Kind.NEWLY_RED,
            (case for case in steady if case.id in trial.predecessors),
            "fails, and did not on the base.",
        ),
        *trial.findings(
            Kind.NEWLY_RED,
            (case for case in steady if case.id not in trial.predecessors),
            "fails with this change.",
        ),
        *trial.findings(
            Kind.HIDDEN_BY_CONFIG,
            (case for case in red if case.id in forged),
            "fails, and a hook reports otherwise.",
        ),
        *trial.summary(
            Kind.ALREADY_RED, (c for c in old if c.id not in commands), "Red on the base as well"
        ),
    ]
    if not trial.patch.docs_only:
        what = "fails on the base too and names no tests, so new failures cannot be told from old."
        findings += trial.findings(Kind.CHECK_STILL_RED, (c for c in old if c.id in commands), what)
    kept = {case.id for case in steady}
    retried = [case for test in trial.after.retried if (case := trial.after.cases.get(test))]
    return findings, [*(case for case in new if case.id not in kept), *filter(is_green, retried)]


def _was_red(trial: Trial, case: Case) -> bool:
    file_was_red = is_red(trial.before.cases.get(case.file or "")) and not trial.touched(case)
    return file_was_red or is_red(trial.predecessors.get(case.id))


async def _steadily_red(trial: Trial, cases: list[Case]) -> list[Case]:
    """Passing alone does not make a test flaky: the change may have it spoilt by another test."""
    rounds = CHANCY_RERUNS if trial.is_chancy(cases) else RERUNS
    red = await _still_red(trial, cases, rounds, whole=False)
    return red or await _still_red(trial, cases, rounds, whole=True)


async def _still_red(trial: Trial, cases: list[Case], rounds: int, *, whole: bool) -> list[Case]:
    for _ in range(rounds):
        again = await trial.rerun(trial.versions.candidate, cases, trial.after, whole=whole)
        # A file that loads this time is no longer listed.
        cases = [c for c in cases if not is_green(again.get(c.id)) and (c.name or c.id in again)]
        if not cases:
            break
    return cases
