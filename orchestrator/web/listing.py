"""This route serves the first page: the questions that wait, and a list that can be searched."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, TypeVar

from fastapi import APIRouter, Query, Request, Response

from orchestrator.records.request import Target
from orchestrator.records.ruling import Ruling
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.store.corruption import CorruptRunError
from orchestrator.store.figures import count_runs
from orchestrator.store.titles import search_terms, words_of
from orchestrator.web.dashboard import Dashboard

T = TypeVar("T", Run, Ruling)
PAGE = 25
ASKS = 30
"""How many waiting runs one page asks about."""
MAX_QUERY = 200
Filter = Literal["all", "active", "escalated", "done", "failed", "cancelled", "verdicts"]
_FILTERS: dict[str, frozenset[State]] = {"all": frozenset(), "active": ACTIVE} | {
    state.value: frozenset({state}) for state in State if state not in ACTIVE
}
_SHOWN = {"id", "state", "created", "ended", "stop", "question", "escalations", "progress"}
_UNSHOWN = dict.fromkeys(Run.model_fields.keys() - _SHOWN)
_UNSHOWN_OF_TARGET = dict.fromkeys(Target.model_fields.keys() - {"repo"})


class RunRow(NamedTuple):
    run: Run
    state: str


def _outline(entry: T) -> T:
    """Without the bulk of a run, which this page does not show and so need not redact."""
    if isinstance(entry, Ruling):
        return entry
    target = entry.request.target.model_copy(update=_UNSHOWN_OF_TARGET)
    request = entry.request.model_copy(update={"target": target})
    return entry.model_copy(update=_UNSHOWN | {"request": request})


def routes(dashboard: Dashboard) -> APIRouter:
    router, store = APIRouter(), dashboard.runtime.store

    async def shown(entries: Sequence[T], terms: Sequence[str] = ()) -> list[T]:
        """They are matched again once redacted, or a search could spell a secret out."""
        redacted = await asyncio.to_thread(dashboard.redactor.value, list(map(_outline, entries)))
        return [each for each in redacted if all(term in words_of(each) for term in terms)]

    @router.get("/")
    async def runs(
        request: Request,
        state: Filter = "all",
        q: Annotated[str, Query(max_length=MAX_QUERY)] = "",
        before: float | None = None,
        after: float = 0,
    ) -> Response:
        """`before` turns the pages of the list, and `after` those of the questions."""
        terms, corrupt = search_terms(q), list[CorruptRunError]()
        found, rulings = list[Run](), list[Ruling]()
        if state != "verdicts" and terms:
            ids = await store.titles.find(
                "runs", terms, PAGE + 1, states=_FILTERS[state], before=before
            )
            found = (await store.runs.each(ids, corrupt.append))[::-1]
        elif state != "verdicts":
            found = await store.runs.latest(
                PAGE + 1, states=_FILTERS[state], before=before, skipped=corrupt.append
            )
        if state == "verdicts" or (terms and state == "all" and before is None):
            ids = await store.titles.find("rulings", terms, PAGE + 1, before=before)
            rulings = (await store.rulings.each(ids, corrupt.append))[::-1]
        listed = await shown(found[:PAGE], terms)
        first_page = state == "all" and before is None and not terms
        asks, waiting = [run for run in reversed(listed) if terms], list[Run]()
        if first_page:
            ids = await store.runs.waiting(ASKS + 1, after)
            waiting = await store.runs.each(ids, corrupt.append)
            asks = await shown(waiting[:ASKS])
        verdicts = await shown(rulings[:PAGE], terms)
        # A link to more would tell of matches that only a secret made.
        found, rulings = found if listed else [], rulings if verdicts else []
        paged: Sequence[Run | Ruling] = rulings if state == "verdicts" else found
        return dashboard.page(
            request,
            "runs.html",
            first_page=first_page,
            asks=[run for run in asks if run.question],
            later=waiting[ASKS - 1].created if len(waiting) > ASKS else None,
            waiting=await count_runs(store.database, [State.ESCALATED]),
            active=await count_runs(store.database, ACTIVE),
            today=await store.ledger.today(),
            rows=[RunRow(run, await dashboard.state(run)) for run in listed],
            rulings=verdicts,
            more_rulings=len(rulings) > PAGE,
            older=paged[PAGE - 1].created if len(paged) > PAGE else None,
            filters=[*_FILTERS, "verdicts"],
            chosen=state,
            q=q.strip(),
            max_query=MAX_QUERY,
            corrupt=corrupt,
        )

    return router
