"""The engine runs work as DBOS workflows, so that a crash repeats no finished step.

Each conversation, and each outside write, is one workflow whose id follows from the run's record.
Whoever owns the run takes it up by that id, so the engine never recovers anything by itself: every
process has an executor id and a queue of its own. Steps return JSON. Errors are never recorded:
they leave the workflow pending, so that mending the cause and resuming repeats only that step.
"""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID, error
from pydantic import BaseModel

import agents
from agents.protocols import Journal
from orchestrator.concurrency import running
from orchestrator.engine.sqlalchemy_pool import ConnectionPool
from orchestrator.store.database import Database, StoreError
from orchestrator.store.runs import ReplacedError

T = TypeVar("T", bound=BaseModel)
# Whatever the engine would log either reaches us as an error or is being retried.
logging.getLogger("dbos").addHandler(logging.NullHandler())
logging.getLogger("dbos").propagate = False
_DISPATCH_SECONDS = 20


def edition_of(folder: Path) -> str:
    """Identifies the agents' code, tools and prompts. Recorded steps replay only through the code
    that made them, and a model refuses a conversation whose prompt or tools have changed."""
    sources = sorted([*folder.rglob("*.py"), *folder.rglob("*.md")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]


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


# The engine finds workflows by name, so this is how they reach the objects of this process.
_calls: dict[str, _Call] = {}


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


class Engine:
    """Starts on first use. The engine allows one to a process."""

    def __init__(self, database: Database, owner: str) -> None:
        self._pool = ConnectionPool(database)
        self._owner = owner
        self._launched = self._has_queue = False
        self.edition = edition_of(Path(agents.__file__).parent)
        self.explained = self._pool.explained
        self.closing = AsyncExitStack()
        """Unwound while the engine still works."""

    def launch(self, *queues: str) -> None:
        """Start, and listen to these shared queues."""
        if self._launched:
            if queues:
                raise RuntimeError("queues must be served before any other use of the engine")
            return
        config: DBOSConfig = {
            "name": "mergewright",
            "system_database_engine": self._pool.engine,
            "executor_id": self._owner,
            "application_version": "1",
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "notification_listener_polling_interval_sec": 0.1,
            "scheduler_polling_interval_sec": 2,
        }
        DBOS(config=config)
        DBOS.listen_queues([self._owner, *queues])
        try:
            with self.explained():
                DBOS.launch()
        except BaseException:
            DBOS.destroy()
            raise
        self._launched = True

    async def close(self) -> None:
        self._pool.stop_waiting()
        await self.closing.aclose()
        if self._has_queue:
            with suppress(StoreError), self.explained():
                await DBOS.delete_queue_async(self._owner)
        if self._launched:
            # The engine made its own thread pool the loop's, and is about to shut that down.
            asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())
            await asyncio.to_thread(DBOS.destroy)
        self._pool.engine.dispose()

    async def once(self, key: str, kind: type[T], body: Callable[[Journal], Awaitable[T]]) -> T:
        """Run `body` to its end once, however often this is called or the process dies.

        The key starts with the run's id, and only that run's owner may call this.
        """
        self.launch()
        workflow_id = f"{key}@{self.edition}"
        call = _calls[workflow_id] = _Call(body)
        try:
            with self.explained():
                # A replaced owner may wake at the wrong moment and take the workflow from the
                # queue. It can record nothing for long, so we ask again.
                while not call.task.done():
                    status = await DBOS.get_workflow_status_async(workflow_id)
                    if status and status.status == "SUCCESS":
                        return kind.model_validate(status.output)
                    await (self._resume(workflow_id) if status else self._start(workflow_id))
                    await asyncio.wait([call.task], timeout=_DISPATCH_SECONDS)
                await asyncio.wait([call.task.result()])
                if call.failure:
                    raise call.failure
                return kind.model_validate(call.task.result().result())
        finally:
            del _calls[workflow_id]
            async with running([call.task.result()] if call.task.done() else []):
                pass

    async def _start(self, workflow_id: str) -> None:
        with SetWorkflowID(workflow_id):
            await DBOS.start_workflow_async(_activity, workflow_id)

    async def _resume(self, workflow_id: str) -> None:
        self._has_queue = True
        await DBOS.register_queue_async(self._owner)
        await DBOS.resume_workflows_async([workflow_id], queue_name=self._owner)
        DBOS.wake_queue(self._owner)
