"""`Dashboard` holds what every page of the dashboard shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from orchestrator.insight.daily import DailyFigures
from orchestrator.insight.pages import Pages
from orchestrator.insight.reports import is_orphaned
from orchestrator.records.ruling import Ruling
from orchestrator.records.run import ACTIVE, Run
from orchestrator.runtime.runtime import Runtime
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.database import StoreError
from orchestrator.web.access import Access
from worktrees.errors import SetupError

_PAGES = Pages(
    packages=("orchestrator.web", "orchestrator.insight"),
    styles=("base.css", "story.css", "dashboard.css"),
    scripts=("morph.js", "live.js", "replies.js"),
)
_HEADERS = {
    "Content-Security-Policy": f"{_PAGES.policy}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_COOKIE_SECONDS = 30 * 86400


@dataclass(frozen=True)
class Dashboard:
    runtime: Runtime
    access: Access
    redactor: Redactor
    no_worker: str
    """Why this process takes up no runs, if it does not."""
    bot: bool

    @cached_property
    def figures(self) -> DailyFigures:
        return DailyFigures(self.runtime.store, self.redactor.text)

    def confirming(self, response: Response, words: str) -> Response:
        """Has the next page that this browser opens say the words."""
        response.set_cookie(self._done_cookie, quote(words), max_age=60, httponly=True)
        return response

    @property
    def _done_cookie(self) -> str:
        return f"{self.access.cookie}-done"

    def page(self, request: Request, template: str, **values: Any) -> HTMLResponse:
        shared = {"no_worker": self.no_worker, "bot": self.bot, "path": request.url.path}
        may_act = self.access.holds_token(request)
        done = "" if "x-refresh" in request.headers else request.cookies.get(self._done_cookie, "")
        html = _PAGES.render(template, may_act=may_act, done=unquote(done), **shared, **values)
        response = HTMLResponse(html, headers=_HEADERS)
        if done:
            response.delete_cookie(self._done_cookie)
        if self.access.is_token(request.query_params.get("token")):
            response.set_cookie(
                self.access.cookie,
                self.access.token,
                max_age=_COOKIE_SECONDS,
                httponly=True,
                secure=request.url.scheme == "https",
            )
        return response

    async def find(self, name: str) -> Run:
        with _or_not_found():
            return await self.runtime.store.runs.get(name)

    async def find_ruling(self, name: str) -> Ruling | None:
        with _or_not_found():
            return await self.runtime.store.rulings.find(name)

    async def state(self, run: Run) -> str:
        """A run that nobody holds is only waiting its turn, if there is a worker."""
        if run.state not in ACTIVE or await self.runtime.store.is_live(run.id):
            return run.state.value
        return "orphaned" if self.no_worker and is_orphaned(run, live=False) else "queued"


@contextmanager
def _or_not_found() -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except SetupError as error:
        raise HTTPException(404, str(error)) from None
