"""`Sums` holds figures that can be added up, so that a statistic needs no run itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestrator.gate.kinds import Kind
from orchestrator.records.run import Spend, State
from orchestrator.store.charges import DAY
from orchestrator.store.figures import DayCharge, RunFigures

_GATE_KINDS = set(Kind)


@dataclass
class Sums:
    counts: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(int))
    """By a group and a name in it. Each field of `Spend` is a group, with models for names."""
    times: list[float] = field(default_factory=list)
    """How long each finished run took, for the median."""

    def group(self, name: str) -> dict[str, float]:
        return {key: count for (group, key), count in self.counts.items() if group == name}

    def commonest(self, name: str) -> dict[str, int]:
        return dict(Counter({key: int(n) for key, n in self.group(name).items()}).most_common())

    def spend(self, model: str | None = None) -> Spend:
        """What was paid to one model, or to all."""
        paid = {name: self.group(name) for name in Spend.model_fields}
        return Spend.model_validate(
            {name: by.get(model, 0) if model else sum(by.values()) for name, by in paid.items()}
        )

    def add_spend(self, model: str, spend: Spend) -> None:
        for name, count in spend:
            self.counts[name, model] += count

    def add_run(self, run: RunFigures) -> None:
        """All but its charges."""
        is_done = run.state == State.DONE
        facts = run.tally.model_dump() | {
            "runs": 1,
            "fixes": is_done and run.result in ("fixed", "unproven"),
            "blocked": run.blocks > 0,
            "escalated": run.escalations > 0,
        }
        for name, count in facts.items():
            self.counts["run", name] += count
        for kind in _GATE_KINDS.intersection(run.caught):
            self.counts["caught", str(kind)] += run.caught[kind]
        self.counts["state", run.state.value] += 1
        if is_done and run.ended:
            self.times.append(run.ended - run.created)


class Cell(NamedTuple):
    """A run counts on the day that it began, and a charge on the day that it was made."""

    day: int
    """Counted from 1970, in UTC."""
    repo: str
    model: str
    """The run's working model."""
    sums: Sums


def added(parts: Iterable[Sums]) -> Sums:
    whole = Sums()
    for part in parts:
        whole.times += part.times
        for key, count in part.counts.items():
            whole.counts[key] += count
    return whole


def cells_of(runs: Iterable[RunFigures]) -> list[Cell]:
    cells = defaultdict[tuple[int, str, str], Sums](Sums)
    for run in runs:
        began, owner = int(run.created // DAY), (run.repo, working_model(run))
        cells[began, *owner].add_run(run)
        undated = (DayCharge(began, each.model, each.spend) for each in run.charges)
        for day, model, spend in run.charges_by_day or undated:
            cells[day, *owner].add_spend(model, spend)
    return [Cell(*key, sums) for key, sums in cells.items()]


def working_model(run: RunFigures) -> str:
    """The model that gave most of the workers' replies; failing that, of the planner's."""
    for role in ("worker", "planner"):
        if charges := [each for each in run.charges if each.role == role]:
            return max(charges, key=lambda each: each.spend.llm_calls).model
    return "none"
