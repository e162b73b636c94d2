"""These types define a stored run: its states, their legal transitions, and what resumes it."""

import time
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, Field

from agents.briefs import Objection
from agents.contract import Contract
from agents.outcome import Stop, Tally
from orchestrator.gate.findings import Decision, Judgement
from orchestrator.records.request import Request
from orchestrator.records.review import Blocker as Blocker
from orchestrator.records.review import Review as Review


class State(StrEnum):
    CREATED = "created"
    PLANNING = "planning"
    RUNNING = "running"
    REVIEWING = "reviewing"
    DONE = "done"
    ESCALATED = "escalated"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = frozenset({State.CREATED, State.PLANNING, State.RUNNING, State.REVIEWING})
_STOPS = {State.ESCALATED, State.FAILED, State.CANCELLED}
_AGAIN = {State.PLANNING, State.RUNNING}
MOVES: dict[State, set[State]] = {
    State.CREATED: {State.PLANNING, *_STOPS},
    State.PLANNING: {State.RUNNING, *_STOPS},
    State.RUNNING: {State.PLANNING, State.REVIEWING, *_STOPS},
    State.REVIEWING: {State.RUNNING, State.DONE, *_STOPS},
    State.DONE: set(),
    State.ESCALATED: {*_AGAIN, State.CANCELLED},
    State.FAILED: _AGAIN,
    State.CANCELLED: _AGAIN,
}


class JobState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    CHECKING = "checking"
    DONE = "done"
    BLOCKED = "blocked"
    FAILED = "failed"


class Hop(BaseModel, extra="forbid"):
    started: float = Field(default_factory=time.time)
    ended: float | None = None
    stop: Stop | None = None
    summary: str = ""
    objections: tuple[Objection, ...] = ()
    """Why its work was sent back."""
    fingerprint: str = ""
    """Of the tree that it left and the objections to it. The same one twice is no progress."""


class Job(BaseModel, extra="forbid"):
    """A contract, and how far its owner has got."""

    contract: Contract
    state: JobState = JobState.PENDING
    hops: list[Hop] = []
    seconds: float = 0.0
    start: str = ""
    """The commit that the work builds on: the base, with the work of others that it needs."""
    tree: str = ""
    commit: str = ""
    """The work so far. It descends from `start` and from every earlier hop."""
    objections: tuple[Objection, ...] = ()
    reflection: dict[str, str] | None = None
    claim: Literal["done", "already_fixed", "cannot_reproduce"] = "done"
    title: str = ""
    summary: str = ""
    evidence: str = ""
    dispute: str = ""
    """Why its owner holds a blocker to be mistaken. Kept until a verifier has read it."""
    stop: Stop | None = None

    def allow_another_hop(self) -> None:
        """Reopen the contract at a person's request, past its `max_hops` if need be."""
        max_hops = max(self.contract.max_hops, len(self.hops) + 1)
        self.contract = self.contract.model_copy(update={"max_hops": max_hops})
        self.state, self.stop = JobState.PENDING, None


class Candidate(BaseModel, extra="forbid"):
    """The contracts' work merged, and what has been decided about exactly that."""

    base: str
    tree: str
    commit: str
    revision: int
    """How many amendments the goal had."""
    judgement: Judgement | None = None
    round: int = 0
    """The number of the review that is under way, if one is."""
    review: Review | None = None
    approved: bool = False
    delivered: str = ""
    """The commit that was pushed for it."""


class Question(BaseModel, frozen=True, extra="forbid"):
    """What an escalated run needs from a person."""

    kind: Literal["plan", "change", "call", "answer"]
    text: str
    call_id: str = ""


class Amendment(BaseModel, frozen=True, extra="forbid"):
    text: str
    at: float = Field(default_factory=time.time)


class Spend(BaseModel, extra="forbid"):
    cost: float = 0.0
    llm_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    unpriced_calls: int = 0

    @property
    def tokens(self) -> int:
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + self.output_tokens + cached


