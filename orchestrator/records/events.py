"""An event is one entry in a run's log. Code reads its kind and fields; people read its text."""

import time
from enum import StrEnum

from pydantic import BaseModel, Field

from orchestrator.records.run import State


class EventKind(StrEnum):
    """The values are stored."""

    ENTERED = "entered"
    PLANNED = "planned"
    HOP_STARTED = "hop_started"
    HOP_REPORTED = "hop_reported"
    HOP_FAILED = "hop_failed"
    HOP_PASSED = "hop_passed"
    HOP_REJECTED = "hop_rejected"
    GATED = "gated"
    GATED_AFTER_SETUP = "gated_after_setup"
    REVIEWED = "reviewed"
    TARGET_MOVED = "target_moved"
    AMENDED = "amended"
    WARNED = "warned"
    STOPPED = "stopped"
    REOPENED = "reopened"
    OTHER = "other"


class RunEvent(BaseModel, frozen=True, extra="forbid"):
    text: str
    contract: str = "-"
    at: float = Field(default_factory=time.time)
    kind: EventKind = EventKind.OTHER
    state: State | None = None
    """The state that the run entered, or stopped in."""
    hop: int | None = None
    status: str | None = None
    """The `status` of the worker's report."""
