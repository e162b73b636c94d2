"""`RestCommits` reads branches, and reads and writes commit statuses."""

from typing import Any
from urllib.parse import quote

from orchestrator.forge.checks import statuses
from orchestrator.forge.rest.client import RestClient
from orchestrator.forge.values import (
    CheckReport,
    Failure,
    StatusState,
)


class RestCommits(RestClient):
    async def branch(self, name: str) -> Any:
        return await self.api.get(f"{self.root}/branches/{quote(name)}")

    async def tip(self, branch: str) -> str:
        commit = (await self.branch(branch))["commit"]
        return str(commit.get("sha") or commit["id"])

    async def is_protected(self, branch: str) -> bool:
        return bool((await self.branch(branch))["protected"])

    async def set_status(self, commit: str, light: StatusState, description: str) -> None:
        await self.report(commit, CheckReport(state=light, title=description))

    async def report(self, commit: str, report: CheckReport) -> None:
        await self.api.send("POST", f"{self.root}/statuses/{commit}", statuses.fields(report))

    async def reported(self, commit: str) -> str | None:
        return statuses.our_title(await self._statuses(commit))

    async def failures(self, commit: str) -> list[Failure]:
        return statuses.failures(await self._statuses(commit))

    async def results(self, commit: str) -> list[tuple[str, str]]:
        """The name and the state of each status."""
        return [(each["context"], statuses.state_of(each)) for each in await self._statuses(commit)]

    async def explain(self, failure: Failure) -> str:
        return failure.detail

    async def _statuses(self, commit: str) -> list[Any]:
        return await self.optional(f"/commits/{quote(commit)}/status", "statuses")
