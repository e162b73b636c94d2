"""Gitea, where it differs from GitHub."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from github import Auth

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge import parse
from orchestrator.forge.api import Api
from orchestrator.forge.errors import Refused
from orchestrator.forge.rest import RestForge, describe, unexplained_update
from orchestrator.forge.values import Event, Labelled, Note, Pull, Renamed, Thread, User
from worktrees.errors import SetupError

DRAFT = "WIP: "
MERGE_TRIES = 40
REVISION = re.compile(r'<strong>(?P<login>[\w.-]+).*datetime="(?P<at>[^"]+)"', re.DOTALL)


class Gitea(RestForge):
    PAGE: ClassVar[Mapping[str, int]] = {"limit": 100}
    CREATOR = "created_by"
    notices_merges = False

    def __init__(self, api: Api, repository: Any, me: str, token: str) -> None:
        super().__init__(api, repository, me)
        self._token = token

    @classmethod
    async def connect(cls, options: ForgeOptions, url: str, name: str, remote: str | None) -> Self:
        token = options.access_token()
        api = Api(url, Auth.Token(token), options.patience)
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
        if any(map(_only_reads, await self._teams())):
            raise SetupError(
                f"Gitea does not tell {self.me} whether {login} may write or only read.",
                f"Make {self.me} an administrator of {self.repository.name}.",
            )
        return True

    async def _teams(self) -> Any:
        try:
            return await self.api.get(f"{self.root}/teams")
        except Refused as refusal:
            if refusal.status == 405:  # The owner is a person.
                return []
            raise

    async def history(self, number: int) -> list[Event]:
        # Asked for a page, the timeline does not say whether more follow. Unasked, it is whole.
        events = await self.api.get(f"{self.root}/issues/{number}/timeline")
        return [self._event(each) for each in events or ()]

    def _event(self, data: Any) -> Event:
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
        return Event(author=author, at=at)

    async def last_edit(self, thread: Thread, history: Sequence[Event]) -> Event | None:
        # The API keeps no edits. The page does, where it can be read without signing in.
        page = self.api.url.removesuffix("/api/v1") + f"/{self.repository.name}/issues"
        try:
            revisions = await self.api.get(f"{page}/{thread.number}/content-history/list")
        except Refused:
            return unexplained_update(thread, history)
        latest = revisions["results"] and REVISION.search(revisions["results"][0]["name"])
        if not latest:
            return None
        return Event.model_validate({"author": User(login=latest["login"]), "at": latest["at"]})

    async def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        title = DRAFT + title if draft else title
        return await self.create_pull({"head": branch, "base": base, "title": title, "body": body})

    async def mark_ready(self, pull: Pull) -> None:
        title = re.sub(r"^(WIP:|\[WIP\])\s*", "", pull.title, flags=re.IGNORECASE)
        await self.api.send("PATCH", f"{self.root}/pulls/{pull.number}", {"title": title})

    async def fast_forward(self, number: int, head: str) -> bool:
        fields = {"Do": "fast-forward-only", "head_commit_id": head}
        for _ in range(MERGE_TRIES):
            try:
                await self.api.send("POST", f"{self.root}/pulls/{number}/merge", fields)
            except Refused as refusal:
                # For a moment after each push, it is still checking the pull request.
                if not re.search("try again later|head out of date", refusal.text):
                    break
                await asyncio.sleep(0.5)
            else:
                return True
        return False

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
