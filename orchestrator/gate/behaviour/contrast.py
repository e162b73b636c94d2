"""This module runs the same varied inputs on two versions, and keeps what differs each time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from time import monotonic

from orchestrator.concurrency import together
from orchestrator.gate.behaviour import languages, planning
from orchestrator.gate.behaviour.differences import (
    diverge,
    newly_unsteady,
    repeatable,
    without_chance,
)
from orchestrator.gate.behaviour.intent import DifferenceGroup, Intent
from orchestrator.gate.reading.patch import File
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, Version
from worktrees.behaviour.probe import UNVARIED, Input, InputRecord, VariationPlan, VariedRun
from worktrees.checks.report import Case

MAX_INPUTS = 2000
ENOUGH_INPUTS = 100
EFFORT_SHARE = 0.2
"""Of the suite's time, for making inputs and running them on the new source.

The old source, the repeats and four starts of the runner bring the whole to about 0.7.
"""
LEAST_EFFORT = 2.5
MOST_EFFORT = 12
MAX_REPEATED = 16


@dataclass
class Contrast:
    compared: list[InputRecord] = field(default_factory=list)
    """The inputs that ran changed code, and gave something to compare on both sides."""
    groups: list[DifferenceGroup] = field(default_factory=list)
    untried: str = ""
    """What was left out, and why."""


async def contrast(
    runs: CheckRunner,
    old: Version,
    new: Version,
    files: Sequence[File],
    tests: Sequence[Case],
    seconds: float,
    *,
    proving: Sequence[Case] = (),
    suite: float = 0,
) -> Contrast:
    """Both versions hold the same tests. `files` is the difference in their source.

    `seconds` is the limit on the clock. The seconds that the `suite` took set the effort.
    """
    if not (runs.pool.options.enabled or runs.pool.options.vary_without):
        return Contrast(untried="varied calls run only in the sandbox")
    end = monotonic() + seconds
    blank = await languages.probe_for(runs.pool.mirror, new.tree, files, tests)
    plan, ids = blank.plan, [case.id for case in proving]
    effort = min(max(EFFORT_SHARE * suite, LEAST_EFFORT), MOST_EFFORT)

    async def run(version: Version, share: float, **options: object) -> VariedRun:
        left = end - monotonic()
        probe = blank.with_options(seconds=left * share, **options)
        if left > 0:
            await runs.check(version, ChosenTests.of(probe.needed(tests)), left, probe=probe)
        return probe

    first = await run(new, 0.35, most=MAX_INPUTS, effort=effort, proving=ids)
    if made := await in_background(first.inputs_to_run):
        first = await run(new, 0.35, inputs=made, effort=effort)
    now = {key: records for key, records in first.records.items() if _reaches(records[0], plan)}
    was = (await run(old, 0.6, inputs=list(now))).records if now else {}
    apparent = await in_background(diverge, was, now)
    found = without_chance(apparent, was, now)
    changed = planning.changed_lines(files)
    steady, unsure, unsettled = found, found, None
    if found:
        # The old run lies between the two new ones, so no tick of a clock can pass for a change.
        likely = await in_background(Intent(found, ids, changed).groups, found)
        again = {"inputs": _to_repeat(likely), "seed": 2, "repeats": 2}
        probes = await together(run(side, 0.8, **again) for side in (old, new))
        steady, unsure = repeatable(found, *(probe.records for probe in probes))
        unsettled = newly_unsteady(found, *(probe.records for probe in probes))
        if not steady and monotonic() >= end:
            return Contrast(untried="`hunk_budget` ran out before the differences were repeated")
    differing = {each.input for each in (*steady, *unsure)}
    # An input whose results waver says nothing, unless it also differs steadily somewhere.
    dropped = {each.input for each in apparent if not each.part and each.new.path} - differing
    shared = {key: (was[key][0], now[key][0]) for key in now if key in was and key not in dropped}
    compared = [b for key, (a, b) in shared.items() if key in differing or _comparable(a, b)]
    if not compared:
        why = "no input gave a repeatable result on both the old source and the new"
        why = why if now else "no test reaches the change through a call that can be watched"
        return Contrast(untried=why if monotonic() < end else "`hunk_budget` ran out")
    lost = sum(key not in was or was[key][0].stopped != now[key][0].stopped for key in now)
    untried = f"{lost} input(s) ended on one side only" if lost and not steady else ""
    if unsure and not steady:
        untried = f"{len(differing)} inputs differed once, and were not run again"
    if unsettled and not steady:
        untried = f"only the new source leaves {unsettled.worded(None).call} to chance"
    if not first.finished and len(compared) < ENOUGH_INPUTS:
        untried = "`hunk_budget` ran out before enough inputs were made"
    return Contrast(compared, Intent([*steady, *unsure], ids, changed).groups(steady), untried)


def _reaches(record: InputRecord, plan: VariationPlan) -> bool:
    is_input = record.change == UNVARIED or bool(record.varied)
    return is_input and (plan.everywhere or bool(record.lines))


def _comparable(old: InputRecord, new: InputRecord) -> bool:
    return old.varied == new.varied and not (old.stopped or new.stopped) and len(new.seen) > 1


def _to_repeat(groups: Sequence[DifferenceGroup]) -> list[Input]:
    """The best examples of each group in turn, from as many places in the tests as can be."""
    turns, counts = dict[Input, tuple[int, int]](), Counter[object]()
    for number, group in enumerate(groups):
        for each in group.members:
            counts[number, each.place] += 1
            turns[each.input] = counts[number, each.place], number
    ranked = [sorted((d.input for d in g.members), key=turns.__getitem__) for g in groups]
    return list(filter(None, chain(*zip_longest(*(each[:8] for each in ranked)))))[:MAX_REPEATED]
