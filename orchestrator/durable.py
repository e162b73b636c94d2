"""Runs work on the engine, DBOS.

Each conversation, and each outside write, is one workflow whose id follows from the run's record.
Whoever owns the run takes it up by that id, so the engine never recovers anything by itself: every
process has an executor id and a queue of its own. Steps return JSON. Errors are never recorded:
they leave the workflow pending, so that mending the cause and resuming repeats only that step.
"""

import asyncio
import contextvars
import hashlib
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, TypeVar

from dbos import (
    DBOS,
    DBOSConfig,
    DBOSPortableJSONSerializer,
    SetEnqueueOptions,
    SetWorkflowID,
    error,
)
from pydantic import BaseModel
from sqlalchemy.exc import DBAPIError

from agents.seams import Journal
from orchestrator.store.database import Database, StoreError
from orchestrator.store.runs import ReplacedError
from worktrees.errors import SetupError

T = TypeVar("T", bound=BaseModel)
# Whatever the engine would log either reaches us as an error or is being retried.
logging.getLogger("dbos").addHandler(logging.NullHandler())
logging.getLogger("dbos").propagate = False
_RUNS = "runs"
_STALE_TICK_SECONDS = 60
_OPEN = ["ENQUEUED", "PENDING"]


def _edition() -> str:
    """Identifies the agents' code. Recorded steps replay only through the code that made them."""
    sources = sorted(files("agents").iterdir(), key=lambda source: source.name)
    code = b"".join(source.read_bytes() for source in sources if source.name.endswith(".py"))
    return hashlib.sha256(code).hexdigest()[:8]


class _Journal:
    async def step(self, name: str, kind: type[T], action: Callable[[], Awaitable[T]]) -> T:
        async def act() -> Any:
            try:
                return (await action()).model_dump(mode="json")
            except Exception as failure:
                raise _UnrecordedError(failure) from None

        return kind.model_validate(await DBOS.run_step_async({"name": name}, act))


class _UnrecordedError(BaseException):
    """Carries an exception past the engine, which records only those derived from Exception."""


@dataclass
class _Call:
    """Joins a workflow, which the engine starts, to the caller that waits for it."""

    body: Callable[[Journal], Awaitable[BaseModel]]
    task: asyncio.Future[asyncio.Task[Any]] = field(default_factory=asyncio.Future)
    failure: BaseException | None = None


# The engine finds workflows by name, so these are how they reach the objects of this process.
_calls: dict[str, _Call] = {}
_handlers: dict[str, Callable[[str], Awaitable[None]]] = {}


@DBOS.workflow(name="activity", max_recovery_attempts=None)
async def _activity(workflow_id: str) -> Any:
    call, task = _calls.get(workflow_id), asyncio.current_task()
    if call is None or task is None or call.task.done():
        raise asyncio.CancelledError
    call.task.set_result(task)
    try:
        return (await call.body(_Journal())).model_dump(mode="json")
    except (error.DBOSWorkflowConflictIDError, error.DBOSWorkflowCancelledError):
        call.failure = ReplacedError(workflow_id)
    except _UnrecordedError as carrier:
        call.failure = carrier.args[0]
    except Exception as failure:
        call.failure = failure
    raise asyncio.CancelledError


async def _handle(queue: str, argument: str) -> None:
    async def call() -> None:
        await _handlers[queue](argument)

    # An empty context, so that the handler's own workflows are not taken for children of this one.
    await asyncio.create_task(call(), context=contextvars.Context())


@DBOS.workflow(name="ticket")
async def _ticket(run_id: str) -> None:
    await _handle(_RUNS, run_id)


@DBOS.workflow(name="tick")
async def _tick(when: datetime, queue: Any) -> None:
    due = datetime.fromisoformat(str(when))
    # Ticks pile up while no process listens. Only a fresh one is worth acting on.
    if (datetime.now(UTC) - due).total_seconds() < _STALE_TICK_SECONDS:
        await _handle(queue, due.isoformat())


