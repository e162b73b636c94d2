"""This module defines each statistic once, for the terminal, the dashboard and Prometheus."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from statistics import median
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from orchestrator.insight.sums import Cell, Sums, added, cells_of
from orchestrator.insight.wording import dollars, duration, percent
from orchestrator.records.ruling import Ruling
from orchestrator.store.charges import DAY
from orchestrator.store.figures import RunFigures

K = TypeVar("K", str, tuple[str, str])


class Metric(NamedTuple):
    meaning: str
    shown: Callable[[Any], str] = "{:,}".format


METRICS = {
    "runs": Metric("Runs, in any state."),
    "accepted_fixes": Metric("Runs that ended done with a change."),
    "steps": Metric("Turns of the agent loop, in conversations that have ended."),
    "llm_calls": Metric("Model replies that were charged, small calls included."),
    "tool_calls": Metric("Tool calls, in conversations that have ended."),
    "retries": Metric("Model requests that failed and were sent again."),
    "time_to_done": Metric("Median seconds from start to done, waits included.", duration),
    "cost": Metric("US dollars charged.", dollars),
    "cost_per_accepted_fix": Metric("The cost of all runs, over the accepted fixes.", dollars),
    "cache_hit_rate": Metric("Share of input tokens that were read from the cache.", percent),
    "blocked_rate": Metric("Share of runs in which a worker said that it was blocked.", percent),
    "human_escalation_rate": Metric("Share of runs that ever stopped for a person.", percent),
    "repeated_action_rate": Metric("Share of tool calls that repeated an earlier one.", percent),
    "no_information_gain_steps": Metric("Steps whose results had all been seen before."),
}


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    def of(self, moment: float) -> str:
        form = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[self]
        return datetime.fromtimestamp(moment, UTC).strftime(form)


class Stats(BaseModel, frozen=True):
    """A rate is None when there is nothing to divide by."""

    runs: int
    accepted_fixes: int
    steps: int
    llm_calls: int
    tool_calls: int
    retries: int
    time_to_done: float | None
    cost: float
    cost_per_accepted_fix: float | None
    cache_hit_rate: float | None
    blocked_rate: float | None
    human_escalation_rate: float | None
    repeated_action_rate: float | None
    no_information_gain_steps: int
    states: dict[str, int]
    gate_caught: dict[str, int]
    """Findings that sent work back, by kind, commonest first."""
    cost_by_model: dict[str, float]

    def shown(self, name: str) -> str:
        return METRICS[name].shown(getattr(self, name))


class StatsReport(BaseModel, frozen=True):
    total: Stats
    by_repository: dict[str, Stats]
    by_model: dict[str, Stats]
    by_period: dict[str, Stats]


class RulingStats(BaseModel, frozen=True):
    """Of one or more verifications, or of merges."""

    count: int
    verdicts: dict[str, int]
    gate_caught: dict[str, int]
    """How many of them each kind of finding stood against, commonest first."""
    seconds: float
    """The median."""
    cost: float


def summarise_rulings(rulings: Sequence[Ruling]) -> RulingStats:
    times = [each.ended - each.created for each in rulings]
    return RulingStats(
        count=len(rulings),
        verdicts=dict(Counter(each.verdict.value for each in rulings).most_common()),
        gate_caught=dict(Counter(kind for each in rulings for kind in each.caught).most_common()),
        seconds=round(median(times), 3),
        cost=round(sum(each.cost for each in rulings), 6),
    )


def report(runs: Sequence[RunFigures], period: Period) -> StatsReport:
    return report_on(cells_of(runs), period)


def report_on(cells: Sequence[Cell], period: Period) -> StatsReport:
    return StatsReport(
        total=stats_of(added(cell.sums for cell in cells)),
        by_repository=stats_by(cells, lambda cell: cell.repo),
        by_model=stats_by(cells, lambda cell: cell.model),
        by_period=stats_by(cells, lambda cell: period.of(cell.day * DAY)),
    )


def stats_by(cells: Iterable[Cell], key: Callable[[Cell], K]) -> dict[K, Stats]:
    groups: dict[K, list[Sums]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell.sums)
    return {name: stats_of(added(groups[name])) for name in sorted(groups)}


def stats_of(sums: Sums) -> Stats:
    spend, count = sums.spend(), Counter(sums.commonest("run"))
    return Stats(
        runs=count["runs"],
        accepted_fixes=count["fixes"],
        steps=count["steps"],
        llm_calls=spend.llm_calls,
        tool_calls=count["tool_calls"],
        retries=count["retries"],
        time_to_done=round(median(sums.times), 3) if sums.times else None,
        cost=round(spend.cost, 6),
        cost_per_accepted_fix=_ratio(spend.cost, count["fixes"]),
        cache_hit_rate=_ratio(spend.cache_read_tokens, spend.tokens - spend.output_tokens),
        blocked_rate=_ratio(count["blocked"], count["runs"]),
        human_escalation_rate=_ratio(count["escalated"], count["runs"]),
        repeated_action_rate=_ratio(count["repeated_actions"], count["tool_calls"]),
        no_information_gain_steps=count["no_information_gain_steps"],
        states=sums.commonest("state"),
        gate_caught=sums.commonest("caught"),
        cost_by_model={model: round(cost, 6) for model, cost in sorted(sums.group("cost").items())},
    )


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 6) if whole else None
