"""This module reverts each changed hunk in turn, to see which of them the new tests need."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from orchestrator.concurrency import together
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Hunk, as_text
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.check_runner import Version
from orchestrator.gate.running.trial import Trial
from worktrees.checks.layout import split_inline_tests
from worktrees.checks.report import Case
from worktrees.languages.tokens import same_code

AT_ONCE = 2


async def check_hunks(trial: Trial, tests: Sequence[Case], seconds: float) -> list[Finding]:
    """The largest hunks come first, since time may run out."""
    sources = [file for file in trial.patch.having(FileRole.SOURCE) if file.code_changed]
    hunks = [(file, hunk) for file in sources if "\0" not in file.new for hunk in file.hunks]
    if len(hunks) < 2:
        return []  # the proof has undone the only one
    waiting = iter(sorted(hunks, key=lambda item: -len(item[1].old) - len(item[1].new)))
    findings: list[Finding] = []

    async def work() -> None:
        for file, hunk in waiting:
            if await _unneeded(trial, tests, file, hunk):
                line = max(hunk.new.start + bool(hunk.new), 1)
                what = f"No new test needs the change at {file.path}:{line}."
                added = "\n".join(file.added.get(number + 1, "") for number in hunk.new[:10])
                findings.append(Kind.UNPROVEN_HUNK.found(what, file.path, line, added))

    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await together(work() for _ in range(AT_ONCE))
    return findings


async def _unneeded(trial: Trial, tests: Sequence[Case], file: File, hunk: Hunk) -> bool:
    undone = None
    if file.old_bytes is not None:
        old, new = file.old_bytes.split(b"\n"), (file.new_bytes or b"").split(b"\n")
        new[hunk.new.start : hunk.new.stop] = old[hunk.old.start : hunk.old.stop]
        undone = b"\n".join(new)
        text = as_text(undone)
        source, _ = split_inline_tests(file.path, text) or (text, "")
        if await in_background(same_code, file.path, source, file.new_parts[0]):
            return False
    candidate = trial.versions.candidate
    tree = await trial.runs.pool.mirror.replace(candidate.tree, {file.path: undone})
    results = await trial.rerun(Version(candidate.commit, tree), tests, trial.after)
    return all(is_green(results.get(case.id)) for case in tests)
