"""This module defines the shared DBOS queues: one for waiting runs, and one for each schedule."""

import asyncio
import contextvars
import hashlib
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID, error

from orchestrator.concurrency import running
from orchestrator.engine.durable import Engine
from worktrees.errors import MachineError

Handler = Callable[[str], Coroutine[Any, Any, None]]
_RUNS = "runs"
_STALE_TICK_SECONDS = 60

# The engine finds workflows by name, so these are how they reach the objects of this process.
_handlers: dict[str, Handler] = {}
_handling: set[asyncio.Task[None]] = set()


async def _handle(queue: str, argument: str) -> None:
    if queue not in _handlers:
        raise asyncio.CancelledError
    # An empty context, so that the handler's own workflows are not taken for children of this one.
    task = asyncio.create_task(_handlers[queue](argument), context=contextvars.Context())
    _handling.add(task)
    task.add_done_callback(_handling.discard)
    await task


def _listen(engine: Engine, queue: str, handler: Handler) -> None:
    async def stop() -> None:
        del _handlers[queue]
        async with running(set(_handling)):
            pass

    engine.launch(queue)
    _handlers[queue] = handler
    engine.closing.push_async_callback(stop)


@DBOS.workflow(name="ticket")
async def _ticket() -> None:
    await _handle(_RUNS, DBOS.workflow_id or "")


@DBOS.workflow(name="tick")
async def _tick(when: datetime, queue: Any) -> None:
    due = datetime.fromisoformat(str(when))
    # Ticks pile up while no process listens. Only a fresh one is worth acting on.
    if (datetime.now(UTC) - due).total_seconds() < _STALE_TICK_SECONDS:
        await _handle(queue, due.isoformat())


@dataclass(frozen=True)
class Ticket:
    """A run's place in the workers' queue. It lasts while a worker drives the run."""

    id: str
    holder: str | None = None

    @property
    def run(self) -> str:
        return self.id.partition("#")[0]


class RunQueue:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def serve(self, handler: Handler, *, room: int, overall: int | None) -> None:
        """Call `handler` with the id of each ticket that falls to this process.

        The engine has one limit for every worker, so it is the most `room` that any has asked for.
        """
        _listen(self._engine, _RUNS, handler)
        with self._engine.explained():
            if known := await DBOS.retrieve_queue_async(_RUNS):
                room = max(room, await known.get_worker_concurrency_async() or 0)
            await DBOS.register_queue_async(
                _RUNS,
                worker_concurrency=min(room, overall or room),
                global_concurrency=overall,
                polling_interval_sec=0.25,
                on_conflict="always_update",
            )

    async def add(self, run_id: str, *, urgent: bool) -> None:
        """Nothing happens if the run has a ticket."""
        with (
            self._engine.explained(),
            SetWorkflowID(f"{run_id}#{secrets.token_hex(4)}"),
            SetEnqueueOptions(
                priority=1 if urgent else 2,
                deduplication_id=run_id,
                duplication_policy="return-existing",
            ),
        ):
            await DBOS.enqueue_workflow_async(_RUNS, _ticket)

    async def tickets(self) -> list[Ticket]:
        """Those that wait in the queue or are held by a worker."""
        with self._engine.explained():
            found = await DBOS.list_workflows_async(
                queue_name=_RUNS,
                status=["ENQUEUED", "PENDING"],
                load_input=False,
                load_output=False,
            )
        return [
            Ticket(each.workflow_id, each.executor_id if each.status == "PENDING" else None)
            for each in found
        ]

    async def put_back(self, ticket: Ticket) -> None:
        """Take a ticket from its holder. It keeps its place, which is the head of the queue."""
        with self._engine.explained():
            await DBOS.resume_workflows_async([ticket.id], queue_name=_RUNS)


async def serve_cron(engine: Engine, name: str, expression: str, handler: Handler) -> None:
    """Call `handler` with each due time, in one of the processes that serve this name."""
    queue = f"cron-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    _listen(engine, queue, handler)
    with engine.explained():
        await DBOS.register_queue_async(queue)
        try:
            await DBOS.apply_schedules_async(
                [
                    {
                        "schedule_name": queue,
                        "workflow_fn": _tick,
                        "schedule": expression,
                        "context": queue,
                        "queue_name": queue,
                    }
                ]
            )
        except error.DBOSException as failure:
            raise MachineError(
                f"{expression!r} is not a cron expression.",
                "Give five fields, such as '0 2 * * *' for 02:00 UTC each day.",
            ) from failure
