"""An origin stores where on a forge a run came from, so that any process can report back."""

from typing import Self

from pydantic import BaseModel

from orchestrator.bot.thread.discussion import Discussion
from orchestrator.forge.values import Comment
from orchestrator.records.request import Request


class Origin(BaseModel, frozen=True):
    repository: str
    remote: str
    base: str = ""
    """The branch that the pull request is for."""
    template: str = ""
    thread: int | None = None
    """The issue, or the pull request of a follow-up."""
    last_comment: int = 0
    """A `stop` in any later comment is meant for this run."""
    orders: tuple[str, ...] = ()
    version: str = ""

    @classmethod
    def of(cls, request: Request) -> Self | None:
        stored = request.origin.get("forge")
        return cls.model_validate_json(stored) if stored else None

    def on(self, request: Request) -> Request:
        origin = request.origin | {"forge": self.model_dump_json(exclude_defaults=True)}
        return request.model_copy(update={"origin": origin})

    def within(self, talk: Discussion, version: str, orders: tuple[str, ...] = ()) -> Self:
        comments = [each.id for each in talk.history if isinstance(each, Comment)]
        place = {"thread": talk.thread.number, "last_comment": max(comments, default=0)}
        return self.model_copy(update=place | {"version": version, "orders": orders})
