"""This module lays out stacked columns, one for each day, in percentages of the chart."""

import math
from collections.abc import Callable
from typing import NamedTuple

from orchestrator.insight.stats import Stats
from orchestrator.insight.wording import dollars
from orchestrator.records.run import ACTIVE

_OUTCOMES = ("done", "escalated", "failed", "cancelled")
_FILL = 0.72
"""The share of a day's width that its column takes."""


class Segment(NamedTuple):
    series: str
    title: str
    x: float
    y: float
    width: float
    height: float


class Chart(NamedTuple):
    blocks: list[Segment]
    ticks: list[str]
    """The scale's top, middle and foot."""
    first: str
    last: str


def paid(dates: list[str], by_day: dict[str, float]) -> Chart:
    return _chart(dates, {day: {"cost": amount} for day, amount in by_day.items()}, dollars, 0.01)


def outcomes(dates: list[str], by_day: dict[str, Stats]) -> Chart:
    def counts(states: dict[str, int]) -> dict[str, float]:
        active = sum(states.get(state, 0) for state in ACTIVE)
        return {state: states.get(state, 0) for state in _OUTCOMES} | {"active": active}

    stacks = {day: counts(each.states) for day, each in by_day.items()}
    return _chart(dates, stacks, "{:,.0f}".format, 1)


def _chart(
    dates: list[str],
    stacks: dict[str, dict[str, float]],
    shown: Callable[[float], str],
    unit: float,
) -> Chart:
    half = max([unit, *(sum(stack.values()) / 2 for stack in stacks.values())])
    magnitude = 10 ** math.floor(math.log10(half))
    top = 2 * magnitude * math.ceil(half / magnitude)
    slot, blocks = 100 / len(dates), []
    for number, date in enumerate(dates):
        x, y = slot * (number + (1 - _FILL) / 2), 100.0
        for series, value in stacks.get(date, {}).items():
            if height := 100 * value / top:
                y -= height
                title = f"{date} {series}: {shown(value)}"
                blocks.append(Segment(series, title, x, y, slot * _FILL, height))
    return Chart(blocks, [shown(top), shown(top / 2), shown(0)], dates[0], dates[-1])
