"""`Gitea` implements the calls in which Gitea's API differs from GitHub's."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge import parse
from orchestrator.forge.api import ForgeApi
from orchestrator.forge.credentials import FixedToken
from orchestrator.forge.errors import Refused
from orchestrator.forge.merging.gitea import STYLE_IS_OFF, GiteaMerging
from orchestrator.forge.merging.rights import teams
from orchestrator.forge.rest.client import describe
from orchestrator.forge.rest.forge import RestForge
from orchestrator.forge.rest.issues import unexplained_update
from orchestrator.forge.values import (
    Labelled,
    MergeStyle,
    Note,
    Pull,
    Readiness,
    Renamed,
    Thread,
    ThreadEvent,
    User,
)
from worktrees.errors import SetupError

DRAFT = "WIP: "
REVISION = re.compile(r'<strong>(?P<login>[\w.-]+).*datetime="(?P<at>[^"]+)"', re.DOTALL)


class Gitea(RestForge):
    PAGE: ClassVar[Mapping[str, int]] = {"limit": 100}
    CREATOR = "created_by"
    notices_merges = False
    starts_workflows = True

    def __init__(self, api: ForgeApi, repository: Any, me: str, token: str) -> None:
        super().__init__(api, repository, me)
        self._token = token
        self._merging = GiteaMerging(self)

    @classmethod
    async def connect(cls, options: ForgeOptions, url: str, name: str, remote: str | None) -> Self:
        token = options.access_token()
        api = ForgeApi(url, FixedToken(token), options.patience)
        me = await api.get("/user")
        return cls(api, await describe(api, name, remote), me["login"], token)

    async def token(self) -> str:
        return self._token

    async def can_write(self, login: str) -> bool:
        if self.permissions.get("admin") or login == self.me:
            return await super().can_write(login)
        # Only admins may ask about others. The assignees are the writers, and any team that reads.
        if login not in {each["login"] for each in await self.api.get(f"{self.root}/assignees")}:
            return False
        if any(map(_only_reads, await teams(self))):
            raise SetupError(
                f"Gitea does not tell {self.me} whether {login} may write or only read.",
                f"Make {self.me} an administrator of {self.repository.name}.",
            )
        return True

    async def history(self, number: int) -> list[ThreadEvent]:
        # Asked for a page, the timeline does not say whether more follow. Unasked, it is whole.
        events = await self.api.get(f"{self.root}/issues/{number}/timeline") or []
        if any(each["type"] == "comment" for each in events):  # It leaves out their uploads.
            comments = await self.api.get(f"{self.root}/issues/{number}/comments")
            assets = {each["id"]: each.get("assets") for each in comments or ()}
            events = [each | {"assets": assets.get(each["id"])} for each in events]
        return [self._event(each) for each in events]

    def _event(self, data: Any) -> ThreadEvent:
        author, at = parse.user(data["user"]), data["created_at"]
        match data["type"]:
            case "comment":
                return parse.comment(data)
            case "label" if data["body"] == "1" and data["label"]:
                return Labelled(id=data["id"], author=author, at=at, label=data["label"]["name"])
            case "change_title":
                return Renamed(author=author, at=at, old_title=data["old_title"])
            case "pull_ref" if link := parse.link(data["ref_issue"], at, self.repository.name):
                return link
        return ThreadEvent(author=author, at=at)

    async def last_edit(self, thread: Thread, history: Sequence[ThreadEvent]) -> ThreadEvent | None:
        # The API keeps no edits. The issue's page does, where it can be read without signing in.
        page = self.api.url.removesuffix("/api/v1") + f"/{self.repository.name}/issues"
        try:
            revisions = await self.api.get(f"{page}/{thread.number}/content-history/list")
        except Refused:
            return unexplained_update(thread, history)
        latest = revisions["results"] and REVISION.search(revisions["results"][0]["name"])
        if not latest:
            return None
        return ThreadEvent.model_validate(
            {"author": User(login=latest["login"]), "at": latest["at"]}
        )

    async def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        title = DRAFT + title if draft else title
        return await self.create_pull({"head": branch, "base": base, "title": title, "body": body})

    async def mark_ready(self, pull: Pull) -> None:
        title = re.sub(r"^(WIP:|\[WIP\])\s*", "", pull.title, flags=re.IGNORECASE)
        await self.api.send("PATCH", f"{self.root}/pulls/{pull.number}", {"title": title})

    async def readiness(self, pull: Pull, login: str) -> Readiness:
        return await self._merging.readiness(pull, login)

    async def merge(self, pull: Pull, style: MergeStyle, onto: str) -> str:
        return await self._merging.merge(pull, style, onto)

    async def join_queue(self, pull: Pull) -> None:
        raise SetupError("Gitea has no merge queue.")

    async def leave_queue(self, pull: Pull) -> None:
        """It has none, so the pull request is in none."""

    async def fast_forward(self, number: int, head: str) -> bool:
        pull = (await self.pull(number)).model_copy(update={"head": head})
        try:
            await self.merge(pull, "fast-forward-only", await self.tip(pull.base))
        except Refused as refusal:
            if STYLE_IS_OFF not in refusal.text:
                raise
            return False
        return True

    async def mark_merged(self, pull: Pull, commit: str) -> None:
        path = f"{self.root}/pulls/{pull.number}"
        if not (await self.pull(pull.number)).open:
            return
        try:
            fields = {"Do": "manually-merged", "MergeCommitID": commit}
            await self.api.send("POST", f"{path}/merge", fields)
        except Refused:  # Off by default in a repository's settings.
            await self.api.send("PATCH", path, {"state": "closed"})

    def place(self, note: Note) -> dict[str, Any]:
        return {"new_position": note.line}

    def line_of(self, note: Any) -> int | None:
        return note["position"] or None


def _only_reads(team: Any) -> bool:
    return (team["units_map"] or {}).get("repo.code") not in ("write", "admin", "owner")
