"""These functions write our check as a commit status, and read the statuses of a commit."""

from collections.abc import Sequence
from typing import Any

from orchestrator.forge.values import CheckReport, Failure

STATUS_CONTEXT = "mergewright"
MAX_DESCRIPTION = 140
PASSING = ("success", "neutral", "skipped")
"""The states of a status or a check run that meet a branch's rules."""


def is_our_name(name: str) -> bool:
    """Whether it names our check, or a job or workflow such as "Mergewright sweep"."""
    return name.lower().partition(" ")[0] == STATUS_CONTEXT


def fields(report: CheckReport) -> dict[str, str]:
    state, title = report.state, report.title
    if report.passes and state != "success":
        state, title = "success", f"Advisory: {title}"
    return {"state": state, "context": STATUS_CONTEXT, "description": title[:MAX_DESCRIPTION]}


def our_title(statuses: Sequence[Any]) -> str | None:
    ours = (each for each in statuses if each["context"] == STATUS_CONTEXT)
    return next((each.get("description") or "" for each in ours), None)


def state_of(status: Any) -> str:
    return str(status.get("state") or status["status"])


def failures(statuses: Sequence[Any]) -> list[Failure]:
    return [
        Failure(name=each["context"], detail=each.get("description") or "")
        for each in statuses
        if state_of(each) in ("failure", "error") and not is_our_name(each["context"])
    ]
