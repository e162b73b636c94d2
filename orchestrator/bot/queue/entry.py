"""The queue is stored on the forge alone: each order's answer holds its entry until it ends."""

import hmac
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, ValidationError

from orchestrator.bot.thread.state import ANSWER, answer, ours
from orchestrator.config.forge import ForgeOptions
from orchestrator.forge.values import Comment, MergeStyle, ThreadEvent


class BatchStep(BaseModel, frozen=True):
    number: int
    head: str
    before: str
    """The tree that the base must have when this pull request is merged."""


class PassedBatch(BaseModel, frozen=True):
    """Merges that, made in this order, give a tree that the gate has passed."""

    style: MergeStyle
    steps: tuple[BatchStep, ...]
    tree: str
    tests_run: int
    warnings: tuple[str, ...] = ()


class QueueEntry(BaseModel, frozen=True):
    head: str
    base: str
    since: str
    """The base's commit at the order. What is dropped from it later must not come back."""
    tries: int = 0
    joined: bool = False
    """It was handed to the forge's own queue."""
    batch: PassedBatch | None = None
    """Kept by the last of a batch, from before the first merge until all have their answer."""
    seal: str = ""
    """Any writer can edit our comment, and could otherwise claim that a batch has passed."""

    def sealed(self, order: str, key: bytes) -> Self:
        state = self.model_dump_json(exclude_defaults=True, exclude={"seal"})
        seal = hmac.new(key, f"queue entry {order} {state}".encode(), "sha256").hexdigest()
        return self.model_copy(update={"seal": seal})

    def above(self, order: str, text: str) -> str:
        state = self.model_dump_json(exclude_defaults=True).replace(">", "\\u003e")
        return answer(f"{order} {state}", text)


UNREADABLE = QueueEntry(head="", base="", since="")


def sealing_key(options: ForgeOptions, me: str) -> bytes:
    """The credential that outlasts a job. An installation's token does not, so it gives none."""
    secret = options.app_key if options.app_id else None if me.endswith("[bot]") else options.token
    return secret.get_secret_value().strip().encode() if secret else b""


def entries(events: Iterable[ThreadEvent], me: str) -> list[tuple[Comment, str, QueueEntry]]:
    """Each open entry, with its comment and the key of its order."""
    found = []
    for comment in ours(events, me):
        if (marker := ANSWER.match(comment.body)) and marker["entry"]:
            try:
                entry = QueueEntry.model_validate_json(marker["entry"])
            except ValidationError:
                entry = UNREADABLE
            found.append((comment, marker["order"], entry))
    return found
