"""This module decides what kind of change it is, and whether it has the evidence of its kind."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from orchestrator.gate.findings import ChangeKind, Finding, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.dependencies import check_dependencies, only_declares
from orchestrator.gate.rules.lost_checks import check_lost_checks
from orchestrator.gate.rules.ride_along.edits import code_edits
from orchestrator.gate.rules.ride_along.weak_tests import check_new_tests
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.comparison import Comparison
from orchestrator.gate.running.trial import Trial
from worktrees.languages.exports.interface import read_interface
from worktrees.languages.parsing import parse

_WANT_PROOF = (Kind.UNPROVEN, Kind.MISSING_NAME_ONLY, Kind.COMMENTS_ONLY)
_BEHAVIOUR_DIFFERS = (Kind.TEST_DELETED, Kind.TEST_SKIPPED, Kind.TEST_WEAKENED, Kind.TEST_REWRITTEN)


class Expectation(StrEnum):
    FIX = "fix"
    """Proof is asked whatever the kind of change, except of docs and versions."""


@dataclass(frozen=True)
class ChangeParts:
    """The files that are not inert, sorted by the evidence that they need."""

    source: Sequence[File]
    tests: Sequence[File]
    runner: Sequence[File]
    """The configuration of the tests."""
    dependencies: bool
    unparsed_docs: bool

    @classmethod
    def of(cls, patch: Patch, inert: Collection[str]) -> Self:
        live = [file for file in patch.files if file.path not in inert and not only_declares(file)]
        tests = [f for f in live if f.role in (FileRole.TEST, FileRole.SUPPORT)]
        sources = [file for file in live if file.role is FileRole.SOURCE]
        docs = [parse(file.path, file.new) for file in live if file.role is FileRole.DOC]
        return cls(
            source=[f for f in sources if f.code_changed or not f.inline_tests_changed],
            tests=tests + [file for file in sources if file.inline_tests_changed],
            runner=[file for file in live if file.role is FileRole.CONFIG],
            dependencies=any(check_dependencies(patch)),
            unparsed_docs=any(code.problem for code in docs if code),
        )


def kind_of(parts: ChangeParts, results: Comparison) -> ChangeKind | None:
    """A mixed change is named after the part that needs the most evidence."""
    if results.proof:
        return ChangeKind.FEATURE if results.is_feature else ChangeKind.FIX
    if parts.source:
        return _without_proof(parts, results)
    if parts.dependencies:
        return ChangeKind.DEPENDENCIES
    if parts.tests or parts.runner:
        return ChangeKind.TESTS
    return None if parts.unparsed_docs else ChangeKind.INERT


def settle(
    change: ChangeKind | None, parts: ChangeParts, results: Comparison, findings: list[Finding]
) -> list[Finding]:
    """The findings, less the demand for proof if every part has evidence of its own kind."""
    if change is ChangeKind.REFACTOR and not (results.covered and results.alike):
        what = f"No test shows a fix, and it does not pass as a refactor: {_lack(results)}."
        return [Kind.UNPROVEN.found(what) if f.kind is Kind.UNPROVEN else f for f in findings]
    if change in (None, ChangeKind.FIX, ChangeKind.FEATURE):
        return findings
    kept = [finding for finding in findings if finding.kind not in _WANT_PROOF]
    if results.trial and results.sought_proof:
        kept += _test_side_evidence(parts, results.trial)
    return kept


def _lack(results: Comparison) -> str:
    """The first thing that stands between a refactor and its evidence."""
    kinds = {finding.kind for finding in results.findings}
    if results.differences:
        return "old and new behave differently"
    if kinds & {Kind.UNTESTED_CODE, Kind.UNTESTED_LINE}:
        return "the tests do not take every changed line and branch"
    if results.live_mutants:
        return "the old tests miss a fault that was put into it"
    if results.unmeasured or not results.coverage:
        return "not all of its evidence could be measured"
    if not results.covered:
        return "it removes code, or has lines that only new or edited tests run"
    return "the varied inputs did not run every changed function"


def _test_side_evidence(parts: ChangeParts, trial: Trial) -> list[Finding]:
    """What is lacking."""
    if parts.runner:
        what = f"{parts.runner[0].path} changes how the tests run, and no test shows the effect."
        return [Kind.UNPROVEN.found(what, parts.runner[0].path)]
    if not parts.tests:
        return []
    before, after = trial.before.cases.values(), trial.after.cases.values()
    grown = Counter(case.name for case in after) - Counter(case.name for case in before)
    paths = {file.path for file in parts.tests}
    edits = [edit for path, edit in trial.edits.items() if path in paths]
    support = [file for file in parts.tests if file.role is FileRole.SUPPORT]
    lacking = list(check_lost_checks(edits, support, grown))
    lacking += check_new_tests(code_edits(trial.patch))
    if not any(is_green(c) and (c.id not in trial.predecessors or trial.touched(c)) for c in after):
        lacking.append(Kind.UNPROVEN.found("Only tests changed, and no new or edited one passes."))
    return lacking


def _without_proof(parts: ChangeParts, results: Comparison) -> ChangeKind | None:
    kinds = {finding.kind for finding in results.findings}
    if Kind.MISSING_NAME_ONLY in kinds or any(map(_adds_public_name, parts.source)):
        return ChangeKind.FEATURE
    differs = kinds & {*_BEHAVIOUR_DIFFERS, Kind.WEAK_TEST}
    vetoed = any(finding.weight is Weight.VETO for finding in results.findings)
    is_code = all(file.is_program for file in parts.source)
    return (
        ChangeKind.REFACTOR
        if results.sought_proof and is_code and not (differs or vetoed)
        else None
    )


def _adds_public_name(file: File) -> bool:
    def public(path: str, text: str) -> set[str]:
        code = parse(path, text)
        offers = read_interface(code).offers if code and not code.refusal else {}
        return {name for name, offer in offers.items() if offer.is_public and not offer.origin}

    return public(file.path, file.new_parts[0]) > public(file.old_path, file.old_parts[0])
