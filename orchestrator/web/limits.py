"""This module words the limits that a run has spent, as fields of the form that resumes it."""

from math import ceil
from typing import NamedTuple

from orchestrator.insight.wording import dollars, duration
from orchestrator.records.run import Run
from orchestrator.runtime.control import spent_limits

LIMIT_LABELS = {
    "max_cost": "Dollars for the run",
    "max_contract_cost": "Dollars for each contract",
    "max_tokens": "Tokens for the run",
    "deadline": "Time for each contract",
}


class LimitField(NamedTuple):
    name: str
    label: str
    used: str
    offered: str
    """Twice what is used."""


def limit_fields(run: Run) -> list[LimitField]:
    fields = []
    for name, used in spent_limits(run).items():
        if name == "deadline":
            shown = duration(used), f"{ceil(used / 30)}m"
        elif name == "max_tokens":
            shown = f"{used:,}", f"{2 * used}"
        else:
            shown = dollars(used), f"{ceil(used * 200) / 100:.2f}"
        fields.append(LimitField(name, LIMIT_LABELS[name], *shown))
    return fields
