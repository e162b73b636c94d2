"""`RunBudget` counts what all of a run's agents spend, and stops them at a cap."""

from agents.models.model import AgentId, Charge
from agents.outcome import Stop, StopReason
from agents.protocols import Standing
from orchestrator.config.limits import Limits
from orchestrator.records.run import Activity, Progress, Spend
from orchestrator.store.charges import Charges

UNPRICED_TOKEN_CAP = 5_000_000
UNPRICED_WARNING = (
    "A model's price or usage is unknown, so the cost is a cautious estimate and the run is capped "
    "by tokens too. Set its price under [models.prices]."
)


def total(parts: list[Spend]) -> Spend:
    return Spend(
        **{name: sum(getattr(part, name) for part in parts) for name in Spend.model_fields}
    )


def token_cap(limits: Limits, spend: Spend) -> int | None:
    return limits.max_tokens or (UNPRICED_TOKEN_CAP if spend.unpriced_calls else None)


class RunBudget:
    """A Supervisor with no person behind it: it allows no risky call."""

    def __init__(
        self, ledger: Charges, progress: Progress, limits: Limits, daily_cap: float | None
    ) -> None:
        self._ledger = ledger
        self._limits = limits
        self._daily_cap = daily_cap
        self.progress = progress

    async def recall(self, run_id: str) -> None:
        """Start from the stored charges, which are complete even after a crash."""
        spends = await self._ledger.totals("contract", run=run_id)
        self.progress.spend = total(list(spends.values()))
        self.progress.costs = {contract: spend.cost for contract, spend in spends.items()}

    async def standing(self, agent: AgentId) -> Standing:
        limits, spend = self._limits, self.progress.spend
        caps = []
        if self._daily_cap:
            caps.append(("day", "max_daily_cost", self._daily_cap, await self._ledger.today()))
        if limits.max_contract_cost and agent.contract != "-":
            spent = self.progress.costs.get(agent.contract, 0.0)
            caps.append(("contract", "max_contract_cost", limits.max_contract_cost, spent))
        caps.append(("run", "--max-cost", limits.max_cost, spend.cost))
        whose, setting, cap, spent = min(caps, key=lambda each: each[2] - each[3])
        tokens = token_cap(limits, spend)
        stop = None
        if spent >= cap:
            detail = f"The {whose}'s cost budget is spent: ${spent:.2f} of ${cap:.2f} ({setting})."
            stop = Stop(reason=StopReason.MONEY, detail=detail)
        elif tokens and spend.tokens >= tokens:
            detail = f"The run's budget of {tokens:,} tokens is spent (max_tokens)."
            stop = Stop(reason=StopReason.TOKENS, detail=detail)
        return Standing(stop=stop, cost_left=max(cap - spent, 0.0))

    async def charge(self, agent: AgentId, charge: Charge) -> None:
        counts = charge.model_dump(exclude={"model", "priced"})
        reply = Spend(**counts, llm_calls=1, unpriced_calls=int(not charge.priced))
        self.progress.spend = total([self.progress.spend, reply])
        costs = self.progress.costs
        costs[agent.contract] = costs.get(agent.contract, 0.0) + charge.cost
        await self._ledger.add(agent, charge)

    async def permit(self, agent: AgentId, call_id: str, description: str) -> bool:
        return False

    def report(self, agent: AgentId, step: int, action: str, *, in_tool: bool = False) -> None:
        doing = Activity(step=step, action=action[:200], in_tool=in_tool)
        self.progress.doing[agent.contract] = doing
