"""This module picks the files to trace, and keeps the tracing from counting against a change."""

import asyncio

from orchestrator.gate.reading.patch import Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.running.cases import is_red
from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, Version
from worktrees.checks.report import Report
from worktrees.coverage.points import ChangedFile
from worktrees.coverage.tracer import Tracer


def tracer_for(patch: Patch) -> Tracer:
    files = []
    for file in patch.having(FileRole.SOURCE):
        if file.is_program and file.new_bytes and file.code_changed and not file.opaque:
            code = file.new_code if file.new_code and not file.new_code.problem else None
            is_text = "\ufffd" not in file.new  # another encoding would not survive an edit
            files.append(
                ChangedFile(file.path, file.new_bytes, file.added.keys(), code if is_text else None)
            )
    return Tracer(files)


async def check_traced(
    runs: CheckRunner,
    on_base: asyncio.Future[Report],
    version: Version,
    tracer: Tracer | None,
    only: ChosenTests | None = None,
) -> Report:
    """The change's own run, which is made again without the tracer if that may have spoilt it."""
    report = await runs.check_beside(on_base, version, only, tracer)
    if tracer and _may_have_disturbed(tracer, await on_base, report):
        tracer.reached, tracer.problem = {}, "the tests failed while they were traced"
        return await runs.check_beside(on_base, version, only)
    return report


def _may_have_disturbed(tracer: Tracer, before: Report, after: Report) -> bool:
    """Whether the traced run is worse than the base's, so that a plain one must decide.

    Python's newly red tests need no such run, since they are rerun without tracing anyway.
    """
    if not tracer.changed or after.timed_out:
        return False
    red = [case for case in after.cases.values() if is_red(case)]
    newly_red = any(not is_red(before.cases.get(case.id)) for case in red)
    unexplained = after.exit_code and not red and not before.exit_code
    stopped = before.complete and not after.complete
    return bool(stopped or unexplained or (newly_red and tracer.rewrote_scripts))
