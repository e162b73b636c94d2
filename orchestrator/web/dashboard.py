"""`Dashboard` holds what every page of the dashboard shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from fastapi import HTTPException, Request
from fastapi.responses import HTMLResponse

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
    scripts=("live.js",),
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

    def page(self, request: Request, template: str, **values: Any) -> HTMLResponse:
        shared = {"no_worker": self.no_worker, "bot": self.bot, "path": request.url.path}
        may_act = self.access.holds_token(request)
        html = _PAGES.render(template, may_act=may_act, **shared, **values)
        response = HTMLResponse(html, headers=_HEADERS)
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
