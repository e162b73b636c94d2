"""Worker processes share the runs that have no live owner, and the scheduled jobs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from agents.outcome import StopReason
from orchestrator.concurrency import running
from orchestrator.engine.queues import RunQueue, Ticket, serve_cron
from orchestrator.records.ending import Ending
from orchestrator.runtime.runtime import Runtime
from orchestrator.store.database import StoreError
from orchestrator.supervision import failure_of, log_failure

LOOK_SECONDS = 1.0
RETRY_SECONDS = 10.0
MOST_TRIES = 5
_TRIES = "tries"
_DEADLY = Ending.because(
    StopReason.SETUP,
    f"{MOST_TRIES} workers in a row stopped at the same point of this run. "
    "See whether it uses up their memory or disk, then resume it.",
)


class Worker:
    """Takes up every active run that nobody holds: detached ones, and those of dead processes.

    The store says which runs those are. The engine's queue says whose turn each is, and holds the
    caps on how many go at once.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._store = runtime, runtime.store
        self._queue = RunQueue(runtime.services.engine)
        self._room = runtime.settings.jobs
        self._driving: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def working(self) -> AsyncIterator["Worker"]:
        """Enter before anything else uses the engine. Leaving hands unfinished runs on."""
        overall = self._runtime.settings.fleet_runs
        await self._queue.serve(self._take, room=self._room, overall=overall)
        try:
            repeating = self._runtime.services.background.repeating
            async with repeating("worker", self._look, LOOK_SECONDS, retry=RETRY_SECONDS):
                yield self
        finally:
            self._room = 0
            async with running(set(self._driving)):
                pass

    async def drain(self) -> None:
        """Take nothing more, and give the runs in hand some time to stop by themselves."""
        self._room = 0
        if self._driving:
            await asyncio.wait(self._driving, timeout=self._runtime.settings.drain)

    async def _take(self, ticket_id: str) -> None:
        ticket = Ticket(ticket_id)
        if len(self._driving) >= self._room:
            await self._until_stored(lambda: self._queue.put_back(ticket))
            # The engine counts this call against our share, so we are not offered that much again.
            await asyncio.Future()
        task = asyncio.create_task(self._drive(ticket.run))
        self._driving.add(task)
        task.add_done_callback(self._driving.discard)
        await asyncio.wait([task])

    async def _drive(self, run_id: str) -> None:
        async def drive() -> None:
            fatal = await self._count_try(run_id) > MOST_TRIES
            await self._runtime.drive(run_id, _DEADLY if fatal else None)
            await self._store.memos.delete(_TRIES, run_id)

        if error := await failure_of(drive):
            log_failure(f"Run {run_id} was left as it stands.", error)
            await asyncio.sleep(RETRY_SECONDS)
            # The ticket is kept until the store works, since its end must be recorded there.
            await self._until_stored(lambda: self._runtime.hand_on(run_id))

    async def _count_try(self, run_id: str) -> int:
        """How many workers in a row have started on the run at this very point."""
        run, memos = await self._store.runs.get(run_id), self._store.memos
        point = f"{run.state}/{run.progress.spend.llm_calls}"
        last, _, count = (await memos.get(_TRIES, run_id) or "").partition(" ")
        tries = int(count) + 1 if last == point else 1
        await memos.put(_TRIES, run_id, f"{point} {tries}")
        return tries

    async def _until_stored(self, write: Callable[[], Awaitable[None]]) -> None:
        while True:
            with suppress(StoreError):
                return await write()
            await asyncio.sleep(RETRY_SECONDS)

    async def _look(self) -> None:
        if await self._store.memos.turn("fleet", "look", LOOK_SECONDS):
            await self._queue_unheld()

    async def _queue_unheld(self) -> None:
        tickets, runs = await self._queue.tickets(), await self._store.runs.active()
        living = await self._store.owners.living([*(t.holder for t in tickets), *runs.values()])
        for ticket in tickets:
            if ticket.holder and ticket.holder not in living:
                await self._queue.put_back(ticket)
        queued = {ticket.run for ticket in tickets}
        unheld = [name for name, owner in runs.items() if not (owner in living or name in queued)]
        # What was under way goes ahead of what has not begun.
        new = await self._store.runs.unbegun() if unheld else set()
        # A corrupt run gets no ticket, with which it would take a place from the others for ever.
        for run in await self._store.runs.each(unheld):
            await self._queue.add(run.id, urgent=run.id not in new)


async def schedule(
    runtime: Runtime, name: str, cron: str, job: Callable[[], Awaitable[None]]
) -> None:
    """From now on run `job` at each due time, in just one of the processes that schedule this
    name, and not while the last one is still going. Call it before anything else uses the engine.
    """
    memos, owners = runtime.store.memos, runtime.store.owners
    here = asyncio.Lock()

    async def run_unless_elsewhere() -> None:
        await memos.claim("schedules", name)
        holder = await memos.get("schedules", name) or ""
        if holder != owners.me and await owners.alive(holder):
            return
        if await memos.swap("schedules", name, holder, owners.me):
            try:
                await job()
            finally:
                await memos.swap("schedules", name, owners.me, "")

    async def tick(due: str) -> None:
        if not here.locked():
            try:
                async with here:
                    await run_unless_elsewhere()
            except Exception as error:
                log_failure(f"The job due at {due} failed.", error)

    await serve_cron(runtime.services.engine, name, cron, tick)