class Activity(BaseModel, frozen=True, extra="forbid"):
    step: int = 0
    action: str
    in_tool: bool = False


class Progress(BaseModel, extra="forbid"):
    """The part of a run that changes with every step. Small, and stored on its own."""

    spend: Spend = Field(default_factory=Spend)
    costs: dict[str, float] = {}
    """By contract, with `-` for the planner and the verifier."""
    doing: dict[str, Activity] = {}


RunResult = Literal["fixed", "unproven", "already_fixed", "cannot_reproduce", "diagnosed"]

_FORMAT_1_OUTAGE = "Check the forge's address, or try again later."
"""Runs stored before `Stop.outage` existed show an outage only by this sentence."""


class Run(BaseModel, extra="forbid"):
    id: str
    request: Request
    state: State = State.CREATED
    created: float = Field(default_factory=time.time)
    ended: float | None = None
    stop: Stop | None = None
    question: Question | None = None
    result: RunResult | None = None
    warnings: list[str] = []
    edition: str = ""
    """The edition of the agents' code that last worked on it."""

    base: str
    """Starts as the request's, and follows `--into` when that branch moves under the work."""
    plans: int = 0
    setback: str = ""
    """Why the planner is to plan again."""
    replanned: bool = False
    plan_approved: bool = False
    acceptance: tuple[str, ...] = ()
    jobs: list[Job] = []
    amendments: list[Amendment] = []
    amendments_worked: int = 0
    permits: dict[str, bool] = {}
    holds_seen: list[str] = []
    reviews: int = 0
    blockers: list[Blocker] = []
    """All that reviews have raised. Only the latest review's keep their commands."""
    candidate: Candidate | None = None

    commit: str | None = None
    """What was delivered, or else the partial work, which the mirror keeps."""
    branch: str | None = None
    pushed: str | None = None
    """Where this run last left `branch`."""
    pull_request: str | None = None
    diffstat: str = ""
    mirror: str = ""

    tally: Tally = Field(default_factory=Tally)
    caught: dict[str, int] = {}
    """How often each kind of finding sent work back."""
    blocks: int = 0
    escalations: int = 0
    progress: Progress = Field(default_factory=Progress)

    def move(self, state: State) -> None:
        if state != self.state and state not in MOVES[self.state]:
            raise ValueError(f"a run cannot go from {self.state} to {state}")
        self.state = state
        self.ended = None if state in ACTIVE else time.time()

    def reopen(self) -> None:
        """Make a stopped run active again."""
        self.move(State.RUNNING if self.jobs and not self.setback else State.PLANNING)
        self.stop = self.question = None

    def count(self, tally: Tally) -> None:
        self.tally = Tally(**{name: value + getattr(tally, name) for name, value in self.tally})

    @property
    def met_outage(self) -> bool:
        return bool(self.stop and (self.stop.outage or _FORMAT_1_OUTAGE in self.stop.detail))

    @property
    def reason(self) -> str | None:
        return self.stop.detail if self.stop else None

    @property
    def judgement(self) -> Judgement:
        return (self.candidate and self.candidate.judgement) or Judgement()

    @property
    def review(self) -> Review | None:
        return self.candidate.review if self.candidate else None

    @property
    def verdict(self) -> Decision | None:
        candidate = self.candidate
        if candidate is None:
            return None
        if self.state == State.DONE:
            return Decision.ACCEPTED
        if candidate.review and candidate.review.decision == Decision.REJECTED:
            return Decision.REJECTED
        if self.judgement.decision == Decision.REJECTED:
            return Decision.REJECTED
        return Decision.NEEDS_HUMAN if self.question and self.question.kind == "change" else None

    @property
    def metrics(self) -> dict[str, Any]:
        return {
            **self.tally.model_dump(exclude={"seconds"}),
            **self.progress.spend.model_dump(),
            "cost": round(self.progress.spend.cost, 6),
            "hops": sum(len(job.hops) for job in self.jobs),
            "tests_run": self.judgement.tests_run,
            "time_to_done": round(self.ended - self.created, 3) if self.ended else None,
        }
