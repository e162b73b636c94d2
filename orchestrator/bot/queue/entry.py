"""The queue is stored on the forge alone: each order's answer holds its entry until it ends."""

from collections.abc import Iterable
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from orchestrator.bot.thread.state import ANSWER, answer, ours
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

    def above(self, order: str, text: str) -> str:
        state = self.model_dump_json(exclude_defaults=True).replace(">", "\\u003e")
        return answer(f"{order} {state}", text)


def entries(events: Iterable[ThreadEvent], me: str) -> list[tuple[Comment, str, QueueEntry]]:
    """Each open entry, with its comment and the key of its order."""
    found = []
    for comment in ours(events, me):
        if (marker := ANSWER.match(comment.body)) and marker["entry"]:
            with suppress(ValidationError):  # Someone has edited it.
                entry = QueueEntry.model_validate_json(marker["entry"])
                found.append((comment, marker["order"], entry))
    return found
