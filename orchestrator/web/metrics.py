"""This module serves `/metrics` for Prometheus.

Figures of runs are gauges, since `gc` deletes runs. Charges are kept, so they are counters.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from orchestrator.insight.stats import METRICS, stats_by
from orchestrator.insight.sums import Cell, Sums, added
from orchestrator.records.run import State
from orchestrator.web.dashboard import Dashboard

_LABELS = ("repository", "model")
_TOKENS = ("input", "output", "cache_read", "cache_write")


def routes(dashboard: Dashboard) -> APIRouter:
    router, store = APIRouter(), dashboard.runtime.store

    @router.get("/metrics")
    async def metrics() -> Response:
        days = (await dashboard.figures.read()).values()
        for error in (error for day in days for error in day.corrupt):
            store.runs.warn_once(error)
        figures = _Figures([c for day in days for c in day.cells], added(d.paid for d in days))
        text = await asyncio.to_thread(generate_latest, figures)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


@dataclass(frozen=True)
class _Figures(Collector):
    cells: list[Cell]
    paid: Sums

    def collect(self) -> Iterator[Metric]:
        yield from self._gauges()
        yield from self._counters()

    def _gauges(self) -> Iterator[Metric]:
        groups = stats_by(self.cells, lambda cell: (cell.repo, cell.model))
        for name, metric in METRICS.items():
            gauge = _gauge(name, metric.meaning)
            for labels, stats in groups.items():
                if (value := getattr(stats, name)) is not None:
                    gauge.add_metric(labels, value)
            yield gauge
        states = _gauge("runs_by_state", "Runs, by the state that they are in.", "state")
        caught = _gauge("gate_caught", "Findings that sent work back.", "kind")
        for labels, stats in groups.items():
            for state in State:
                states.add_metric((*labels, state), stats.states.get(state, 0))
            for kind, count in stats.gate_caught.items():
                caught.add_metric((*labels, kind), count)
        yield from (states, caught)

    def _counters(self) -> Iterator[Metric]:
        paid = CounterMetricFamily("mergewright_paid_dollars", "All charges.", labels=["model"])
        tokens = CounterMetricFamily("mergewright_tokens", "All tokens.", labels=["model", "kind"])
        for model in sorted(self.paid.group("cost")):
            spend = self.paid.spend(model)
            paid.add_metric([model], spend.cost)
            for kind in _TOKENS:
                tokens.add_metric([model, kind], getattr(spend, f"{kind}_tokens"))
        yield from (paid, tokens)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"mergewright_{name}", meaning, labels=(*_LABELS, *labels))
