"""`History` builds a conversation's messages from its recorded steps alone, and only appends."""

from agents.loop.events import Asked, Called, Compacted, Opened
from agents.models.model import Block, Message, Settled


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


class History:
    def __init__(self, opening: Opened, amendments: tuple[str, ...]) -> None:
        self.opening = opening
        self.amendments = amendments
        """All that the model has been shown."""
        self.events: list[Asked | Called] = []
        self.ledger = ""
        self.since = 0
        """The first of the events that came after the last compaction."""
        self._messages: list[Message] = []
        self._unsent = [text_block(part) for part in opening.message]

    def messages(self, note: str) -> list[Message]:
        return [*self._messages, self._user_turn(note)]

    def add_reply(self, asked: Asked) -> None:
        self.events.append(asked)
        self.amendments += asked.amendments
        if asked.calls or asked.text:
            reply = {"role": "assistant", "content": asked.content}
            self._messages += [Settled(self._user_turn(asked.note)), Settled(reply)]
            self._unsent = []
        else:
            # The API refuses an empty turn, so the user's turn goes on instead.
            self._unsent.append(text_block(asked.note))

    def add_result(self, called: Called) -> None:
        self.events.append(called)
        result = {"type": "tool_result", "tool_use_id": called.id, "content": called.output}
        self._unsent.append(result | {"is_error": True} if called.failed else result)

    def restart(self, compacted: Compacted) -> None:
        self.ledger, self.since = compacted.ledger, len(self.events)
        self._messages = []
        self._unsent = [text_block(part) for part in (*self.opening.message, self.ledger)]

    def _user_turn(self, note: str) -> Message:
        return {"role": "user", "content": [*self._unsent, text_block(note)]}
