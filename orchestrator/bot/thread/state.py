"""The bot keeps a thread's state in its own comments, so that a new machine can read it too."""

import re
import time
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ValidationError

from orchestrator.forge.values import Comment, ThreadEvent

MARK = "<!-- mergewright "
"""Starts each comment and review that we write."""
_LEDGER = re.compile(r"<!-- mergewright (\{.*\}) -->")
ANSWER = re.compile(r"<!-- mergewright answers (?P<order>[\w:-]+)(?: (?P<entry>\{.*?\}))? -->")
_KEPT_ATTEMPTS = 100

AttemptOutcome = Literal["running", "unstarted", "delayed", "failed", "settled"]
"""`unstarted` met a set-up error before it spent anything, which is no fault of the issue's.
`delayed` work met an outage, or is finished but not delivered. `settled` needs no other try: a
person is next."""


class PushedWork(BaseModel, frozen=True):
    """Accepted work that is on the forge, and still has no pull request."""

    branch: str
    commit: str
    base: str


class IssueAttempt(BaseModel, frozen=True):
    run: str
    orders: tuple[str, ...] = ()
    """The keys of the orders that it carries out."""
    version: str = ""
    """Of the issue's text and label, to tell when someone has changed it."""
    outcome: AttemptOutcome = "running"
    at: float
    cost: float
    """While it runs, all that it may cost."""
    expires: float = 0
    """When a run that has said nothing more is taken to have died."""
    pushed: PushedWork | None = None

    @property
    def live(self) -> bool:
        return self.outcome == "running" and time.time() < self.expires

    @property
    def failed(self) -> bool:
        return self.outcome not in ("settled", "unstarted") and not self.live


class PullHead(BaseModel, frozen=True):
    """The commit of a pull request that we last verified or pushed."""

    commit: str
    since: int = 0
    """When it appeared, unless a writer pushed it. Earlier orders were about something else."""


class ThreadState(BaseModel, frozen=True):
    attempts: tuple[IssueAttempt, ...] = ()
    head: PullHead | None = None
    approved: str | None = None
    """The head whose holds a person accepted."""

    def with_attempt(self, attempt: IssueAttempt) -> "ThreadState":
        attempts = {each.run: each for each in (*self.attempts, attempt)}
        return self.model_copy(update={"attempts": tuple(attempts.values())[-_KEPT_ATTEMPTS:]})

    def since_change(self, version: str) -> list[IssueAttempt]:
        return [each for each in self.attempts if each.version == version]

    def above(self, text: str) -> str:
        return f"<!-- mergewright {self.model_dump_json(exclude_defaults=True)} -->\n{text}"


def answer(order: str, text: str) -> str:
    return f"<!-- mergewright answers {order} -->\n{text}"


def ours(events: Iterable[ThreadEvent], me: str) -> list[Comment]:
    """Anyone can type a marker, so only our own account's count, and only on the first line."""
    return [
        each
        for each in events
        if isinstance(each, Comment) and each.author.login == me and each.body.startswith(MARK)
    ]


def thread_states(events: Iterable[ThreadEvent], me: str) -> list[tuple[Comment, ThreadState]]:
    found = []
    for comment in ours(events, me):
        if marker := _LEDGER.match(comment.body):
            try:
                found.append((comment, ThreadState.model_validate_json(marker[1])))
            except ValidationError:
                continue  # Someone has edited it.
    return found


def answered(events: Iterable[ThreadEvent], me: str) -> set[str]:
    return {found["order"] for each in ours(events, me) if (found := ANSWER.match(each.body))}
