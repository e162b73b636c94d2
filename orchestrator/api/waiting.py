"""This module sees several runs through to their stops, for whoever started or resumed them."""

import asyncio
import signal

from orchestrator.api.observer import Observer
from orchestrator.concurrency import together
from orchestrator.records.run import Run, State
from orchestrator.runtime import control
from orchestrator.runtime.runtime import Runtime


async def wait_for_runs(runtime: Runtime, runs: list[Run], observer: Observer) -> list[Run]:
    """The runs as they stopped, in the order given.

    A cancellation leaves the unfinished ones to be resumed. If its argument is SIGINT, which is
    how the command line passes on Ctrl-C, it ends them.
    """
    slots = asyncio.Semaphore(runtime.settings.jobs)
    stopped: dict[str, Run] = {}

    async def finish(run: Run) -> None:
        async with slots:
            stopped[run.id] = await runtime.wait(run)
        observer.run_left(stopped[run.id])

    try:
        async with observer.watching(runtime):
            await together(map(finish, runs))
    except asyncio.CancelledError as cancellation:
        if cancellation.args != (signal.SIGINT,):
            raise
        cut = [run.id for run in runs if run.id not in stopped]
        for run_id in cut:
            stopped[run_id] = await control.cancel(runtime, run_id)
            observer.run_left(stopped[run_id])
        if any(stopped[run_id].state != State.DONE for run_id in cut):
            raise
        if task := asyncio.current_task():
            task.uncancel()  # It came too late to cancel anything.
    return [stopped[run.id] for run in runs]
