"""This module reverts each changed hunk in turn, to see which of them the new tests need."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from math import inf

from orchestrator.gate.exercise.side_runs import in_turn
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Hunk, as_text
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.running.cases import is_green, outcomes
from orchestrator.gate.running.check_runner import Version
from orchestrator.gate.running.trial import Trial
from worktrees.checks.layout import split_inline_tests
from worktrees.checks.report import Case
from worktrees.languages.tokens import same_code
from worktrees.progress import stage


@stage("undoing hunks")
async def revert_hunks(
    trial: Trial, tests: Sequence[Case], seconds: float, worth: float = inf
) -> tuple[list[Finding | None], int]:
    """For each hunk tried, a finding if no test needs it; and how many were not tried.

    The largest come first, since time may run out.
    """
    sources = [file for file in trial.patch.having(FileRole.SOURCE) if file.code_changed]
    hunks = [(file, hunk) for file in sources if "\0" not in file.new for hunk in file.hunks]
    if len(hunks) < 2:
        return [], 0  # the proof has undone the only one
    hunks.sort(key=lambda item: -len(item[1].old) - len(item[1].new))
    findings: list[Finding | None] = []
    left = len(hunks)

    async def revert(item: tuple[File, Hunk]) -> float:
        nonlocal left
        version, seconds = await _undone(trial, *item), 0.0
        if version:
            report = await trial.run(version, tests)
            results, seconds = outcomes(tests, trial.after.cases.values(), report), report.seconds
            unneeded = all(is_green(results.get(case.id)) for case in tests)
            findings.append(_finding(*item) if unneeded else None)
        left -= 1
        return seconds

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await in_turn(hunks, revert, worth)
    return findings, left


def _finding(file: File, hunk: Hunk) -> Finding:
    line = max(hunk.new.start + bool(hunk.new), 1)
    what = f"No new test needs the change at {file.path}:{line}."
    added = "\n".join(file.added.get(number + 1, "") for number in hunk.new[:10])
    return Kind.UNPROVEN_HUNK.found(what, file.path, line, added)


async def _undone(trial: Trial, file: File, hunk: Hunk) -> Version | None:
    """None if the hunk changes no code."""
    undone = None
    if file.old_bytes is not None:
        old, new = file.old_bytes.split(b"\n"), (file.new_bytes or b"").split(b"\n")
        new[hunk.new.start : hunk.new.stop] = old[hunk.old.start : hunk.old.stop]
        undone = b"\n".join(new)
        text = as_text(undone)
        source, _ = split_inline_tests(file.path, text) or (text, "")
        if await in_background(same_code, file.path, source, file.new_parts[0]):
            return None
    candidate = trial.versions.candidate
    tree = await trial.runs.pool.mirror.replace(candidate.tree, {file.path: undone})
    return Version(candidate.commit, tree)
