"""`build_app` assembles the routes. Only the webhook and health check skip the access check."""

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException

from orchestrator.runtime.runtime import Runtime
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.database import StoreError
from orchestrator.web import actions, metrics, views
from orchestrator.web.access import Access
from orchestrator.web.dashboard import Dashboard
from worktrees.errors import SetupError


def build_app(runtime: Runtime, access: Access, webhook: APIRouter, no_worker: str) -> FastAPI:
    redactor = Redactor(runtime.settings, access.token)
    dashboard = Dashboard(runtime, access, redactor, no_worker, bot=bool(webhook.routes))
    # FastAPI's own spans and logs would carry the token in a link.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    app.include_router(webhook)
    for module in (views, actions, metrics):
        app.include_router(module.routes(dashboard), dependencies=[Depends(access.admit)])

    @app.get("/healthz")
    async def health() -> Response:
        """Anyone may ask, so this names the tasks and leaves their errors to the log."""
        ill = runtime.services.background.unhealthy()
        text = "".join(f"{name}: {how}\n" for name, how in sorted(ill.items()))
        return PlainTextResponse(text or "ok\n", 503 if ill else 200)

    async def explain(request: Request, error: Exception) -> Response:
        status, message = _refusal(error)
        response: Response = PlainTextResponse(f"{message}\n")
        if "text/html" in request.headers.get("accept", ""):
            response = dashboard.page(request, "error.html", status=status, message=message)
        response.status_code = status
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    for kind in (HTTPException, RequestValidationError, SetupError, Exception):
        app.add_exception_handler(kind, explain)
    return app


def _refusal(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    if not isinstance(error, SetupError):
        return 500, "Mergewright itself failed. Please report this bug, with the server's log."
    return 503 if isinstance(error, StoreError) else 409, str(error)
