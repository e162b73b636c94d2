"""An outcome says how an agent's conversation ended, and what it used."""

from enum import StrEnum
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

T = TypeVar("T", bound=BaseModel)


class StopReason(StrEnum):
    SUCCESS = "success"
    STEPS = "steps"
    TOOL_CALLS = "tool_calls"
    TOKENS = "tokens"
    MONEY = "money"
    TIME = "time"
    NO_PROGRESS = "no_progress"
    BLOCKED = "blocked"
    RISK = "risk"
    USER = "user"
    OUT_OF_HOPS = "out_of_hops"
    NEEDS_HUMAN = "needs_human"
    MODEL_ERROR = "model_error"
    """The model's service stayed down, or the model refused."""
    SETUP = "setup"
    """The user must fix something first: a bad key, an unknown model, a broken environment."""
    BUG = "bug"
    """Mergewright itself failed."""


class Stop(BaseModel, frozen=True, extra="forbid"):
    reason: StopReason
    detail: str = ""
    outage: bool = Field(default=False, exclude_if=lambda outage: not outage)
    """Whether an `OutageError` was the cause, so that waiting may mend it."""


class Tally(BaseModel, extra="forbid"):
    """What an agent used. Money and tokens are counted where each reply is charged."""

    steps: int = 0
    tool_calls: int = 0
    retries: int = 0
    repeated_actions: int = 0
    no_information_gain_steps: int = 0
    seconds: float = 0.0


class Outcome(BaseModel, Generic[T], frozen=True, extra="forbid"):
    """`result` holds the arguments of the role's closing tool, and is set only on success."""

    stop: Stop
    result: T | None = None
    tree: str
    tally: Tally
