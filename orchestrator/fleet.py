"""Work that any of several processes may do: runs that have no live owner, and scheduled jobs."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from orchestrator.runtime import Runtime
from orchestrator.store.database import StoreError
from orchestrator.tasks import running

LOOK_SECONDS = 1.0


class Worker:
    """Takes up every active run that nobody holds: detached ones, and those of dead processes.

    The store says which runs those are. The engine's queue says whose turn each is, and holds the
    caps on how many go at once.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._driving: set[asyncio.Task[object]] = set()
        self._accepting = True

    @asynccontextmanager
    async def working(self) -> AsyncIterator["Worker"]:
        """Enter before anything else uses the engine. Leaving hands unfinished runs on."""
        settings = self._runtime.settings
        await self._runtime.services.engine.serve_runs(
            self._drive, each=settings.jobs, overall=settings.fleet_runs
        )
        try:
            async with running([self._keep_looking()]):
                yield self
        finally:
            self._accepting = False
            async with running(self._driving):
                pass

    async def drain(self) -> None:
        """Take nothing more, and give the runs in hand some time to stop by themselves."""
        self._accepting = False
        if self._driving:
            await asyncio.wait(self._driving, timeout=self._runtime.settings.drain)

    async def _drive(self, run_id: str) -> None:
        if self._accepting:
            task: asyncio.Task[object] = asyncio.create_task(self._runtime.drive(run_id))
            self._driving.add(task)
            task.add_done_callback(self._driving.discard)
            await asyncio.gather(task, return_exceptions=True)

    async def _keep_looking(self) -> None:
        while self._accepting:
            if self._runtime.store.owners.steady:
                with suppress(StoreError):
                    await self._queue_unheld()
            await asyncio.sleep(LOOK_SECONDS)

    async def _queue_unheld(self) -> None:
        store, engine = self._runtime.store, self._runtime.services.engine
        tickets, runs = await engine.tickets(), await store.runs.active()
        holders = {ticket.holder for ticket in tickets} | set(runs.values())
        alive = {owner for owner in holders if await store.owners.alive(owner)}
        queued = set()
        for ticket in tickets:
            if ticket.holder is None or ticket.holder in alive:
                queued.add(ticket.run)
            else:
                await engine.void(ticket)
        for run_id, owner in runs.items():
            if owner not in alive and run_id not in queued:
                await engine.enqueue(run_id, secrets.token_hex(4))


async def schedule(
    runtime: Runtime, name: str, cron: str, job: Callable[[], Awaitable[None]]
) -> None:
    """From now on run `job` at each due time, in just one of the processes that schedule this
    name, and not while the last one is still going. Call it before anything else uses the engine.
    """
    memos, owners = runtime.store.memos, runtime.store.owners

    async def tick(_: str) -> None:
        await memos.claim("schedules", name)
        holder = await memos.get("schedules", name) or ""
        if await owners.alive(holder or None):
            return
        if await memos.swap("schedules", name, holder, owners.me):
            try:
                await job()
            finally:
                await memos.swap("schedules", name, owners.me, "")

    await runtime.services.engine.serve_cron(name, cron, tick)
