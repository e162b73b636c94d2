"""This module puts what was read and what was run together, into one weighed judgement."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from orchestrator.gate.change_kind import ChangeParts, Expectation, kind_of, settle
from orchestrator.gate.findings import Judgement, Proof, Shift
from orchestrator.gate.kinds import arrange
from orchestrator.gate.policy import ChangedPaths, Policy
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.rules.credentials import find_secrets, redact
from orchestrator.gate.rules.inspection import inspect_patch
from orchestrator.gate.rules.untested_packages import check_untested_packages
from orchestrator.gate.running.check_runner import count_run, named
from orchestrator.gate.running.comparison import Comparison
from orchestrator.gate.running.trial import Trial
from worktrees.checks.layout import is_test_file
from worktrees.checks.report import Report, Status
from worktrees.project import Project


@dataclass(frozen=True)
class Demands:
    """What the caller asks of the change."""

    scope: Sequence[str]
    expect: Expectation | None = None
    lands_on_old_packages: bool = False


def conclude(
    patch: Patch, project: Project, inert: Collection[str], results: Comparison, demands: Demands
) -> Judgement:
    trial, secrets = results.trial, find_secrets(patch)
    texts = trial.texts if trial else {}
    suite = {path: text for path, text in texts.items() if is_test_file(path, project)}
    findings = [*inspect_patch(patch, project, demands.scope, secrets, suite), *results.findings]
    parts = ChangeParts.of(patch, inert)
    change = kind_of(parts, results) if patch.files else None
    if demands.expect is None:
        findings = settle(change, parts, results, findings)
    policy = Policy(project.policy)
    paths = ChangedPaths(_paths(parts.source), _paths(parts.tests), _paths(patch.files))
    findings = policy.weigh(findings, paths)
    if demands.lands_on_old_packages:
        findings += policy.weigh(check_untested_packages(findings, project))
    after = trial.after if trial else Report()
    statuses = [case.status for case in named(after)]
    return Judgement(
        findings=arrange(redact(findings, secrets)),
        change=change,
        proof=Proof(fail_to_pass=tuple(sorted(case.id for case in results.proof))),
        shifts=tuple(_shifts(trial)) if trial else (),
        tests_run=count_run(after),
        tests_passed=statuses.count(Status.PASSED),
        tests_skipped=statuses.count(Status.SKIPPED),
        coverage=results.coverage,
        mutants=results.mutants,
        differences=results.differences,
        inputs_compared=results.inputs_compared,
        lines_not_run=tuple(results.lines_not_run),
        live_mutants=tuple(results.live_mutants),
        unmeasured=tuple(results.unmeasured),
        quick=results.quick,
    )


def _paths(files: Sequence[File]) -> list[str]:
    return [path for file in files for path in file.paths]


def _shifts(trial: Trial) -> Iterator[Shift]:
    for case in trial.after.cases.values():
        old = trial.predecessors.get(case.id)
        if old is None or old.status is not case.status:
            yield Shift(test=case.id, before=old.status if old else None, after=case.status)
    for case in trial.before.cases.values():
        if case.id not in trial.successors:
            yield Shift(test=case.id, before=case.status, after=None)
