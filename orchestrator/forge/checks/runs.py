"""`GitHubChecks` writes our check run, and reads why other check runs failed."""

import logging
from contextlib import suppress
from typing import Any, Protocol
from urllib.parse import quote

from orchestrator.forge.api import ForgeApi
from orchestrator.forge.checks.job_log import useful_part
from orchestrator.forge.checks.statuses import STATUS_CONTEXT, is_our_name
from orchestrator.forge.errors import Refused
from orchestrator.forge.values import CheckReport, Failure

log = logging.getLogger(__name__)

MAX_ANNOTATIONS = 50
"""GitHub takes no more in one request."""
MAX_SUMMARY_BYTES = 65_535
ANNOTATIONS_READ = 20
OUTPUT = ("title", "summary", "text")
_CONCLUSIONS = {
    "success": "success",
    "failure": "failure",
    "error": "failure",
    "pending": "action_required",
}


class _Client(Protocol):
    api: ForgeApi
    root: str
    me: str

    async def optional(self, path: str, key: str | None = None, **query: Any) -> list[Any]: ...


class GitHubChecks:
    def __init__(self, forge: _Client) -> None:
        self._forge = forge
        self._workflows: dict[int, str] = {}

    async def ours(self, commit: str) -> Any:
        """Our latest check run on a commit. A job may have its name, but not its id."""
        try:
            runs = await self._runs(commit, check_name=STATUS_CONTEXT, filter="all")
        except Refused as refusal:
            if refusal.status != 403:
                raise
            return None
        marked = [run for run in runs if run["external_id"] == STATUS_CONTEXT]
        return max(marked, key=lambda run: run["id"], default=None)

    async def post(self, commit: str, report: CheckReport) -> bool:
        """False if the token may not write check runs, as only an App's can."""
        api, path = self._forge.api, f"{self._forge.root}/check-runs"
        if not self._forge.me.endswith("[bot]"):
            return False
        fields, last = _fields(report), await self.ours(commit)
        try:
            # An update adds to the annotations, so each verdict gets a check run of its own.
            if last and last["status"] != "completed":
                await api.send("PATCH", f"{path}/{last['id']}", fields)
            else:
                named = {"name": STATUS_CONTEXT, "external_id": STATUS_CONTEXT, "head_sha": commit}
                await api.send("POST", path, named | fields)
        except Refused as refusal:
            if refusal.status not in (403, 404):
                raise
            return False
        return True

    async def results(self, commit: str) -> list[tuple[str, str]]:
        """The name and the state of each check run."""
        return [(run["name"], run["conclusion"] or "pending") for run in await self._latest(commit)]

    async def failures(self, commit: str) -> list[Failure]:
        return [
            Failure(
                name=run["name"],
                detail="\n".join(run.get("output", {}).get(key) or "" for key in OUTPUT).strip(),
                check_run=run["id"],
                is_job=_is_job(run),
            )
            for run in await self._latest(commit)
            if run["conclusion"] in ("failure", "timed_out") and not await self._is_own(run)
        ]

    async def explain(self, failure: Failure) -> str:
        """A job's check run has no text: its annotations and its log say what went wrong."""
        api, root, parts = self._forge.api, self._forge.root, [failure.detail]
        try:
            path = f"{root}/check-runs/{failure.check_run}/annotations"
            found = await api.get(path, per_page=100)
            found.sort(key=lambda each: each["annotation_level"] != "failure")
            parts += map(_annotation_line, found[:ANNOTATIONS_READ])
            if failure.is_job:
                text = await api.end_of(f"{root}/actions/jobs/{failure.check_run}/logs")
                parts.append(useful_part(text))
        except Refused as refusal:
            log.warning("Not all of the failed check %s can be read. %s", failure.name, refusal)
        return "\n".join(filter(None, parts))

    async def _latest(self, commit: str) -> list[Any]:
        try:
            return await self._runs(commit)
        except Refused as refusal:
            log.warning("Check runs cannot be read, so only commit statuses count. %s", refusal)
            return []

    async def _runs(self, commit: str, **query: Any) -> list[Any]:
        path = f"/commits/{quote(commit)}/check-runs"
        return await self._forge.optional(path, "check_runs", **query)

    async def _is_own(self, run: Any) -> bool:
        if is_our_name(run["name"]):
            return True
        if _is_job(run) and run["id"] not in self._workflows:
            self._workflows[run["id"]] = ""
            with suppress(Refused):
                job = await self._forge.api.get(f"{self._forge.root}/actions/jobs/{run['id']}")
                self._workflows[run["id"]] = job["workflow_name"] or ""
        return is_our_name(self._workflows.get(run["id"], ""))


def _is_job(run: Any) -> bool:
    return (run.get("app") or {}).get("slug") == "github-actions"


def _annotation_line(data: Any) -> str:
    return f"{data['path']}:{data['start_line']}: {(data['message'] or '')[:500]}"


def _fields(report: CheckReport) -> dict[str, Any]:
    summary = (report.summary or report.title).encode(errors="replace")[:MAX_SUMMARY_BYTES]
    output: dict[str, Any] = {"title": report.title, "summary": summary.decode(errors="ignore")}
    if report.running:
        return {"status": "in_progress", "output": output}
    output["annotations"] = [
        {
            "path": each.path,
            "start_line": each.line,
            "end_line": each.line,
            "annotation_level": each.level,
            "title": each.title[:255],
            "message": each.message,
        }
        for each in report.annotations[:MAX_ANNOTATIONS]
    ]
    excused = report.advisory and report.state != "success"
    conclusion = "neutral" if excused else _CONCLUSIONS[report.state]
    return {"status": "completed", "conclusion": conclusion, "output": output}
