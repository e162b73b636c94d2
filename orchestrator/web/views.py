"""These routes serve the dashboard's pages."""

import asyncio
import hashlib
import time
from functools import partial
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from orchestrator.insight.ruling_story import read_ruling_story
from orchestrator.insight.stats import METRICS, Period, report
from orchestrator.insight.story import read_story
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.store.charges import DAY
from orchestrator.store.corruption import CorruptRunError
from orchestrator.store.figures import count_runs, read_figures
from orchestrator.web import charts
from orchestrator.web.dashboard import Dashboard

PAGE = 25
ASKS = 5
"""How many waiting runs the first page asks about."""
_REDRAW_SECONDS = 5  # A live run's timeline grows even while nothing is recorded.
Filter = Literal["all", "active", "escalated", "done", "failed", "cancelled"]
_FILTERS: dict[str, frozenset[State]] = {"all": frozenset(), "active": ACTIVE} | {
    state.value: frozenset({state}) for state in State if state not in ACTIVE
}


class RunRow(NamedTuple):
    run: Run
    state: str


def routes(dashboard: Dashboard) -> APIRouter:
    router, store = APIRouter(), dashboard.runtime.store

    async def rows(runs: list[Run]) -> list[RunRow]:
        redacted = await asyncio.to_thread(dashboard.redactor.value, runs)
        return [RunRow(run, await dashboard.state(run)) for run in redacted]

    @router.get("/")
    async def runs(
        request: Request, state: Filter = "all", before: float | None = None
    ) -> Response:
        corrupt: list[CorruptRunError] = []
        latest = partial(store.runs.latest, skipped=corrupt.append)
        listed = await latest(PAGE + 1, states=_FILTERS[state], before=before)
        first_page = state == "all" and before is None
        waiting = await latest(ASKS, states=[State.ESCALATED]) if first_page else []
        return dashboard.page(
            request,
            "runs.html",
            first_page=first_page,
            asks=await rows(waiting),
            waiting=await count_runs(store.database, [State.ESCALATED]),
            active=await count_runs(store.database, ACTIVE),
            today=await store.ledger.today(),
            rows=await rows(listed[:PAGE]),
            older=listed[PAGE - 1].created if len(listed) > PAGE else None,
            filters=_FILTERS,
            chosen=state,
            corrupt=corrupt,
        )

    @router.get("/runs/{name}")
    async def run(request: Request, name: str) -> Response:
        if ruling := await dashboard.find_ruling(name):
            told = await read_ruling_story(store, ruling, dashboard.redactor)
            return await asyncio.to_thread(
                dashboard.page, request, "ruling.html", story=told, frame="layout.html"
            )
        found = await dashboard.find(name)
        state = await dashboard.state(found)
        version = _version(found, state)
        if request.headers.get("if-none-match") == version:
            return Response(status_code=304)
        story = await read_story(store, found, dashboard.redactor, transcript=True)
        response = await asyncio.to_thread(
            dashboard.page, request, "run.html", story=story, state=state
        )
        response.headers["ETag"] = version
        return response

    @router.get("/stats")
    async def stats(request: Request, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
        first = (time.time() // DAY - days + 1) * DAY
        corrupt: list[CorruptRunError] = []
        figures = await read_figures(store.database, dashboard.redactor.text, first, corrupt.append)
        summed = await asyncio.to_thread(report, figures, Period.DAY)
        dates = [Period.DAY.of(first + day * DAY) for day in range(days)]
        return dashboard.page(
            request,
            "stats.html",
            days=days,
            corrupt=corrupt,
            report=summed,
            metrics=METRICS,
            cost=charts.cost(dates, summed.by_period),
            outcomes=charts.outcomes(dates, summed.by_period),
        )

    return router


def _version(run: Run, state: str) -> str:
    tick = time.time() // _REDRAW_SECONDS if state in ACTIVE else 0
    return f'"{hashlib.sha256(ascii((run, state, tick)).encode()).hexdigest()[:16]}"'
