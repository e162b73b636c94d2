"""`RestIssues` reads and writes issues, their labels and their comments."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar

from orchestrator.forge import parse
from orchestrator.forge.errors import NoSuchThread, Refused
from orchestrator.forge.rest.client import RestClient
from orchestrator.forge.values import (
    Comment,
    Thread,
    ThreadEvent,
)


class RestIssues(RestClient):
    CREATOR: ClassVar[str]
    """The parameter that selects issues by their author."""

    @abstractmethod
    async def history(self, number: int) -> list[ThreadEvent]: ...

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
                raise NoSuchThread(cause, "Check the number.") from None
            raise

    async def comments(self, since: datetime) -> list[Comment]:
        found = await self.optional("/issues/comments", since=_stamp(since))
        return [parse.listed_comment(each) for each in found]

    async def comment(self, number: int, body: str) -> None:
        async def landed() -> bool:
            comments = [each for each in await self.history(number) if isinstance(each, Comment)]
            return self._said(comments, body)

        await self.api.create(f"{self.root}/issues/{number}/comments", {"body": body}, landed)

    async def edit_comment(self, comment: int, body: str) -> None:
        await self.api.send("PATCH", f"{self.root}/issues/comments/{comment}", {"body": body})


def unexplained_update(thread: Thread, history: Sequence[ThreadEvent]) -> ThreadEvent | None:
    """For a forge that does not list edits: they are the one change that leaves no event."""
    times = [each.updated if isinstance(each, Comment) else each.at for each in history]
    unexplained = (thread.updated - max([thread.created, *times])).total_seconds() > 1
    return ThreadEvent(author=thread.author, at=thread.updated) if unexplained else None


def _stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
