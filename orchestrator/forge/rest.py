"""`RestForge` implements the part of the REST API that GitHub and Gitea share."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any, ClassVar
from urllib.parse import quote

from orchestrator.forge import parse
from orchestrator.forge.api import ForgeApi
from orchestrator.forge.checks import statuses
from orchestrator.forge.credentials import FixedToken
from orchestrator.forge.errors import Refused
from orchestrator.forge.locate import repository_of, same_site
from orchestrator.forge.values import (
    CheckReport,
    Comment,
    Failure,
    Note,
    Pull,
    PullReview,
    StatusState,
    Thread,
    ThreadEvent,
)
from worktrees.errors import SetupError

STATUS_CONTEXT = statuses.STATUS_CONTEXT
GIT_USER = "x-access-token"


class RestForge(ABC):
    PAGE: ClassVar[Mapping[str, int]]
    """The query that asks for the largest page."""
    CREATOR: ClassVar[str]
    """The parameter that selects issues by their author."""

    def __init__(self, api: ForgeApi, repository: Any, me: str) -> None:
        self.api = api
        self.repository = parse.repository(repository)
        self.me = me
        self.permissions = repository.get("permissions") or {}
        self.root = f"/repos/{self.repository.name}"

    @abstractmethod
    async def token(self) -> str: ...

    @abstractmethod
    async def history(self, number: int) -> list[ThreadEvent]: ...

    @abstractmethod
    def place(self, note: Note) -> dict[str, Any]:
        """The fields that put a note on its line."""

    def rationed(self, total: int) -> AbstractContextManager[None]:
        return self.api.rationed(total)

    async def listing(self, path: str, key: str | None = None, **query: Any) -> list[Any]:
        return await self.api.pages(self.root + path, {**self.PAGE, **query}, key)

    async def optional(self, path: str, key: str | None = None, **query: Any) -> list[Any]:
        """A list that not every server of this API has."""
        try:
            return await self.listing(path, key, **query)
        except Refused as refusal:
            if refusal.status == 404:
                return []
            raise

    async def attachment(self, link: str, limit: int) -> bytes:
        return await self.api.attachment(link, limit)

    async def git_header(self) -> str:
        return f"Authorization: Basic {await self._git_login()}"

    async def _git_login(self) -> str:
        return b64encode(f"{GIT_USER}:{await self.token()}".encode()).decode()

    async def check_push(self) -> None:
        # `permissions` describe a person's account, and say nothing true of an App.
        barred = self.permissions.get("push") is False and not self.me.endswith("[bot]")
        if barred or await self._git_refuses():
            raise SetupError(
                f"{self.me} may not push to {self.repository.name}.",
                "Give the account write access, and the token the scope `contents: write` "
                "(`repo` for a classic token, `write:repository` on Gitea).",
            )

    async def _git_refuses(self) -> bool:
        """Only git knows what this one token may do."""
        url = self.repository.clone_url
        if not same_site(self.api.url, url):
            return False
        git = ForgeApi(url, FixedToken(await self._git_login(), "Basic"), self.api.patience)
        try:
            await git.request("GET", "/info/refs", {"service": "git-receive-pack"})
        except Refused as refusal:
            return refusal.status in (401, 403)
        return False

    async def check_open_pull(self) -> None:  # noqa: B027
        """A token that may push may also open a pull request, unless the forge says more."""

    async def can_write(self, login: str) -> bool:
        try:
            answer = await self.api.get(f"{self.root}/collaborators/{quote(login)}/permission")
        except Refused as refusal:
            if refusal.status == 404:
                return False
            raise
        return answer["permission"] in ("write", "maintain", "admin", "owner")

    async def has_label(self, label: str) -> bool:
        return any(each["name"].lower() == label.lower() for each in await self.listing("/labels"))

    async def labelled(self, label: str) -> list[Thread]:
        found = map(parse.thread, await self.listing("/issues", state="open", labels=label))
        # Gitea ignores a label that it does not know, and lists everything.
        return [t for t in found if not t.is_pull and label.lower() in map(str.lower, t.labels)]

    async def _filed(self) -> list[Any]:
        found = await self.listing("/issues", state="all", **{self.CREATOR: self.me})
        return [i for i in found if not i.get("pull_request") and i["user"]["login"] == self.me]

    async def filed(self) -> list[Thread]:
        return [parse.thread(each) for each in await self._filed()]

    async def open_issue(self, title: str, body: str) -> Thread:
        async def landed() -> Any:
            return next((each for each in await self._filed() if each["body"] == body), None)

        fields = {"title": title, "body": body}
        return parse.thread(await self.api.create(f"{self.root}/issues", fields, landed))

    async def changed(self, since: datetime) -> list[Thread]:
        found = await self.listing("/issues", state="all", since=_stamp(since))
        return [parse.thread(each) for each in found]

    async def thread(self, number: int) -> Thread:
        try:
            return parse.thread(await self.api.get(f"{self.root}/issues/{number}"))
        except Refused as refusal:
            if refusal.status in (404, 410):
                cause = f"{self.repository.name} has no issue {number}."
                raise SetupError(cause, "Check the number.") from None
            raise

    async def comments(self, since: datetime) -> list[Comment]:
        found = await self.optional("/issues/comments", since=_stamp(since))
        return [parse.comment(each) for each in found]

    async def comment(self, number: int, body: str) -> None:
        async def landed() -> bool:
            comments = [each for each in await self.history(number) if isinstance(each, Comment)]
            return self._said(comments, body)

        await self.api.create(f"{self.root}/issues/{number}/comments", {"body": body}, landed)

    async def edit_comment(self, comment: int, body: str) -> None:
        await self.api.send("PATCH", f"{self.root}/issues/comments/{comment}", {"body": body})

    async def pull(self, number: int) -> Pull:
        return parse.pull(await self.api.get(f"{self.root}/pulls/{number}"))

    async def open_pulls(self) -> list[Pull]:
        return [parse.pull(each) for each in await self.listing("/pulls", state="open")]

    async def create_pull(self, fields: Mapping[str, Any]) -> Pull:
        async def landed() -> Any:
            for each in await self.listing("/pulls", state="open"):
                pull = parse.pull(each)
                if pull.branch == fields["head"] and not pull.fork:
                    return each
            return None

        try:
            return parse.pull(await self.api.create(f"{self.root}/pulls", fields, landed))
        except Refused as refusal:
            if refusal.status in (409, 422) and (existing := await landed()):
                return parse.pull(existing)
            raise

    async def edit_pull(self, pull: Pull, body: str) -> None:
        await self.api.send("PATCH", f"{self.root}/pulls/{pull.number}", {"body": body})

    async def reviews(self, number: int) -> list[PullReview]:
        standing = [
            each
            for each in await self.optional(f"/pulls/{number}/reviews")
            if each["state"] not in ("PENDING", "DISMISSED", "REQUEST_REVIEW")
            and not each.get("dismissed")
        ]
        notes = await self.review_comments(number, standing) if standing else []
        return [parse.review(each, notes, self.line_of) for each in standing]

    async def notes(self, number: int, review: int) -> list[Note]:
        return [n for each in await self.reviews(number) if each.id == review for n in each.notes]

    async def review_comments(self, number: int, reviews: Sequence[Any]) -> list[Any]:
        paths = [
            f"/pulls/{number}/reviews/{r['id']}" for r in reviews if r.get("comments_count", 1)
        ]
        return [note for path in paths for note in await self.listing(f"{path}/comments")]

    @abstractmethod
    def line_of(self, note: Any) -> int | None: ...

    async def review(self, pull: Pull, body: str, notes: Sequence[Note]) -> None:
        async def landed() -> bool:
            return self._said(await self.reviews(pull.number), body)

        comments = [{"path": note.path, "body": note.body, **self.place(note)} for note in notes]
        fields = {"commit_id": pull.head, "event": "COMMENT", "body": body, "comments": comments}
        if not await landed():
            await self.api.create(f"{self.root}/pulls/{pull.number}/reviews", fields, landed)

    async def tip(self, branch: str) -> str:
        commit = (await self.api.get(f"{self.root}/branches/{quote(branch)}"))["commit"]
        return str(commit.get("sha") or commit["id"])

    async def is_protected(self, branch: str) -> bool:
        return bool((await self.api.get(f"{self.root}/branches/{quote(branch)}"))["protected"])

    async def set_status(self, commit: str, light: StatusState, description: str) -> None:
        await self.report(commit, CheckReport(state=light, title=description))

    async def report(self, commit: str, report: CheckReport) -> None:
        await self.api.send("POST", f"{self.root}/statuses/{commit}", statuses.fields(report))

    async def reported(self, commit: str) -> str | None:
        return statuses.our_title(await self._statuses(commit))

    async def failures(self, commit: str) -> list[Failure]:
        return statuses.failures(await self._statuses(commit))

    async def explain(self, failure: Failure) -> str:
        return failure.detail

    async def _statuses(self, commit: str) -> list[Any]:
        return await self.optional(f"/commits/{quote(commit)}/status", "statuses")

    def _said(self, texts: Sequence[Comment | PullReview], body: str) -> bool:
        return any(t.author.login == self.me and t.body.strip() == body.strip() for t in texts)


async def describe(api: ForgeApi, name: str, remote: str | None) -> Any:
    """The repository, with the address at which git is to reach it."""
    found = {"full_name": name} | await find_repository(api, name)
    # A forge behind a proxy may not know its own address. A remote that is on it does.
    works = remote and same_site(api.url, remote) and repository_of(remote) == name
    if remote and (works or not found.get("clone_url")):
        found["clone_url"] = remote.rstrip("/").removesuffix(".git") + ".git" if works else remote
    return found


async def find_repository(api: ForgeApi, name: str, suffix: str = "") -> Any:
    try:
        return await api.get(f"/repos/{name}{suffix}")
    except Refused as refusal:
        if refusal.status != 404:
            raise
        raise SetupError(
            f"The forge at {api.url} shows us no repository {name}.",
            "Check the name (MERGEWRIGHT_FORGE__REPOSITORY, or `origin`), the API's URL, "
            "and that the token or App has access to it.",
        ) from None


def unexplained_update(thread: Thread, history: Sequence[ThreadEvent]) -> ThreadEvent | None:
    """For a forge that does not list edits: they are the one change that leaves no event."""
    times = [each.updated if isinstance(each, Comment) else each.at for each in history]
    unexplained = (thread.updated - max([thread.created, *times])).total_seconds() > 1
    return ThreadEvent(author=thread.author, at=thread.updated) if unexplained else None


def _stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
