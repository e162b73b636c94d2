"""`History` builds a conversation's messages from its recorded steps alone, and only appends."""

from collections.abc import Iterable

from agents.loop.events import Asked, Called, Compacted, Opened
from agents.models.model import Block, Message, Settled

_NO_PICTURE = "[A picture stood here. You cannot be shown it: say so in your result.]"


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


class History:
    def __init__(
        self, opening: Opened, amendments: tuple[str, ...], images: tuple[Block, ...] = ()
    ) -> None:
        self.opening = opening
        self.amendments = amendments
        """All that the model has been shown."""
        self.events: list[Asked | Called] = []
        self.ledger = ""
        self.since = 0
        """The first of the events that came after the last compaction."""
        self._messages: list[Message] = []
        self._images = images
        self._silent = False
        self._unsent = self._first_message()

    @property
    def ends_in_results(self) -> bool:
        """Whether the next request can do without a word from us."""
        last = self._unsent[-1]["type"] if self._unsent else None
        return last == "tool_result" and not self._silent

    def messages(self, note: str, passed_on: tuple[str, ...] = ()) -> list[Message]:
        return [*self._messages, self._user_turn(Asked(note=note, passed_on=passed_on))]

    def add_reply(self, asked: Asked) -> None:
        self.events.append(asked)
        self.amendments += asked.amendments
        if asked.calls or asked.text:
            reply = {"role": "assistant", "content": asked.content}
            self._messages += [Settled(self._user_turn(asked)), Settled(reply)]
            self._unsent, self._silent = [], False
        else:
            # The API refuses an empty turn, so the user's turn goes on instead.
            self._unsent += map(text_block, asked.notices)
            self._silent = True

    def add_result(self, called: Called) -> None:
        self.events.append(called)
        result = {"type": "tool_result", "tool_use_id": called.id, "content": called.output}
        self._unsent.append(result | {"is_error": True} if called.failed else result)

    def restart(self, compacted: Compacted) -> None:
        self.ledger, self.since = compacted.ledger, len(self.events)
        self._messages = []
        self._unsent = [*self._first_message(), text_block(self.ledger)]

    def drop_pictures(self) -> None:
        """The one edit ever made, for a model that cannot take the conversation otherwise."""
        self._images, self._unsent = tuple(_blind(self._images)), _blind(self._unsent)
        if self._messages:
            self._messages[0] = Settled(role="user", content=_blind(self._messages[0]["content"]))

    def _first_message(self) -> list[Block]:
        parts = [text_block(part) for part in self.opening.message]
        return [*parts[:1], *self._images, *parts[1:]]

    def _user_turn(self, asked: Asked) -> Message:
        return {"role": "user", "content": [*self._unsent, *map(text_block, asked.notices)]}


def _blind(blocks: Iterable[Block]) -> list[Block]:
    return [text_block(_NO_PICTURE) if block["type"] == "image" else block for block in blocks]
