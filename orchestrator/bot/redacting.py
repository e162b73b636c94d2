"""`RedactingForge` removes secrets from all text that is sent to a forge."""

import re
from collections.abc import Sequence
from typing import Any

from orchestrator.bot.thread.state import MARK
from orchestrator.forge.protocol import Forge, StatusState
from orchestrator.forge.values import CheckReport, Note, Pull, Thread
from orchestrator.secrets.redaction import redact

_MARKER = re.compile(rf"{MARK}.*?-->")


class RedactingForge:
    """A `Forge`. The calls that carry no text go straight to the one within."""

    def __init__(self, forge: Forge) -> None:
        self._forge = forge

    def __getattr__(self, name: str) -> Any:
        return getattr(self._forge, name)

    async def open_issue(self, title: str, body: str) -> Thread:
        return await self._forge.open_issue(redact(title), _below_marker(body))

    async def comment(self, number: int, body: str) -> None:
        await self._forge.comment(number, _below_marker(body))

    async def edit_comment(self, comment: int, body: str) -> None:
        await self._forge.edit_comment(comment, _below_marker(body))

    async def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        return await self._forge.open_pull(branch, base, redact(title), redact(body), draft)

    async def edit_pull(self, pull: Pull, body: str) -> None:
        await self._forge.edit_pull(pull, redact(body))

    async def review(self, pull: Pull, body: str, notes: Sequence[Note]) -> None:
        notes = [note.model_copy(update={"body": redact(note.body)}) for note in notes]
        await self._forge.review(pull, _below_marker(body), notes)

    async def set_status(self, commit: str, light: StatusState, description: str) -> None:
        await self._forge.set_status(commit, light, redact(description))

    async def report(self, commit: str, report: CheckReport) -> None:
        annotations = tuple(
            each.model_copy(update={"title": redact(each.title), "message": redact(each.message)})
            for each in report.annotations
        )
        texts = {"title": redact(report.title), "summary": redact(report.summary)}
        cleaned = report.model_copy(update=texts | {"annotations": annotations})
        await self._forge.report(commit, cleaned)


def _below_marker(body: str) -> str:
    """Our marker holds only ids and figures, and the bot forgets whatever it cannot read back."""
    marker = found[0] if (found := _MARKER.match(body)) else ""
    return marker + redact(body.removeprefix(marker))
