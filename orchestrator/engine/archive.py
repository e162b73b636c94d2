"""These blocking calls read and delete what DBOS has recorded, without starting DBOS."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from dbos import DBOSClient, DBOSPortableJSONSerializer

from orchestrator.engine.sqlalchemy_pool import ConnectionPool
from orchestrator.store.database import Database


@dataclass(frozen=True)
class RecordedStep:
    activity: str
    """An agent's key, or the key of an outside write."""
    name: str
    output: Any
    started: float
    ended: float


def recorded_steps(database: Database, run_id: str) -> list[RecordedStep]:
    """Every step of a run, activity by activity in the order that they began."""
    if not _engine_has_run(database):
        return []
    with _client(database) as client:
        return [
            RecordedStep(
                workflow_id.rpartition("@")[0],
                step["function_name"],
                step["output"],
                (step["started_at_epoch_ms"] or 0) / 1000,
                (step["completed_at_epoch_ms"] or 0) / 1000,
            )
            for workflow_id in _ids(client, f"{run_id}/")
            for step in client.list_workflow_steps(workflow_id)
        ]


def forget_runs(database: Database, run_ids: Collection[str]) -> None:
    """Delete their conversations, writes and tickets."""
    if run_ids and _engine_has_run(database):
        with _client(database) as client:
            for run_id in run_ids:
                client.delete_workflows(_ids(client, f"{run_id}/") + _ids(client, f"{run_id}#"))


def forget_leftovers(database: Database, dead_owners: Collection[str], before: float) -> None:
    """Delete the queues of dead processes, and old ticks of schedules."""
    if _engine_has_run(database):
        with _client(database) as client:
            for owner in dead_owners:
                client.delete_queue(owner)
            client.delete_workflows(_ids(client, "sched-", before))


def _ids(client: DBOSClient, prefix: str, before: float | None = None) -> list[str]:
    workflows = client.list_workflows(
        workflow_id_prefix=prefix,
        end_time=None if before is None else datetime.fromtimestamp(before, UTC).isoformat(),
        load_input=False,
        load_output=False,
    )
    return [workflow.workflow_id for workflow in workflows]


def _engine_has_run(database: Database) -> bool:
    return database.has_table("dbos.workflow_status" if database.shared else "workflow_status")


@contextmanager
def _client(database: Database) -> Iterator[DBOSClient]:
    pool = ConnectionPool(database)
    client = DBOSClient(
        system_database_engine=pool.engine, serializer=DBOSPortableJSONSerializer(), lazy=True
    )
    try:
        with pool.explained():
            yield client
    finally:
        client.destroy()
        pool.engine.dispose()
