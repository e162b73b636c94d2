"""These types are the steps that a conversation records. In order, they are its transcript."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agents.models.model import AgentId, Arguments, Block, Charge, Fault
from agents.outcome import Stop


class Opened(BaseModel, frozen=True, extra="forbid"):
    """What every request starts with. Recorded so that a resumed one starts with the same bytes."""

    kind: Literal["opened"] = "opened"
    agent: AgentId
    model: str
    system: str
    tools: list[Block]
    message: tuple[str, ...]
    """The parts of the first message. The first is shared by all hops and workers of a run."""


class Asked(BaseModel, frozen=True, extra="forbid"):
    """One model call."""

    kind: Literal["asked"] = "asked"
    note: str = ""
    """The work order that was sent after the last tool results, if there was a reason for one."""
    amendments: tuple[str, ...] = ()
    """What a person had added to the goal that this conversation had not seen yet."""
    passed_on: tuple[str, ...] = Field((), exclude_if=lambda blocks: not blocks)
    """Those amendments as they were sent, a block each. Older records have them in `note`."""
    content: list[Block] = []
    """The reply, as the API's blocks."""
    stop_reason: str | None = None
    charge: Charge | None = None
    fault: Fault | None = None
    problem: str = ""
    """The service's own words, when there is a fault, a refusal or a broken stream."""
    stop: Stop | None = None
    """Set when a shared budget or the deadline prevented or ended the call."""
    retries: int = 0
    seconds: float = 0.0

    @property
    def notices(self) -> tuple[str, ...]:
        """All the text that followed the last tool results."""
        return (*self.passed_on, self.note) if self.note else self.passed_on

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.content if block["type"] == "tool_use"]

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def whole(self) -> bool:
        """Whether the reply may be kept. A call in any other can look valid, yet lack its end."""
        ended = self.stop_reason in ("end_turn", "stop_sequence", "pause_turn")
        return self.stop_reason == "tool_use" or (ended and not self.calls)


ToolRefusal = Literal["unknown", "arguments", "contract", "budget", "risk"]


class Called(BaseModel, frozen=True, extra="forbid"):
    """One tool call."""

    kind: Literal["called"] = "called"
    id: str
    tool: str
    arguments: Arguments
    output: str
    """As the model saw it."""
    failed: bool = False
    refusal: ToolRefusal | None = None
    """The check that kept the tool from running."""
    seconds: float = 0.0
    tree: str


class Compacted(BaseModel, frozen=True, extra="forbid"):
    """The conversation starts again, from its first message and the recap in `ledger`."""

    kind: Literal["compacted"] = "compacted"
    ledger: str
    charge: Charge | None = None
    seconds: float = 0.0


class Advised(BaseModel, frozen=True, extra="forbid"):
    """A single question to a model, outside any conversation."""

    kind: Literal["advised"] = "advised"
    role: str
    prompt: str
    answer: Asked


LoopEvent = Annotated[Opened | Asked | Called | Compacted | Advised, Field(discriminator="kind")]
