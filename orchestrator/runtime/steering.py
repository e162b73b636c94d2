"""This module decides whether a person's message to a live run belongs to that run's goal."""

import hashlib
import re
from enum import StrEnum
from functools import partial

from agents import advice
from agents.models.model import AgentId
from orchestrator.dispatch.adviser import Adviser
from orchestrator.dispatch.run_budget import RunBudget
from orchestrator.dispatch.verdicts import MIN_CONFIDENCE
from orchestrator.records.run import Run
from orchestrator.runtime.runtime import Runtime
from worktrees.errors import SetupError

SAME_GOAL = 0.24
NEW_TASK = 0.08
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a also an and are as at be but by can do for from have i if in is it make me my not of on "
        "or please should so sure that the then this to too was we when with you",
    )
)


class Relevance(StrEnum):
    AMENDS = "amends"
    NEW_TASK = "new_task"
    UNSURE = "unsure"


def overlap(goal: str, message: str) -> float:
    """The share of the message's words that the goal has. A long issue does not dilute it."""
    said = _words(message)
    return len(said & _words(goal)) / len(said) if said else 0.0


def _words(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]+", text.casefold())) - _FILLER
    return {word.removesuffix("s") or word for word in words}


async def relevance(runtime: Runtime, run: Run, message: str) -> Relevance:
    goal = "\n".join([run.request.issue.text, *(each.text for each in run.amendments)])
    share = overlap(goal, message)
    if share > SAME_GOAL:
        return Relevance.AMENDS
    if share < NEW_TASK:
        return Relevance.NEW_TASK
    relation = await _classify(runtime, run, goal, message)
    if relation is None or relation.confidence < MIN_CONFIDENCE:
        return Relevance.UNSURE
    return Relevance.AMENDS if relation.related else Relevance.NEW_TASK


async def _classify(runtime: Runtime, run: Run, goal: str, message: str) -> advice.Relation | None:
    try:
        runtime.check_model(("small",))
    except SetupError:
        return None
    limits, daily_cap = run.request.target.limits, runtime.settings.max_daily_cost
    meter = RunBudget(runtime.store.ledger, run.progress, limits, daily_cap)
    digest = hashlib.sha256(message.encode()).hexdigest()[:12]
    return await Adviser(runtime.services, meter).consult(
        AgentId(run=run.id, role="classifier", variant=digest),
        advice.Relation | None,  # type: ignore[arg-type]
        partial(advice.classify, goal=goal, message=message),
    )
