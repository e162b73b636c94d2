"""These routes let a person act on a run from the dashboard. A worker process then resumes it."""

import asyncio
from collections import deque
from typing import Literal
from urllib.parse import parse_qsl
from weakref import WeakValueDictionary

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from orchestrator.insight.wording import visible
from orchestrator.records.request import MAX_ISSUE_CHARACTERS, Issue
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.runtime import control
from orchestrator.runtime.runtime import Runtime
from orchestrator.web.dashboard import Dashboard
from orchestrator.web.limits import LIMIT_LABELS

Action = Literal["approve", "reject", "answer", "cancel", "resume"]
_REPLIES = {"approve": control.approve, "reject": control.reject, "answer": control.answer}
_DONE = {
    "approve": "Approved",
    "reject": "Rejected",
    "answer": "Answered",
    "cancel": "Cancelled",
    "resume": "Resumed",
}
_MAX_BYTES = 12 * MAX_ISSUE_CHARACTERS  # A character is up to four bytes, each sent as %XX.


def routes(dashboard: Dashboard) -> APIRouter:
    router, runtime = APIRouter(), dashboard.runtime
    turns = WeakValueDictionary[str, asyncio.Lock]()
    recent = deque[tuple[object, str]](maxlen=100)

    @router.post("/runs/{name}/{verb}")
    async def act(request: Request, name: str, verb: Action) -> Response:
        """The same form twice, as from a double click, acts once and is confirmed both times."""
        form, run_id = await _form(request), (await dashboard.find(name)).id
        sent = run_id, verb, form
        async with turns.setdefault(run_id, asyncio.Lock()):
            said = next((words for each, words in recent if each == sent), "")
            if not said:
                run = await dashboard.find(run_id)
                if await _carry_out(runtime, run, verb, form):
                    said = _confirmation(run, verb, form)
                else:
                    said = f"Run {run_id} is {(await dashboard.find(run_id)).state}, and stays so."
                await runtime.hand_on(run_id)
                said = visible(dashboard.redactor.text(said))
                if form.keys() & {"asked", "ended"}:
                    recent.append((sent, said))
        if request.headers.get("accept") == "application/json":
            return JSONResponse({"done": said})
        response = RedirectResponse("/" if form.get("back") == "/" else f"/runs/{run_id}", 303)
        return dashboard.confirming(response, said)

    return router


async def _carry_out(runtime: Runtime, run: Run, verb: Action, form: dict[str, str]) -> bool:
    """False if the run is past it, as a finished one is past cancelling."""
    text = Issue.from_text(form["text"]).text if form.get("text", "").strip() else ""
    asked = form.get("asked")
    if asked is not None and not (asked.isdecimal() and len(asked) < 10):
        raise HTTPException(409, "The run now asks something else. Read that, then reply.")
    number = None if asked is None else int(asked)
    if verb == "cancel":
        return (await control.cancel(runtime, run.id, asked=number)).state == State.CANCELLED
    if verb == "resume":
        return (await _resume(runtime, run, form)).state in ACTIVE
    if verb == "answer" and not text:
        raise HTTPException(400, "The answer is empty. Say what the run should do.")
    await _REPLIES[verb](runtime, run.id, text, asked=number)
    return True


async def _resume(runtime: Runtime, run: Run, form: dict[str, str]) -> Run:
    if form.get("ended", str(run.ended)) != str(run.ended):
        raise HTTPException(409, "The run has moved on since this page was shown. Read it again.")
    typed = {name: form.get(name, "").strip().removeprefix("$") for name in LIMIT_LABELS}
    limits = {name: value for name, value in typed.items() if value}
    is_stopped = run.state in (State.FAILED, State.CANCELLED)
    if is_stopped and (spent := control.spent_limits(run, limits)):
        which = ", ".join(LIMIT_LABELS[name].lower() for name in spent)
        raise HTTPException(409, f"The run would stop again at once. Raise its limit: {which}.")
    cap = runtime.settings.max_daily_cost
    if cap and "ended" in form and await runtime.store.ledger.today() >= cap:
        raise HTTPException(409, "Today's `max_daily_cost` is spent. Resume it after midnight UTC.")
    return await control.resume(runtime, run.id, limits)


def _confirmation(run: Run, verb: Action, form: dict[str, str]) -> str:
    """`run` is as it was before."""
    said = f"{_DONE[verb]} “{run.request.issue.title}” ({run.id})."
    if verb == "approve" and control.ignores_words(run) and form.get("text", "").strip():
        return f"{said} Your words are in its log, and will not be acted on."
    return said


async def _form(request: Request) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BYTES:
            raise HTTPException(413, f"The limit is {MAX_ISSUE_CHARACTERS:,} characters.")
    return dict(parse_qsl(body.decode(errors="replace")))
