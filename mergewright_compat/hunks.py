"""This module keeps the released `check_hunks`, which gave the findings and no counts."""

from collections.abc import Sequence

from orchestrator.gate.exercise.hunks import revert_hunks
from orchestrator.gate.findings import Finding
from orchestrator.gate.running.trial import Trial
from worktrees.checks.report import Case


async def check_hunks(trial: Trial, tests: Sequence[Case], seconds: float) -> list[Finding]:
    findings, _ = await revert_hunks(trial, tests, seconds)
    return list(filter(None, findings))
