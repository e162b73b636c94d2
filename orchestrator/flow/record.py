"""A run in the hands of its owner: changed in memory, then stored."""

import asyncio
import hashlib
from dataclasses import dataclass

from agents.models.model import AgentId
from agents.outcome import Stop, StopReason
from agents.protocols import Standing
from orchestrator.dispatch.run_budget import UNPRICED_WARNING, RunBudget
from orchestrator.dispatch.services import Services
from orchestrator.records.publisher import Publisher
from orchestrator.records.run import Activity, Question, Run, State
from orchestrator.store.runs import RunEvent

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


class Record(RunBudget):
    """Also its agents' Supervisor.

    Contracts work on one record side by side, so each makes all of a change to it between two
    awaits. Whatever is stored is then a state from which the run can carry on.
    """

    def __init__(self, services: Services, run: Run) -> None:
        settings = services.settings
        limits = run.request.target.limits
        super().__init__(services.store.ledger, run.progress, limits, settings.max_daily_cost)
        self._services = services
        self._saving = asyncio.Lock()
        self.run = run
        self.publisher: Publisher | None = None
        self.interruption: asyncio.Future[Ending | None] = asyncio.Future()

    async def save(self, text: str = "", contract: str = "-") -> None:
        """Store the run, and tell of what changed. Raises ReplacedError if it is ours no more."""
        store = self._services.store
        async with self._saving:
            await store.runs.save(self.run, store.owners.me)
        if text:
            event = RunEvent(text=text, contract=contract)
            await store.runs.add_event(self.run.id, event)
            for listener in self._services.listeners:
                listener(self.run, event)

    async def enter(self, state: State) -> None:
        if self.run.state != state:
            self.run.move(state)
            await self.save(state.value)
            if self.publisher:
                await self.publisher.announce(self.run)

    async def warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self.run.warnings:
                self.run.warnings.append(warning)
                await self.save(f"warning: {warning}")

    def show(self, action: str, contract: str = "-") -> None:
        self.progress.doing[contract] = Activity(action=action)

    def interrupt(self, ending: Ending | None) -> None:
        """End the run from outside its flow. None lets go of it, for it has another owner now."""
        if not self.interruption.done():
            self.interruption.set_result(ending)

    async def standing(self, agent: AgentId) -> Standing:
        if self.progress.spend.unpriced_calls:
            await self.warn(UNPRICED_WARNING)
        amendments = tuple(amendment.text for amendment in self.run.amendments)
        return (await super().standing(agent)).model_copy(update={"amendments": amendments})

    async def permit(self, agent: AgentId, call_id: str, description: str) -> bool:
        # A gateway may give two calls one id, and an approval is for the call that was read.
        key = f"{agent.key}/{call_id}/{hashlib.sha256(description.encode()).hexdigest()[:16]}"
        if key not in self.run.permits:
            detail = f"A call outside the sandbox needs approval: {description}"
            question = Question(kind="call", text=description, call_id=key)
            self.interrupt(Ending.because(StopReason.RISK, detail, question))
            await asyncio.Future()  # The interruption cancels this step. It is taken again later.
        return self.run.permits[key]
