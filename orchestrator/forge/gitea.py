"""`Gitea` implements the calls in which Gitea's API differs from GitHub's."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self
from urllib.parse import quote

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge import parse
from orchestrator.forge.api import ForgeApi
from orchestrator.forge.credentials import FixedToken
from orchestrator.forge.errors import Refused
from orchestrator.forge.rest.client import describe
from orchestrator.forge.rest.forge import RestForge
from orchestrator.forge.rest.issues import unexplained_update
from orchestrator.forge.values import Labelled, Note, Pull, Renamed, Thread, ThreadEvent, User
from worktrees.errors import SetupError

DRAFT = "WIP: "
MERGE_TRIES = 40
NO_COMMIT = "0" * 40
STYLE_IS_OFF = "not allowed an allowed merge style"
REVISION = re.compile(r'<strong>(?P<login>[\w.-]+).*datetime="(?P<at>[^"]+)"', re.DOTALL)


class Gitea(RestForge):
    PAGE: ClassVar[Mapping[str, int]] = {"limit": 100}
    CREATOR = "created_by"
    notices_merges = False

    def __init__(self, api: ForgeApi, repository: Any, me: str, token: str) -> None:
        super().__init__(api, repository, me)
        self._token = token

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

    async def check_merge(self, pull: Pull, login: str) -> None:
        branch = await self.api.get(f"{self.root}/branches/{quote(pull.base)}")
        # Gitea has no dry run, but it applies its rules before it compares the head.
        try:
            await self._merge(pull.number, NO_COMMIT, waits_for="try again later")
        except Refused as refusal:
            may_push = STYLE_IS_OFF in refusal.text and not branch["protected"]
            if not (may_push or "head out of date" in refusal.text):
                raise
        if branch["protected"] and login != self.me:
            await self._require_listed(pull.base, branch["effective_branch_protection_name"], login)

    async def _require_listed(self, branch: str, rule_name: str, login: str) -> None:
        """Gitea has judged our account, and a rule may let fewer people merge."""
        if not self.permissions.get("admin"):
            if self.repository.name.startswith(f"{login}/"):  # The owner sets the rules.
                return
            raise SetupError(
                f"Gitea does not tell {self.me} whether {login} may merge into {branch}.",
                f"Make {self.me} an administrator of {self.repository.name}, or merge it yourself.",
            )
        rules = await self.api.get(f"{self.root}/branch_protections")
        rule = next(each for each in rules if each["rule_name"] == rule_name)
        if not rule["enable_merge_whitelist"] or login in (rule["merge_whitelist_usernames"] or ()):
            return
        for team in await self._teams():
            if team["name"] in (rule["merge_whitelist_teams"] or ()):
                members = await self.api.pages(f"/teams/{team['id']}/members", self.PAGE)
                if any(member["login"] == login for member in members):
                    return
        raise SetupError(
            f"{login} may not merge into {branch}.", "Ask someone whom its rule lists."
        )

    async def fast_forward(self, number: int, head: str) -> bool:
        try:
            await self._merge(number, head, waits_for="try again later|head out of date")
        except Refused as refusal:
            if STYLE_IS_OFF not in refusal.text:
                raise
            return False
        return True

    async def _merge(self, number: int, head: str, waits_for: str) -> None:
        """For a moment after each push, Gitea is still checking the pull request."""
        fields = {"Do": "fast-forward-only", "head_commit_id": head}
        for tries_left in reversed(range(MERGE_TRIES)):
            try:
                await self.api.send("POST", f"{self.root}/pulls/{number}/merge", fields)
            except Refused as refusal:
                if not (tries_left and re.search(waits_for, refusal.text)):
                    raise
                await asyncio.sleep(0.5)
            else:
                return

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
