"""The timeline shows a run in lanes: the planner, each contract, the gate and the verifier."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from orchestrator.insight.story import Story
from orchestrator.records.events import EventKind

LONGEST_GAP = 30
"""Seconds. A longer wait, for a person say, is left out, or the work would shrink to slivers."""


class _Span(NamedTuple):
    lane: str
    label: str
    outcome: str
    start: float
    end: float


@dataclass(frozen=True)
class Bar:
    label: str
    outcome: str
    seconds: float
    left: float
    width: float
    """Like `left`, a percentage of the whole."""


@dataclass(frozen=True)
class Timeline:
    lanes: dict[str, list[Bar]]
    seconds: float
    skipped: float


def lay_out(story: Story) -> Timeline:
    spans = list(_spans(story))
    origin = reached = min((span.start for span in spans), default=0.0)
    skipped, starts = 0.0, {}
    for span in sorted(spans, key=lambda span: span.start):
        if span.start - reached > LONGEST_GAP:
            skipped += span.start - reached
        starts[span] = span.start - origin - skipped
        reached = max(reached, span.end)
    whole = max(reached - origin - skipped, 0.001)
    lanes: dict[str, list[Bar]] = {}
    for span in spans:
        seconds = span.end - span.start
        width = max(100 * seconds / whole, 0.8)
        left = min(100 * starts[span] / whole, 100 - width)
        bar = Bar(span.label, span.outcome, seconds, round(left, 2), round(width, 2))
        lanes.setdefault(span.lane, []).append(bar)
    return Timeline(lanes, whole, skipped)


def _spans(story: Story) -> Iterator[_Span]:
    run = story.run
    last_seen = max((event.at for event in story.events), default=run.created)
    now = time.time() if story.live else run.ended or last_seen
    yield from _agents(story, "planner", "plan")
    for job in run.jobs:
        for number, hop in enumerate(job.hops, 1):
            end = max(hop.ended or now, hop.started)
            outcome = story.outcome(job, hop)
            yield _Span(job.contract.id, f"hop {number}", outcome, hop.started, end)
        if len(run.jobs) > 1:
            yield from _own_gates(story, job.contract.id)
    for before, event in pairwise(story.events):
        if event.kind == EventKind.GATED:
            yield _Span("Gate", "gate", "gate", before.at, event.at)
    yield from _agents(story, "verifier", "review")


def _own_gates(story: Story, contract: str) -> Iterator[_Span]:
    """Each of several contracts is gated alone, from its worker's `done` to its next event."""
    for before, event in pairwise(each for each in story.events if each.contract == contract):
        if before.kind == EventKind.HOP_REPORTED and before.status == "done":
            yield _Span(contract, "gate", "gate", before.at, event.at)


def _agents(story: Story, role: str, label: str) -> Iterator[_Span]:
    for each in story.transcript:
        if each.role == role:
            lane = f"{role.title()} {each.variant}".strip()
            yield _Span(lane, label, "planning or review", each.started, each.ended)
