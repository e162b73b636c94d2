"""This module picks the cached results of the base that must run again before a verdict stands."""

from collections.abc import Sequence

from orchestrator.gate.findings import Finding, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.running.cases import by_function
from orchestrator.gate.running.trial import Trial
from worktrees.checks.report import Case

_WANT_PROOF = (Kind.UNPROVEN, Kind.MISSING_NAME_ONLY)


def in_doubt(
    trial: Trial, findings: Sequence[Finding], reaching: Sequence[Case] | None
) -> list[Case] | None:
    """The base's tests for which another result might lift a finding. None is all of them.

    `reaching` are the tests that run the change, if that is known. Only they could be its proof.
    """
    blaming = list(filter(_rests_on_base, findings))
    known = by_function(trial.before.cases.values()) if blaming else {}
    doubtful: list[Case] = []
    for finding in blaming:
        if finding.weight is not Weight.VETO and finding.test in known:
            doubtful += known[finding.test]
        elif finding.kind in _WANT_PROOF and reaching:
            doubtful += filter(None, (trial.predecessors.get(case.id) for case in reaching))
        else:
            return None
    return doubtful


def _rests_on_base(finding: Finding) -> bool:
    """Whether a finding from the runs counts against the change, and another base might lift it."""
    return finding.weight is not Weight.NOTE and finding.kind is not Kind.NO_NAMED_RESULTS