class Engine:
    """Starts on first use. The engine allows one to a process."""

    def __init__(self, database: Database, owner: str) -> None:
        self._url = database.url
        self._owner = owner
        self.edition = _edition()
        self._launched = self._has_queue = False

    def _launch(self, *queues: str) -> None:
        if self._launched:
            if queues:
                raise RuntimeError("queues must be served before any other use of the engine")
            return
        config: DBOSConfig = {
            "name": "mergewright",
            "system_database_url": self._url,
            "executor_id": self._owner,
            "application_version": "1",
            "serializer": DBOSPortableJSONSerializer(),
            "notification_listener_polling_interval_sec": 0.1,
            "scheduler_polling_interval_sec": 2,
            "sys_db_pool_size": 8,
            "db_engine_kwargs": {"pool_pre_ping": self._url.startswith("postgres")},
        }
        self._launched = True
        DBOS(config=config)
        DBOS.listen_queues([self._owner, *queues])
        try:
            DBOS.launch()
        except (DBAPIError, error.DBOSInitializationError) as failure:
            raise _unusable(failure) from failure

    async def close(self) -> None:
        if not self._launched:
            return
        if self._has_queue:
            await DBOS.delete_queue_async(self._owner)
        # The engine made its own thread pool the loop's, and is about to shut that down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
        await asyncio.to_thread(DBOS.destroy)
        _handlers.clear()

    async def once(self, key: str, kind: type[T], body: Callable[[Journal], Awaitable[T]]) -> T:
        """Run `body` to its end once, however often this is called or the process dies.

        The key starts with the run's id, and only that run's owner may call this.
        """
        self._launch()
        workflow_id = f"{key}@{self.edition}"
        call = _calls[workflow_id] = _Call(body)
        try:
            status = await DBOS.get_workflow_status_async(workflow_id)
            if status and status.status == "SUCCESS":
                return kind.model_validate(status.output)
            await (self._resume(workflow_id) if status else self._start(workflow_id))
            task = await asyncio.shield(call.task)
            await asyncio.wait([task])
            if call.failure:
                raise call.failure
            return kind.model_validate(task.result())
        except DBAPIError as failure:
            raise _unusable(failure) from failure
        finally:
            del _calls[workflow_id]
            if call.task.done() and call.task.result().cancel():
                await asyncio.wait([call.task.result()])

    async def _start(self, workflow_id: str) -> None:
        with SetWorkflowID(workflow_id):
            await DBOS.start_workflow_async(_activity, workflow_id)

    async def _resume(self, workflow_id: str) -> None:
        self._has_queue = True
        await DBOS.register_queue_async(self._owner)
        await DBOS.resume_workflows_async([workflow_id], queue_name=self._owner)
        DBOS.wake_queue(self._owner)

    async def serve_runs(
        self, handler: Callable[[str], Awaitable[None]], *, each: int, overall: int | None
    ) -> None:
        """Take runs from the queue that all workers share."""
        _handlers[_RUNS] = handler
        self._launch(_RUNS)
        await DBOS.register_queue_async(
            _RUNS,
            worker_concurrency=min(each, overall or each),
            global_concurrency=overall,
            polling_interval_sec=0.25,
            on_conflict="always_update",
        )

    async def enqueue(self, run_id: str, number: str) -> None:
        with (
            SetWorkflowID(f"{run_id}#{number}"),
            SetEnqueueOptions(deduplication_id=run_id, duplication_policy="return-existing"),
        ):
            await DBOS.enqueue_workflow_async(_RUNS, _ticket, run_id)

    async def tickets(self) -> list["Ticket"]:
        """Those that wait in the queue or are held by a worker."""
        found = await DBOS.list_workflows_async(
            name="ticket", status=_OPEN, load_input=False, load_output=False
        )
        return [
            Ticket(each.workflow_id, each.executor_id if each.status == "PENDING" else None)
            for each in found
        ]

    async def void(self, ticket: "Ticket") -> None:
        """Free a ticket's place in the queue."""
        await DBOS.cancel_workflow_async(ticket.id)

    async def serve_cron(
        self, name: str, expression: str, handler: Callable[[str], Awaitable[None]]
    ) -> None:
        """Call `handler` with each due time, in one of the processes that serve this name."""
        queue = f"cron-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        _handlers[queue] = handler
        self._launch(queue)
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
            raise SetupError(
                f"{expression!r} is not a cron expression.",
                "Give five fields, such as '0 2 * * *' for 02:00 UTC each day.",
            ) from failure


def _unusable(failure: Exception) -> StoreError:
    return StoreError(
        f"The store cannot be written: {getattr(failure, 'orig', failure)}.",
        "Check that its disk has room and that the database is up, then resume the run.",
    )


@dataclass(frozen=True)
class Ticket:
    """A run's place in the workers' queue."""

    id: str
    holder: str | None

    @property
    def run(self) -> str:
        return self.id.partition("#")[0]
