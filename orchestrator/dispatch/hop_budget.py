"""This module says what one conversation may spend. `run_budget.py` caps all of them together."""

from agents.contract import Budget
from agents.outcome import StopReason
from orchestrator.config.limits import Limits

PLANNER_STEPS = 25
ADVICE_BUDGET = Budget(steps=1)
ADVICE_SECONDS = 60
BUDGET_STOPS = frozenset(
    {StopReason.STEPS, StopReason.TOOL_CALLS, StopReason.TOKENS, StopReason.MONEY}
)
"""The ways in which a hop ends for want of budget."""


def hop_budget(limits: Limits) -> Budget:
    return Budget(
        steps=limits.max_steps, tool_calls=limits.max_tool_calls, cost=limits.max_hop_cost
    )


def planner_budget(limits: Limits) -> Budget:
    return hop_budget(limits).model_copy(update={"steps": min(limits.max_steps, PLANNER_STEPS)})


def contract_limits(limits: Limits, hops_granted: int = 0) -> dict[str, object]:
    """The fields of a contract that follow from the limits. No hop once granted is taken back."""
    max_hops = max(limits.max_hops, hops_granted)
    return {"deadline": limits.deadline, "max_hops": max_hops, "budget": hop_budget(limits)}
