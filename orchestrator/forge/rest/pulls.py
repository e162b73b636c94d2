"""`RestPulls` reads and writes pull requests and their reviews."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.forge import parse
from orchestrator.forge.errors import Refused
from orchestrator.forge.rest.client import RestClient
from orchestrator.forge.values import (
    Note,
    Pull,
    PullReview,
)


class RestPulls(RestClient):
    @abstractmethod
    def place(self, note: Note) -> dict[str, Any]:
        """The fields that put a note on its line."""

    @abstractmethod
    def line_of(self, note: Any) -> int | None: ...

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

    async def review(self, pull: Pull, body: str, notes: Sequence[Note]) -> None:
        async def landed() -> bool:
            return self._said(await self.reviews(pull.number), body)

        comments = [{"path": note.path, "body": note.body, **self.place(note)} for note in notes]
        fields = {"commit_id": pull.head, "event": "COMMENT", "body": body, "comments": comments}
        if not await landed():
            await self.api.create(f"{self.root}/pulls/{pull.number}/reviews", fields, landed)
