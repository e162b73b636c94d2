"""Drives runs in the foreground, for each command that starts one or carries one on."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from orchestrator.bot.forges import Forges
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.live import live_view
from orchestrator.cli.output.summary import exit_status, report
from orchestrator.concurrency import together
from orchestrator.config.settings import load_settings
from orchestrator.insight.tracing import trace_runs
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.runtime import control
from orchestrator.runtime.runtime import Runtime


@asynccontextmanager
async def open_runtime(
    *, no_sandbox: bool = False, **flags: Any
) -> AsyncIterator[tuple[Runtime, Forges]]:
    settings = load_settings(sandbox={"enabled": False} if no_sandbox else None, **flags)
    forges = Forges(settings)
    async with Runtime.open(settings, publishers=forges.publisher) as runtime:
        trace_runs(runtime.services)
        yield runtime, forges


async def attend(runtime: Runtime, runs: list[Run], *, as_json: bool, detach: bool = False) -> Exit:
    """Report each run as it stops. Ctrl-C cancels those that have not; SIGTERM leaves them."""
    if detach:
        for run in runs:
            report(run, as_json=as_json)
        return Exit.OK
    slots = asyncio.Semaphore(runtime.settings.jobs)
    stopped: dict[str, Run] = {}

    async def finish(run: Run) -> None:
        async with slots:
            # If another process holds it, wait for that one to end it, or to die.
            while run.state in ACTIVE and (run := await runtime.drive(run.id)).state in ACTIVE:
                await asyncio.sleep(1)
        stopped[run.id] = run
        report(run, as_json=as_json)

    try:
        async with live_view(runtime):
            await together(map(finish, runs))
    except asyncio.CancelledError as cancellation:
        if cancellation.args != (signal.SIGINT,):
            raise
        cut = [run.id for run in runs if run.id not in stopped]
        for run_id in cut:
            stopped[run_id] = await control.cancel(runtime, run_id)
            report(stopped[run_id], as_json=as_json)
        if any(stopped[run_id].state != State.DONE for run_id in cut):
            raise
        if task := asyncio.current_task():
            task.uncancel()  # It came too late to cancel anything.
    return exit_status(list(stopped.values()))
