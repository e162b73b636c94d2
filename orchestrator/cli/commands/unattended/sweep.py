"""`mergewright sweep` turns the best of the labelled issues into pull requests."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated

from typer import Option

from orchestrator.api.opening import open_runtime
from orchestrator.bot.starter import Starter
from orchestrator.bot.sweep.backlog import RankedIssue
from orchestrator.bot.sweep.sweep import Sweep
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.live import live_view
from orchestrator.cli.output.summary import report
from orchestrator.cli.output.terminal import emit, err, one_line, out, plain
from orchestrator.concurrency import running
from orchestrator.runtime.fleet import schedule

LISTED = 50


def sweep(
    label: Annotated[
        str | None,
        Option(metavar="NAME", help="The label that orders a fix. Default: mergewright."),
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Issues to take on. Default: 5.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the ranking and its reasons; change nothing.")
    ] = False,
    cron: Annotated[
        str | None, Option(metavar="EXPR", help="Stay, and sweep at these times (UTC).")
    ] = None,
    repo: options.Repo = ".",
    check: options.Check = None,
    max_cost: options.MaxCost = None,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
) -> None:
    """Turn the best of the labelled issues into proven pull requests.

    Exits 0 whatever became of the issues, but 1 if finished work could not be published.
    """

    def tell(text: str) -> None:
        (err if as_json else out).print(plain(text))

    async def once(starter: Starter) -> Exit:
        this = Sweep(starter, tell, partial(report, as_json=as_json))
        if dry_run:
            _show(await this.preview(), as_json)
            return Exit.OK
        await this.run()
        if unpublished := await this.unpublished():
            tell(f"Paid for and not published: {', '.join(unpublished)}.")
        return Exit.FAILED if unpublished else Exit.OK

    async def run() -> int:
        flags = {"sweep": {"label": label, "limit": limit}, "max_cost": max_cost}
        async with open_runtime(no_sandbox=no_sandbox, **flags) as (runtime, forges):
            starter = await Starter.open(runtime, forges, repo, check)
            async with live_view(runtime):
                if cron is None:
                    return await once(starter)
                await _keep(starter, cron, once, tell)
        return Exit.OK

    execute(run())


async def _keep(
    starter: Starter,
    cron: str,
    once: Callable[[Starter], Awaitable[Exit]],
    tell: Callable[[str], None],
) -> None:
    """Sweep on a schedule until cancelled. A sweep in hand then stays resumable."""
    runtime, sweeping = starter.runtime, set[asyncio.Task[Exit]]()
    label = runtime.settings.sweep.label

    async def tick() -> None:
        sweeping.add(task := asyncio.ensure_future(once(starter)))
        task.add_done_callback(sweeping.discard)
        await task

    try:
        await schedule(
            runtime, f"sweep {starter.forge.repository.name} {label.lower()}", cron, tick
        )
        tell(f"Sweeping {starter.forge.repository.name} for {label!r} at {cron!r} (UTC).")
        await asyncio.Future()
    finally:
        async with running(set(sweeping)):
            pass


def _show(ranking: list[RankedIssue], as_json: bool) -> None:
    if as_json:
        for rank, entry in enumerate(ranking, 1):
            emit({"rank": rank, **_described(entry)})
        return
    last_taken = max((rank for rank, each in enumerate(ranking, 1) if not each.skip), default=0)
    listed = ranking[: max(LISTED, last_taken)]
    for each in listed:
        word = plain("skip", "dim") if each.skip else plain("take", "green")
        number = f"#{each.thread.number}" if each.thread else "new"
        reasons = ", ".join(each.score.reasons) + ("" if each.read else "; history not read")
        out.print(
            word + plain(f" {each.score.total:6.1f} {number:>6}  ") + one_line(each.title, 80)
        )
        out.print(plain(f"{'':20}{f'{each.skip}; ' if each.skip else ''}{reasons}", "dim"))
    if more := len(ranking) - len(listed):
        out.print(f"and {more} more, which --json lists")


def _described(entry: RankedIssue) -> dict[str, object]:
    thread = entry.thread
    return {
        "issue": thread and thread.number,
        "issue_url": thread and thread.url,
        "title": entry.title,
        "score": entry.score.total,
        "reasons": entry.score.reasons,
        "skip": entry.skip,
        "history_read": entry.read,
    }
