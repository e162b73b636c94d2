"""These routes let a person act on a run from the dashboard. A worker process then resumes it."""

from typing import Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from orchestrator.records.request import MAX_ISSUE_CHARACTERS, Issue
from orchestrator.runtime import control
from orchestrator.web.dashboard import Dashboard

Action = Literal["approve", "reject", "answer", "cancel", "resume"]
_REPLIES = {"approve": control.approve, "reject": control.reject, "answer": control.answer}
_MAX_BYTES = 12 * MAX_ISSUE_CHARACTERS  # A character is up to four bytes, each sent as %XX.


def routes(dashboard: Dashboard) -> APIRouter:
    router, runtime = APIRouter(), dashboard.runtime

    @router.post("/runs/{name}/{verb}")
    async def act(request: Request, name: str, verb: Action) -> Response:
        form, run = await _form(request), await dashboard.find(name)
        text = Issue.from_text(form["text"]).text if form.get("text", "").strip() else ""
        if verb == "cancel":
            await control.cancel(runtime, run.id)
        elif verb == "resume":
            await control.resume(runtime, run.id)
        elif form.get("asked", str(run.escalations)) != str(run.escalations):
            raise HTTPException(409, "The run now asks something else. Read that, then reply.")
        elif verb == "answer" and not text:
            raise HTTPException(400, "The answer is empty. Say what the run should do.")
        else:
            await _REPLIES[verb](runtime, run.id, text)
        await runtime.hand_on(run.id)
        return RedirectResponse("/" if form.get("back") == "/" else f"/runs/{run.id}", 303)

    return router


async def _form(request: Request) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_BYTES:
            raise HTTPException(413, f"The limit is {MAX_ISSUE_CHARACTERS:,} characters.")
    return dict(parse_qsl(body.decode(errors="replace")))
