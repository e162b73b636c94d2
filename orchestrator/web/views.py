"""These routes serve the page of a run, of a `verify` or a `merge`, and of the statistics."""

import asyncio
import hashlib
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from orchestrator.insight.ruling_story import read_ruling_story
from orchestrator.insight.stats import METRICS, Period, report_on, stats_of
from orchestrator.insight.story import read_story
from orchestrator.insight.sums import Sums, added
from orchestrator.records.run import ACTIVE, Run
from orchestrator.store.charges import DAY
from orchestrator.web import charts, listing
from orchestrator.web.dashboard import Dashboard
from orchestrator.web.limits import limit_fields

_REDRAW_SECONDS = 5  # A live run's timeline grows even while nothing is recorded.


def routes(dashboard: Dashboard) -> APIRouter:
    router, store = listing.routes(dashboard), dashboard.runtime.store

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
            dashboard.page,
            request,
            "run.html",
            story=story,
            state=state,
            limits=limit_fields(found),
        )
        response.headers["ETag"] = version
        return response

    @router.get("/stats")
    async def stats(request: Request, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
        first, known = int(time.time() // DAY) - days + 1, await dashboard.figures.read()
        within = {Period.DAY.of(day * DAY): known[day] for day in sorted(known) if day >= first}
        cells = [cell for day in known.values() for cell in day.cells if cell.day >= first]
        summed = report_on(cells, Period.DAY)
        paid = {date: sum(day.paid.group("cost").values()) for date, day in within.items()}
        dates = [Period.DAY.of((first + day) * DAY) for day in range(days)]
        return dashboard.page(
            request,
            "stats.html",
            days=days,
            corrupt=[error for day in within.values() for error in day.corrupt],
            report=summed,
            paid=stats_of(added(day.paid for day in within.values())),
            paid_by_day=paid,
            by_day=[(date, summed.by_period.get(date) or stats_of(Sums())) for date in within],
            metrics=METRICS,
            cost=charts.paid(dates, paid),
            outcomes=charts.outcomes(dates, summed.by_period),
        )

    return router


def _version(run: Run, state: str) -> str:
    tick = time.time() // _REDRAW_SECONDS if state in ACTIVE else 0
    return f'"{hashlib.sha256(ascii((run, state, tick)).encode()).hexdigest()[:16]}"'
