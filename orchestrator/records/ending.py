"""An ending says why a run stops, and so which state it stops in."""

from dataclasses import dataclass

from agents.outcome import Stop, StopReason
from orchestrator.records.run import Question, State

_ESCALATING = {
    StopReason.BLOCKED,
    StopReason.NEEDS_HUMAN,
    StopReason.NO_PROGRESS,
    StopReason.OUT_OF_HOPS,
    StopReason.RISK,
}
_STATES = {StopReason.SUCCESS: State.DONE, StopReason.USER: State.CANCELLED}


@dataclass(frozen=True)
class Ending:
    stop: Stop
    question: Question | None = None

    @classmethod
    def because(cls, reason: StopReason, detail: str, question: Question | None = None) -> "Ending":
        return cls(Stop(reason=reason, detail=detail), question)

    @property
    def state(self) -> State:
        if self.stop.reason in _ESCALATING:
            return State.ESCALATED
        return _STATES.get(self.stop.reason, State.FAILED)
