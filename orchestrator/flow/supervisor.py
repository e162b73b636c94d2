"""The supervisor answers a run's agents: on their budget, on amendments and on risky calls."""

import asyncio
import hashlib

from agents.models.model import AgentId
from agents.outcome import StopReason
from agents.protocols import Standing
from orchestrator.dispatch.run_budget import UNPRICED_WARNING, RunBudget
from orchestrator.dispatch.services import Services
from orchestrator.flow.record import RunRecord
from orchestrator.records.ending import Ending
from orchestrator.records.run import Question


class RunSupervisor(RunBudget):
    def __init__(self, services: Services, record: RunRecord) -> None:
        run, daily_cap = record.run, services.settings.max_daily_cost
        super().__init__(services.store.ledger, run.progress, run.request.target.limits, daily_cap)
        self._record = record

    async def standing(self, agent: AgentId) -> Standing:
        if self.progress.spend.unpriced_calls:
            await self._record.warn(UNPRICED_WARNING)
        amendments = tuple(amendment.text for amendment in self._record.run.amendments)
        return (await super().standing(agent)).model_copy(update={"amendments": amendments})

    async def permit(self, agent: AgentId, call_id: str, description: str) -> bool:
        # A gateway may give two calls one id, and an approval is for the call that was read.
        key = f"{agent.key}/{call_id}/{hashlib.sha256(description.encode()).hexdigest()[:16]}"
        if key not in self._record.run.permits:
            detail = f"A call outside the sandbox needs approval: {description}"
            question = Question(kind="call", text=description, call_id=key)
            self._record.interrupt(Ending.because(StopReason.RISK, detail, question))
            await asyncio.Future()  # The interruption cancels this step. It is taken again later.
        return self._record.run.permits[key]
