"""The live view shows runs in progress: as a table on a terminal, as plain lines elsewhere."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from rich.console import Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from orchestrator.cli.output.stages import describe, showing_stages
from orchestrator.cli.output.terminal import coloured, err, one_line, out, plain
from orchestrator.insight.reports import job_state
from orchestrator.records.run import Activity, Run
from orchestrator.runtime.runtime import Runtime
from orchestrator.store.runs import RunEvent
from worktrees.progress import board


def print_event(run: Run, event: RunEvent) -> None:
    who = run.id if event.contract == "-" else f"{run.id} {event.contract}"
    err.print(plain(f"[{who}] ", "dim") + one_line(event.text, 400))


@asynccontextmanager
async def live_view(runtime: Runtime) -> AsyncIterator[None]:
    runtime.services.listeners.append(print_event)
    if not err.is_terminal:
        async with showing_stages():
            yield
        return

    async def redraw(live: Live) -> None:
        grid = table([record.run for record in runtime.records.values()])
        live.update(Group(grid, one_line(describe(stages), err.width)), refresh=True)

    view = Live(console=err, transient=True, auto_refresh=False, redirect_stdout=out.is_terminal)
    with view as live, board() as stages:
        repeating = runtime.services.background.repeating
        async with repeating("live view", partial(redraw, live), 0.2, essential=False):
            yield


def table(runs: list[Run]) -> Table:
    fixed = [Column(name, no_wrap=True) for name in ("contract", "owner", "state", "hop", "step")]
    cost, action = Column("cost", justify="right"), Column("action", ratio=1, no_wrap=True)
    grid = Table(*fixed, cost, action, box=None, header_style="dim", expand=True)
    for run in runs:
        progress = run.progress
        idle = Activity(action=run.request.issue.title)
        doing = idle if run.state == "running" else progress.doing.get("-", idle)
        cells = _cells(progress.spend.cost, doing)
        grid.add_row(plain(run.id, "bold"), "", coloured(run.state), "", *cells)
        for job in run.jobs:
            contract = job.contract
            doing = progress.doing.get(contract.id, Activity(action=contract.goal))
            grid.add_row(
                plain(f"  {contract.id}"),
                plain(contract.owner),
                coloured(job_state(run, job)),
                f"{len(job.hops)}/{contract.max_hops}",
                *_cells(progress.costs.get(contract.id, 0.0), doing),
            )
    return grid


def _cells(cost: float, doing: Activity) -> tuple[str, str, Text]:
    return str(doing.step or ""), f"${cost:.2f}", one_line(doing.action)
