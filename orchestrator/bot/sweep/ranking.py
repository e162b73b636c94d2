"""A score decides which issue a sweep takes first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.config.bot import SweepOptions

MAX_WEEKS = 8


@dataclass(frozen=True)
class Score:
    total: float
    reasons: tuple[str, ...]


def score(labels: Iterable[str], days_old: float, failures: int, options: SweepOptions) -> Score:
    """Failures only ever lower it, so a score without them is an upper bound."""
    table = {_plain(name): points for name, points in options.priorities.items()}
    ranked = sorted((table[_plain(name)], name) for name in labels if _plain(name) in table)
    parts = {}
    if ranked:
        # A label that says "low" outweighs one that says "bug".
        points, label = ranked[0] if ranked[0][0] < 0 else ranked[-1]
        parts[f"label {label}"] = points * options.priority_weight
    days = max(int(days_old), 0)
    parts[f"{days} days old"] = min(days / 7, MAX_WEEKS) * options.age_weight
    if failures:
        parts[f"failed {failures}x"] = -failures * options.failure_weight
    reasons = tuple(f"{reason} {points:+.1f}" for reason, points in parts.items())
    return Score(round(sum(parts.values()), 2), reasons)


def _plain(label: str) -> str:
    return re.sub(r"^prio(?:rity)?[\s:/_-]+|[\s_-]+priority$", "", label.strip().lower())
