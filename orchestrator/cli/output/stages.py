"""This module shows the stage of long work, and its count of tests, on stderr."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from rich.live import Live

from orchestrator.cli.output.terminal import err, one_line, out
from orchestrator.concurrency import running
from orchestrator.insight.wording import counted, duration
from worktrees.progress import WorkStage, board

REDRAW_SECONDS = 0.25
FIRST_LINE_SECONDS = 2.0
LONGEST_SILENCE = 30.0
_SHOWN = 4


@asynccontextmanager
async def showing_stages() -> AsyncIterator[None]:
    """One line that is redrawn on a terminal. In a log, plain lines at growing intervals."""
    with board() as stages:
        async with running([(_redraw if err.is_interactive else _log)(stages)]):
            yield


def describe(stages: Sequence[WorkStage]) -> str:
    more = [f"and {len(stages) - _SHOWN} more"] if len(stages) > _SHOWN else []
    return "; ".join([*map(_stage, stages[:_SHOWN]), *more])


def _stage(stage: WorkStage) -> str:
    done = sum(each.done for each in stage.counts)
    planned = sum(each.planned for each in stage.counts)
    if 0 < done <= planned:  # A run for mutants has a plan, but reports no test.
        return f"{stage.name}, {done:,} of {counted(planned, 'test')}"
    return f"{stage.name}, {counted(done, 'test')}" if done else stage.name


def _line(stages: Sequence[WorkStage], began: float) -> str:
    return f"[{duration(time.monotonic() - began)}] {describe(stages)}" if stages else ""


async def _redraw(stages: Sequence[WorkStage]) -> None:
    began = time.monotonic()
    with Live(
        console=err, transient=True, auto_refresh=False, redirect_stdout=out.is_terminal
    ) as live:
        while True:
            live.update(one_line(_line(stages, began), max(err.width - 1, 2)), refresh=True)
            await asyncio.sleep(REDRAW_SECONDS)


async def _log(stages: Sequence[WorkStage]) -> None:
    began, pause = time.monotonic(), FIRST_LINE_SECONDS
    while True:
        await asyncio.sleep(pause)
        if stages:
            err.print(one_line(_line(stages, began)))
            pause = min(pause * 1.5, LONGEST_SILENCE)
