"""`GitHub` calls GitHub or GitHub Enterprise, with a token or as an App."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge import parse
from orchestrator.forge.api import ForgeApi
from orchestrator.forge.checks.runs import GitHubChecks
from orchestrator.forge.credentials import Credential, FixedToken, current_token
from orchestrator.forge.errors import ForgeDown, Refused
from orchestrator.forge.github_app import sign_in_as_app
from orchestrator.forge.graphql import graphql
from orchestrator.forge.locate import GITHUB_API
from orchestrator.forge.merging.github import WORKFLOW_ACCOUNT, GitHubMerging
from orchestrator.forge.rest.client import describe
from orchestrator.forge.rest.forge import RestForge
from orchestrator.forge.rest.issues import unexplained_update
from orchestrator.forge.values import (
    CheckReport,
    Failure,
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

VIEWER = "query { viewer { login } }"
LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) { lastEditedAt editor { login } }
  }
}"""
READY = """mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId }
}"""


class GitHub(RestForge):
    PAGE: ClassVar[Mapping[str, int]] = {"per_page": 100}
    CREATOR = "creator"
    notices_merges = True

    def __init__(self, api: ForgeApi, repository: Any, me: str, auth: Credential) -> None:
        super().__init__(api, repository, me)
        self._auth = auth
        self._checks = GitHubChecks(self)
        self._merging = GitHubMerging(self, self._checks)
        self.starts_workflows = me != WORKFLOW_ACCOUNT

    @classmethod
    async def connect(cls, options: ForgeOptions, url: str, name: str, remote: str | None) -> Self:
        auth: Credential
        if options.app_id:
            auth, me = await sign_in_as_app(options, url, name)
        else:
            auth, me = FixedToken(options.access_token()), None
        # github.com's secondary limit asks for a second between writes.
        api = ForgeApi(url, auth, options.patience, write_gap=1 if url == GITHUB_API else None)
        return cls(api, await describe(api, name, remote), me or await _whoami(api), auth)

    async def token(self) -> str:
        try:
            return await current_token(self._auth)
        except Refused as refusal:
            raise ForgeDown(self.api.url, f"no new App token: HTTP {refusal.status}") from None

    async def history(self, number: int) -> list[ThreadEvent]:
        issue = f"/issues/{number}"
        try:
            return list(
                map(self._event, filter(_is_dated, await self.listing(f"{issue}/timeline")))
            )
        except Refused as refusal:
            if refusal.status != 404:
                raise
        # A server with no timeline has the same in two lists.
        events = map(self._event, await self.optional(f"{issue}/events"))
        comments = map(parse.comment, await self.listing(f"{issue}/comments"))
        return sorted([*events, *comments], key=lambda event: event.at)

    def _event(self, data: Any) -> ThreadEvent:
        author, at = parse.user(data.get("actor")), data["created_at"]
        match data.get("event"):
            case "commented":
                return parse.comment(data)
            case "labeled":
                name = data["label"]["name"]
                return Labelled(id=data.get("id", 0), author=author, at=at, label=name)
            case "renamed":
                return Renamed(author=author, at=at, old_title=data["rename"]["from"])
            case "cross-referenced":
                if link := parse.link(data["source"].get("issue"), at, self.repository.name):
                    return link
        return ThreadEvent(author=author, at=at)

    async def last_edit(self, thread: Thread, history: Sequence[ThreadEvent]) -> ThreadEvent | None:
        owner, name = self.repository.name.split("/")
        try:
            data = await graphql(self.api, LAST_EDIT, owner=owner, name=name, number=thread.number)
        except Refused:
            return unexplained_update(thread, history)
        issue = data["repository"]["issue"]
        if not issue["lastEditedAt"]:
            return None
        editor = User(login=issue["editor"]["login"]) if issue["editor"] else thread.author
        return ThreadEvent(author=editor, at=issue["lastEditedAt"])

    async def check_open_pull(self) -> None:
        """There is no dry run, so this asks for one that cannot exist: from a branch to itself."""
        branch = self.repository.default_branch
        fields = {"head": branch, "base": branch, "title": "Permission check", "body": ""}
        try:
            await self.api.send("POST", f"{self.root}/pulls", fields)
        except Refused as refusal:
            if refusal.status != 422:
                raise

    async def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        try:
            return await self.create_pull({**fields, "draft": draft})
        except Refused as refusal:
            if "Draft pull requests are not supported" not in refusal.text:
                raise
        return await self.create_pull(fields)

    async def mark_ready(self, pull: Pull) -> None:
        data = await self.api.get(f"{self.root}/pulls/{pull.number}")
        await graphql(self.api, READY, id=data["node_id"])

    async def readiness(self, pull: Pull, login: str) -> Readiness:
        return await self._merging.readiness(pull, login)

    async def merge(self, pull: Pull, style: MergeStyle, onto: str) -> str:
        return await self._merging.merge(pull, style, onto)

    async def join_queue(self, pull: Pull) -> None:
        await self._merging.join_queue(pull)

    async def leave_queue(self, pull: Pull) -> None:
        await self._merging.leave_queue(pull)

    async def fast_forward(self, number: int, head: str) -> bool:
        return False  # Each of its ways to merge makes a new commit.

    async def mark_merged(self, pull: Pull, commit: str) -> None:
        """GitHub sees for itself that the base branch holds the head."""

    def place(self, note: Note) -> dict[str, Any]:
        return {"line": note.line, "side": "RIGHT"}

    async def review_comments(self, number: int, reviews: Sequence[Any]) -> list[Any]:
        """A review's own list of them gives no lines."""
        return await self.optional(f"/pulls/{number}/comments")

    def line_of(self, note: Any) -> int | None:
        line: int | None = note.get("line") if note.get("side") != "LEFT" else None
        return line

    async def report(self, commit: str, report: CheckReport) -> None:
        posted = await self._checks.post(commit, report)
        # Where a status and a check run share a required name, both must pass.
        if not posted or await super().reported(commit) is not None:
            await super().report(commit, report)

    async def reported(self, commit: str) -> str | None:
        if (title := await super().reported(commit)) is not None:
            return title
        run = await self._checks.ours(commit)
        return run["output"]["title"] if run else None

    async def failures(self, commit: str) -> list[Failure]:
        return await super().failures(commit) + await self._checks.failures(commit)

    async def explain(self, failure: Failure) -> str:
        return await self._checks.explain(failure) if failure.check_run else failure.detail


def _is_dated(event: Any) -> bool:
    """Commits and reviews are not, and are read elsewhere."""
    return bool(event.get("created_at"))


async def _whoami(api: ForgeApi) -> str:
    try:
        return str((await api.get("/user"))["login"])
    except Refused as refusal:
        if refusal.status != 403:
            raise
    # An installation token, such as a workflow's own, may not read /user.
    return str((await graphql(api, VIEWER))["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
