"""What the loop needs from a model, free of any SDK."""

from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

Block = dict[str, Any]
Message = dict[str, Any]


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
class Request:
    agent: AgentId
    model: str
    system: list[Block]
    tools: list[Block]
    messages: list[Message]
    max_tokens: int


class Reply(BaseModel, frozen=True, extra="forbid"):
    content: list[Block]
    stop_reason: str | None
    charge: Charge


class Model(Protocol):
    async def ask(self, request: Request) -> Reply: ...
