"""The `Model` Protocol declares what the loop needs from a model, free of any SDK."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Protocol

from pydantic import BaseModel
from pydantic_core import to_json

from agents.models.options import ROLES, Effort, RoleName

Arguments = dict[str, Any]
"""What a model passes to a tool."""
Block = dict[str, Any]
Message = dict[str, Any]

OUTAGE = "outage"
"""The stop reason of a reply that the service broke off with an error that waiting may cure."""


class Settled(Message):
    """A message that will never change, so that it is encoded once and not at every step."""

    @cached_property
    def encoded(self) -> bytes:
        return to_json(self)


class AgentId(BaseModel, frozen=True, extra="forbid"):
    """Names one conversation."""

    run: str
    contract: str = "-"
    role: str
    hop: int = 1
    variant: str = ""
    """Tells apart conversations that share a header: parallel candidates, or voting verifiers."""

    @property
    def header(self) -> str:
        return f"{self.run}/{self.contract}/{self.role}/{self.hop}"

    @property
    def setting(self) -> RoleName:
        """The role whose settings apply. Every single question counts as `small`."""
        return next((role for role in ROLES if role == self.role), "small")

    @property
    def key(self) -> str:
        return f"{self.header}/{self.variant}" if self.variant else self.header


class Charge(BaseModel, frozen=True, extra="forbid"):
    """What one reply cost. `input_tokens` leaves out those read from or written to the cache."""

    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float = 0.0
    priced: bool = True
    """False when the price or the usage is unknown, so that `cost` is a cautious estimate."""

    @property
    def tokens(self) -> int:
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + self.output_tokens + cached


@dataclass(frozen=True)
class ModelRequest:
    agent: AgentId
    model: str
    system: list[Block]
    tools: list[Block]
    messages: list[Message]
    max_tokens: int
    prefer_fallback: bool = False
    """Set once the model has refused, so that another is asked."""
    patience: float = math.inf
    """Seconds for which it is retried, where that is less than the operator allows."""
    abandoned: Callable[[Charge], None] | None = None
    """Told what a reply had cost when the request was cancelled in the middle of it."""
    retrying: Callable[[str], None] | None = None
    """Told why, each time that the request is to be tried again."""
    waited: float = 0.0
    """Seconds already lost to replies that an outage broke off. They count against patience."""
    waited_for: str = ""
    """The service's last words about that outage."""
    long_waits: bool = False
    """Whether the next request may come too late for the short-lived cache."""
    effort: Effort | None = None
    """Filled in by the client, from the settings."""

    @property
    def pictures(self) -> list[Block]:
        return [block for block in self.messages[0]["content"] if block["type"] == "image"]


class Reply(BaseModel, frozen=True, extra="forbid"):
    content: list[Block]
    stop_reason: str | None
    """None when the stream was cut."""
    charge: Charge
    retries: int = 0
    """Failed attempts before this reply. They cost nothing."""
    problem: str = ""
    """Why the model refused, or why the stream ended early, where the service says."""


class Fault(StrEnum):
    """Why a request got no reply, by who must act."""

    HISTORY = "history"
    """The conversation is too long, or no longer accepted. The loop must restart it."""
    PICTURES = "pictures"
    """The model cannot take the pictures. The loop must go on without them."""
    SETUP = "setup"
    SERVICE = "service"


class ModelError(Exception):
    def __init__(self, fault: Fault, message: str, retries: int = 0) -> None:
        super().__init__(message)
        self.fault = fault
        self.retries = retries


class Model(Protocol):
    async def warm_up(self) -> None:
        """Do what would make the first request slow, so that no deadline pays for it."""
        ...

    async def ask(self, request: ModelRequest) -> Reply: ...
