"""This module reads the few fields of each run that statistics need, and loads no whole run."""

import asyncio
import json
from collections.abc import Callable, Collection
from math import inf
from typing import NamedTuple

from pydantic import BaseModel

from agents.outcome import Tally
from orchestrator.records.run import Spend, State
from orchestrator.store.charges import DAY, SUMS, spend_from
from orchestrator.store.corruption import Skipped, decoding, readable, warn
from orchestrator.store.database import Database, Row, marks

_PAGE = 500  # The connection is shared with live runs, so no one statement may hold it for long.


class Charged(NamedTuple):
    role: str
    model: str
    spend: Spend


class DayCharge(NamedTuple):
    day: int
    model: str
    spend: Spend


class RunFigures(BaseModel, frozen=True):
    repo: str
    state: State
    created: float
    ended: float | None
    result: str | None
    tally: Tally
    caught: dict[str, int]
    blocks: int
    escalations: int
    charges: list[Charged]
    charges_by_day: list[DayCharge] = []
    """The same money. Without this, it all counts on the day that the run began."""


async def count_runs(database: Database, states: Collection[State]) -> int:
    sql = f"SELECT count(*) FROM runs WHERE state IN ({marks(states)})"
    return int((await database.rows(sql, *map(str, states)))[0][0])


async def changes_by_day(database: Database) -> dict[int, int]:
    """A count that grows whenever a run that began on the day, or a charge of it, is written."""
    return dict(await database.rows("SELECT day, changes FROM days"))


async def begun_and_charged(database: Database, day: int) -> set[int]:
    """The days on which the runs began that were charged on this one."""
    charged = "SELECT run FROM charges WHERE at >= ? AND at < ?"
    sql = f"SELECT created FROM runs WHERE id IN ({charged})"
    return {int(at // DAY) for (at,) in await database.rows(sql, day * DAY, (day + 1) * DAY)}


async def read_figures(
    database: Database,
    shown: Callable[[str], str],
    since: float = 0,
    skipped: Skipped = warn,
    until: float = inf,
) -> list[RunFigures]:
    """`shown` makes a repository's address fit to print."""
    figures: list[RunFigures] = []
    sql = (
        "SELECT id, repo, record, created FROM runs WHERE created >= ? AND created < ? "
        "AND (created > ? OR id > ?) ORDER BY created, id LIMIT ?"
    )
    last = ""
    while runs := await database.rows(sql, since, until, since, last, _PAGE):
        last, *_, since = runs[-1]
        charges = await database.rows(
            f"SELECT run, role, model, CAST({{floor}}(at / {DAY}) AS BIGINT), {SUMS} "
            f"FROM charges WHERE run IN ({marks(runs)}) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4",
            *(run[0] for run in runs),
        )
        figures += await asyncio.to_thread(_joined, runs, charges, shown, skipped)
    return figures


def _joined(
    runs: list[Row], charges: list[Row], shown: Callable[[str], str], skipped: Skipped
) -> list[RunFigures]:
    days: dict[tuple[str, str, str], list[Row]] = {}
    for run_id, role, model, *rest in charges:
        days.setdefault((run_id, role, model), []).append(tuple(rest))
    by_run: dict[str, list[Charged]] = {}
    dated: dict[str, list[DayCharge]] = {}
    for (run_id, role, model), rows in days.items():
        whole = spend_from([sum(column) for column in zip(*rows, strict=True)][1:])
        by_run.setdefault(run_id, []).append(Charged(role, model, whole))
        dated.setdefault(run_id, []).extend(DayCharge(d, model, spend_from(s)) for d, *s in rows)

    def decode(row: Row) -> RunFigures:
        run_id, repo, record, _ = row
        known = {
            "repo": shown(repo),
            "charges": by_run.get(run_id, []),
            "charges_by_day": dated.get(run_id, []),
        }
        with decoding(run_id):
            return RunFigures.model_validate(json.loads(record) | known)

    return readable(decode, runs, skipped)
