"""This module executes runs in the foreground, for the commands that carry one on."""

from orchestrator.api.waiting import wait_for_runs
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.observer import TerminalObserver
from orchestrator.cli.output.summary import exit_status
from orchestrator.records.run import Run
from orchestrator.runtime.runtime import Runtime


async def attend(runtime: Runtime, runs: list[Run], *, as_json: bool, detach: bool = False) -> Exit:
    """Report each run as it stops. Ctrl-C cancels those that have not; SIGTERM leaves them."""
    observer = TerminalObserver(as_json)
    if detach:
        for run in runs:
            observer.run_left(run)
        return Exit.OK
    return exit_status(await wait_for_runs(runtime, runs, observer))
