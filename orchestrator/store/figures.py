"""This module reads the few fields of each run that statistics need, and loads no whole run."""

import asyncio
import json
from collections.abc import Callable, Collection
from typing import NamedTuple

from pydantic import BaseModel

from agents.outcome import Tally
from orchestrator.records.run import Spend, State
from orchestrator.store.charges import SUMS, spend_from
from orchestrator.store.corruption import CorruptRunError, Skipped, decoding, warn
from orchestrator.store.database import Database, Row

_PAGE = 500  # The connection is shared with live runs, so no one statement may hold it for long.


class Charged(NamedTuple):
    role: str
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


async def count_runs(database: Database, states: Collection[State]) -> int:
    sql = f"SELECT count(*) FROM runs WHERE state IN ({', '.join('?' * len(states))})"
    return int((await database.rows(sql, *map(str, states)))[0][0])


async def read_figures(
    database: Database, shown: Callable[[str], str], since: float = 0, skipped: Skipped = warn
) -> list[RunFigures]:
    """`shown` makes a repository's address fit to print."""
    figures: list[RunFigures] = []
    sql = "SELECT id, repo, record FROM runs WHERE id > ? AND created >= ? ORDER BY id LIMIT ?"
    last = ""
    while runs := await database.rows(sql, last, since, _PAGE):
        last = runs[-1][0]
        charges = await database.rows(
            f"SELECT run, role, model, {SUMS} FROM charges "
            "WHERE run BETWEEN ? AND ? GROUP BY run, role, model",
            *(runs[0][0], last),
        )
        figures += await asyncio.to_thread(_joined, runs, charges, shown, skipped)
    return figures


def _joined(
    runs: list[Row], charges: list[Row], shown: Callable[[str], str], skipped: Skipped
) -> list[RunFigures]:
    by_run: dict[str, list[Charged]] = {}
    for run_id, role, model, *sums in charges:
        by_run.setdefault(run_id, []).append(Charged(role, model, spend_from(sums)))
    figures = []
    for run_id, repo, record in runs:
        known = {"repo": shown(repo), "charges": by_run.get(run_id, [])}
        try:
            with decoding(run_id):
                figures.append(RunFigures.model_validate(json.loads(record) | known))
        except CorruptRunError as error:
            skipped(error)
    return figures
