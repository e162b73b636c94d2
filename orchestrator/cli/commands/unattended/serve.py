"""`mergewright serve` runs the dashboard, a worker and, if a forge is set, the bot."""

import asyncio
import logging
from contextlib import AsyncExitStack
from typing import Annotated

from rich.text import Text
from typer import Option

from orchestrator.api.opening import open_runtime
from orchestrator.cli import options
from orchestrator.cli.commands.unattended.worker import until_drained
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.live import print_event
from orchestrator.cli.output.terminal import err, out, plain
from orchestrator.runtime.fleet import Worker
from orchestrator.runtime.runtime import Runtime
from orchestrator.web.access import Access
from orchestrator.web.app import build_app
from orchestrator.web.server import listen, serving
from orchestrator.web.webhook import serving_bot
from worktrees.errors import SetupError


def serve(
    port: Annotated[
        int, Option("--port", min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8377,
    host: Annotated[
        str,
        Option("--host", metavar="ADDRESS", help="Off loopback, reading needs the token too."),
    ] = "127.0.0.1",
    repo: options.Repo = ".",
    check: options.Check = None,
    no_sandbox: options.NoSandbox = False,
    jobs: options.Jobs = None,
) -> None:
    """Serve the dashboard and /metrics, take up detached and orphaned runs, and, with a forge set,
    run the bot for --repo. Whatever lacks a key or a forge stays off, and the rest starts.

    SIGTERM lets the runs in hand finish. Ctrl-C leaves them to the next worker at once.
    """

    async def run() -> int:
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            listener = stack.enter_context(listen(host, port))
            runtime, forges = await enter(open_runtime(no_sandbox=no_sandbox, jobs=jobs))
            runtime.services.listeners.append(print_event)
            access = Access.for_listener(runtime.settings, listener)
            no_worker = await _why_no_worker(runtime)
            fleet = None if no_worker else await enter(Worker(runtime).working())
            webhook = await enter(serving_bot(runtime, forges, repo, check))
            await enter(serving(build_app(runtime, access, webhook, no_worker), listener))
            link = Text.styled(access.link, "bold")  # Not redacted: its token is the way in.
            out.print(plain("Dashboard: ") + link)
            await (until_drained(fleet) if fleet else asyncio.Future())
        return Exit.OK

    logging.getLogger("orchestrator").setLevel(logging.INFO)
    execute(run())


async def _why_no_worker(runtime: Runtime) -> str:
    try:
        await runtime.prepare_agents()
    except SetupError as error:
        err.print(plain(f"The worker is off. {error}"))
        return str(error)
    return ""
