"""`mergewright worker` executes detached runs, and those whose process died."""

import asyncio
import signal

from orchestrator.api.opening import open_runtime
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.live import print_event
from orchestrator.cli.output.terminal import err
from orchestrator.runtime.fleet import Worker


async def until_drained(fleet: Worker) -> None:
    """Wait for SIGTERM, then drain. Any other signal, or a second one, stops at once."""
    try:
        await asyncio.Future()
    except asyncio.CancelledError as cancellation:
        if cancellation.args != (signal.SIGTERM,):
            raise
    err.print("draining: no new runs are taken")
    await fleet.drain()


def worker(jobs: options.Jobs = None) -> None:
    """Take up detached runs, and those whose process died, until stopped.

    SIGTERM lets the runs in hand finish. Ctrl-C hands them to another worker at once.
    """

    async def run() -> int:
        async with open_runtime(jobs=jobs) as (runtime, _):
            await runtime.prepare_agents()
            runtime.services.listeners.append(print_event)
            async with Worker(runtime).working() as fleet:
                err.print(f"worker {runtime.store.owners.me} is ready")
                await until_drained(fleet)
        return Exit.OK

    execute(run())
