"""This module keeps the released statistics over lists of runs. The product adds up `Sums`."""

from collections.abc import Callable, Iterable, Sequence

from orchestrator.insight.stats import K, Stats, stats_of
from orchestrator.insight.sums import added, cells_of
from orchestrator.store.figures import RunFigures
from orchestrator.web.charts import Chart, paid


def summarise(runs: Sequence[RunFigures]) -> Stats:
    return stats_of(added(cell.sums for cell in cells_of(runs)))


def grouped(runs: Iterable[RunFigures], key: Callable[[RunFigures], K]) -> dict[K, Stats]:
    groups: dict[K, list[RunFigures]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return {name: summarise(groups[name]) for name in sorted(groups)}


def cost(dates: list[str], by_day: dict[str, Stats]) -> Chart:
    return paid(dates, {day: each.cost for day, each in by_day.items()})
