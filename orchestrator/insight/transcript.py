"""A transcript presents a run's recorded steps as conversations that a person can read."""

import json
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from agents.loop.events import Advised, Asked, Called, Compacted, LoopEvent, Opened
from agents.models.model import Charge
from agents.outcome import StopReason
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.database import Database

_EVENT: TypeAdapter[LoopEvent] = TypeAdapter(LoopEvent)
_TELLING = (
    *("command", "path", "verdict", "summary", "contracts", "goal"),  # Of a tool's arguments.
    *("result", "stop", "detail", "value"),
)


@dataclass(frozen=True)
class Step:
    kind: Literal["brief", "model", "tool", "other"]
    name: str
    """The model or the tool. For any other step, the name under which it was recorded."""
    summary: str
    given: str = ""
    result: str = ""
    problem: str = ""
    """One word for what went wrong, if anything did."""
    charge: Charge | None = None
    stop_reason: str | None = None
    call_id: str = ""
    started: float = 0.0
    ended: float = 0.0

    @property
    def label(self) -> str:
        return self.kind if self.kind in ("brief", "model") else self.name


@dataclass(frozen=True)
class Transcript:
    key: str
    contract: str
    role: str
    """An agent's role, or the name of an outside write such as `branch`."""
    hop: int | None
    """None for an outside write."""
    variant: str
    steps: tuple[Step, ...]

    @property
    def title(self) -> str:
        who = self.role if self.contract == "-" else f"{self.contract} {self.role}"
        again = self.hop and (self.hop > 1 or self.role == "worker")
        hop = f", {'round' if self.contract == '-' else 'hop'} {self.hop}" if again else ""
        return who + hop + (f" ({self.variant})" if self.variant else "")

    @property
    def model(self) -> str:
        return next((step.name for step in self.steps if step.kind in ("brief", "model")), "")

    @property
    def cost(self) -> float:
        return sum(step.charge.cost for step in self.steps if step.charge)

    @property
    def started(self) -> float:
        return self.steps[0].started

    @property
    def ended(self) -> float:
        return self.steps[-1].ended


def read_transcript(database: Database, run_id: str, redactor: Redactor) -> list[Transcript]:
    """In the order that they began. This blocks."""
    from orchestrator.engine.archive import recorded_steps

    conversations = []
    for key, recorded in groupby(recorded_steps(database, run_id), lambda step: step.activity):
        _, contract, role, hop, *variant = key.split("/")
        steps = tuple(
            replace(
                _step(each.name, redactor.value(each.output)),
                started=each.started,
                ended=each.ended,
            )
            for each in recorded
        )
        number = int(hop) if hop.isdecimal() and len(hop) < 40 else None
        conversations.append(Transcript(key, contract, role, number, "/".join(variant), steps))
    return conversations


def _step(name: str, output: Any) -> Step:
    try:
        event = _EVENT.validate_python(output)
    except ValidationError:
        # An outside write, an outside worker's hop, or a step that another edition recorded.
        stop = output.get("stop") if name == "outside" else None
        problem = stop["reason"] if stop and stop["reason"] != StopReason.SUCCESS else ""
        return Step("other", name, _gist(output), result=_fields(output), problem=problem)
    match event:
        case Opened():
            brief = "\n\n".join(event.message)
            return Step("brief", event.model, "Instructions and task", event.system, brief)
        case Asked():
            return _reply(event, "\n\n".join(event.notices))
        case Advised():
            reply = _reply(event.answer, event.prompt)
            answers = [_fields(call["input"]) for call in event.answer.calls]
            return replace(reply, result="\n".join([reply.result, *answers]).strip())
        case Compacted():
            model = event.charge.model if event.charge else name
            summary = "Restarts the conversation from a ledger"
            return Step("model", model, summary, result=event.ledger, charge=event.charge)
        case Called():
            return Step(
                "tool",
                event.tool,
                _gist(event.arguments),
                _fields(event.arguments),
                event.output,
                "refused" if event.refusal else "failed" if event.failed else "",
                call_id=event.id,
            )


def _reply(asked: Asked, given: str) -> Step:
    trouble = asked.stop.detail if asked.stop else asked.problem
    calls = ", ".join(call["name"] for call in asked.calls)
    problem = asked.stop.reason if asked.stop else asked.fault or asked.stop_reason or "cut"
    return Step(
        "model",
        asked.charge.model if asked.charge else "",
        trouble or asked.text or (f"Calls {calls}" if calls else "Says nothing"),
        given,
        trouble or asked.text,
        "" if asked.whole else str(problem),
        asked.charge,
        asked.stop_reason,
    )


def _gist(value: Any) -> str:
    """The one field that says most."""
    if isinstance(value, list):
        return " ".join(map(_gist, value))
    if isinstance(value, dict):
        for name in _TELLING:
            if value.get(name):
                return _gist(value[name])
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _fields(value: Any) -> str:
    """Texts keep their line breaks, which JSON would spell out."""
    if not isinstance(value, dict):
        return _gist(value)
    lines = []
    for name, each in value.items():
        text = each if isinstance(each, str) else json.dumps(each, indent=2, ensure_ascii=False)
        lines.append(f"{name}:\n{text}" if "\n" in text else f"{name}: {text}")
    return "\n".join(lines)
