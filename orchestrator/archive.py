"""Reads and deletes what the engine has recorded, without starting it. These calls block."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from dbos import DBOSClient, DBOSPortableJSONSerializer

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
        workflows = client.list_workflows(
            workflow_id_prefix=f"{run_id}/", load_input=False, load_output=False
        )
        return [
            RecordedStep(
                workflow.workflow_id.rpartition("@")[0],
                step["function_name"],
                step["output"],
                (step["started_at_epoch_ms"] or 0) / 1000,
                (step["completed_at_epoch_ms"] or 0) / 1000,
            )
            for workflow in workflows
            for step in client.list_workflow_steps(workflow.workflow_id)
        ]


def forget(database: Database, prefixes: list[str], finished_by: float | None = None) -> None:
    """Delete the workflows whose ids start so: all, or only those that had finished by a time."""
    if not (prefixes and _engine_has_run(database)):
        return
    with _client(database) as client:
        for prefix in prefixes:
            workflows = client.list_workflows(
                workflow_id_prefix=prefix, load_input=False, load_output=False
            )
            client.delete_workflows(
                [
                    each.workflow_id
                    for each in workflows
                    if finished_by is None
                    or (each.status == "SUCCESS" and (each.updated_at or 0) <= finished_by * 1000)
                ]
            )


def _engine_has_run(database: Database) -> bool:
    return database.has_table("dbos.workflow_status" if database.shared else "workflow_status")


@contextmanager
def _client(database: Database) -> Iterator[DBOSClient]:
    client = DBOSClient(system_database_url=database.url, serializer=DBOSPortableJSONSerializer())
    try:
        yield client
    finally:
        client.destroy()
