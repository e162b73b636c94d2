"""A discussion holds the current state of one issue or pull request, with the bot's comments."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from orchestrator.bot.thread.state import ThreadState, answer, answered, thread_states
from orchestrator.forge.protocol import Forge
from orchestrator.forge.values import Comment, Labelled, Linked, Thread, ThreadEvent

_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(\S+/\S+)?#|\S+?/([^/\s]+/[^/\s]+)/issues/)(\d{1,9})\b",
    re.IGNORECASE,
)


def closes(text: str, repository: str) -> list[int]:
    """The issues that a pull request with this text says that it fixes."""
    return [
        int(number)
        for short, long, number in _CLOSES.findall(text)
        if (short or long or repository).lower() == repository.lower()
    ]


@dataclass(frozen=True)
class Discussion:
    forge: Forge
    thread: Thread
    history: list[ThreadEvent]

    @classmethod
    async def read(cls, forge: Forge, number: int) -> Self:
        return cls(forge, await forge.thread(number), await forge.history(number))

    async def again(self) -> "Discussion":
        return await self.read(self.forge, self.thread.number)

    @cached_property
    def _record(self) -> tuple[Comment | None, ThreadState]:
        return next(iter(thread_states(self.history, self.forge.me)), (None, ThreadState()))

    @property
    def has_record(self) -> bool:
        return self._record[0] is not None

    @property
    def ledger(self) -> ThreadState:
        return self._record[1]

    @property
    def handled(self) -> set[str]:
        """The keys of the orders that were answered or taken on."""
        taken = {key for attempt in self.ledger.attempts for key in attempt.orders}
        return taken | answered(self.history, self.forge.me)

    @property
    def pulls(self) -> list[Linked]:
        """Those that say that they fix this issue."""
        name, number = self.forge.repository.name, self.thread.number
        links = (each for each in self.history if isinstance(each, Linked))
        return [link for link in links if number in closes(link.text, name)]

    def labelling(self, label: str) -> Labelled | None:
        """The latest time that the label was applied, if the thread still has it."""
        if label.lower() not in map(str.lower, self.thread.labels):
            return None
        events = [each for each in reversed(self.history) if isinstance(each, Labelled)]
        if not events:  # It came with the issue.
            return Labelled(id=0, author=self.thread.author, at=self.thread.created, label=label)
        return next((each for each in events if each.label.lower() == label.lower()), None)

    def since(self, event: ThreadEvent | None) -> list[ThreadEvent]:
        return self.history[self.history.index(event) :] if event in self.history else self.history

    async def write(self, ledger: ThreadState, text: str | None = None) -> None:
        """Post our one comment, or edit it in place. With no text, its words stay as they are."""
        comment = self._record[0]
        if text is None:
            text = comment.body.partition("\n")[2] if comment else ""
        body = ledger.above(text)
        if comment is None:
            await self.forge.comment(self.thread.number, body)
        elif comment.body != body:
            await self.forge.edit_comment(comment.id, body)

    async def reply(self, order: str, text: str) -> None:
        await self.forge.comment(self.thread.number, answer(order, text))
