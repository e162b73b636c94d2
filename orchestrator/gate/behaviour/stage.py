"""This module runs varied inputs on two versions, and says what their differences mean."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from time import monotonic

from orchestrator.concurrency import together
from orchestrator.gate.behaviour import languages, planning
from orchestrator.gate.behaviour.differences import (
    DifferenceGroup,
    Divergence,
    diverge,
    group,
    repeatable,
)
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.rules.credentials import find_secrets
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, Version, named
from orchestrator.gate.running.comparison import Comparison
from orchestrator.gate.summary import describe_difference
from worktrees.behaviour.probe import UNVARIED, Input, InputRecord, VariationPlan, VariedRun
from worktrees.checks.report import Case
from worktrees.progress import stage

MAX_INPUTS = 400
ENOUGH_INPUTS = 100
EFFORT = 4
"""Processor seconds for making inputs and running them on the new source."""
MAX_REPEATED = 60
MAX_DIFFERENCES = 10
MAX_FINDINGS = 3


@dataclass
class Contrast:
    compared: list[InputRecord] = field(default_factory=list)
    """The inputs that ran changed code, and gave something to compare on both sides."""
    found: list[Divergence] = field(default_factory=list)
    untried: str = ""
    """What was left out, and why."""


async def contrast(
    runs: CheckRunner,
    old: Version,
    new: Version,
    files: Sequence[File],
    tests: Sequence[Case],
    seconds: float,
) -> Contrast:
    """Both versions hold the same tests. `files` is the difference in their source."""
    if not (runs.pool.options.enabled or runs.pool.options.vary_without):
        return Contrast(untried="varied calls run only in the sandbox")
    end = monotonic() + seconds
    blank = await languages.probe_for(runs.pool.mirror, new.tree, files, tests)
    plan = blank.plan

    async def run(version: Version, share: float, **options: object) -> VariedRun:
        left = end - monotonic()
        probe = blank.with_options(seconds=left * share, **options)
        if left > 0:
            await runs.check(version, ChosenTests.of(probe.needed(tests)), left, probe=probe)
        return probe

    first = await run(new, 0.35, most=MAX_INPUTS, effort=EFFORT)
    if made := await in_background(first.inputs_to_run):
        first = await run(new, 0.35, inputs=made, effort=EFFORT)
    now = {key: records for key, records in first.records.items() if _reaches(records[0], plan)}
    was = (await run(old, 0.6, inputs=list(now))).records if now else {}
    found = diverge(was, now)
    steady = found
    if found:
        # The old run lies between the two new ones, so no tick of a clock can pass for a change.
        again = {"inputs": _to_repeat(found), "seed": 2, "repeats": 2}
        probes = await together(run(side, 0.8, **again) for side in (old, new))
        was_again, now_again = (probe.records for probe in probes)
        steady = repeatable(found, was_again, now_again)
        repeated = was_again.keys() & now_again.keys()
        if not steady and not repeated.issuperset(_to_repeat(found)):
            return Contrast(untried="`hunk_budget` ran out before the differences were repeated")
    differing = {each.input for each in steady}
    # An input whose results waver says nothing, unless it also differs steadily somewhere.
    dropped = {each.input for each in found if not each.part and each.new.path} - differing
    shared = {key: (was[key][0], now[key][0]) for key in now if key in was and key not in dropped}
    compared = [b for key, (a, b) in shared.items() if key in differing or _comparable(a, b)]
    if not compared:
        why = "no input gave a repeatable result on both the old source and the new"
        why = why if now else "no test reaches the change through a call that can be watched"
        return Contrast(untried=why if monotonic() < end else "`hunk_budget` ran out")
    lost = sum(key not in was or was[key][0].stopped != now[key][0].stopped for key in now)
    untried = f"{lost} inputs ended on one side only" if lost and not steady else ""
    if not first.finished and len(compared) < ENOUGH_INPUTS:
        untried = "`hunk_budget` ran out before enough inputs were made"
    return Contrast(compared, steady, untried)


def _reaches(record: InputRecord, plan: VariationPlan) -> bool:
    is_input = record.change == UNVARIED or bool(record.varied)
    return is_input and (plan.everywhere or bool(record.lines))


def _comparable(old: InputRecord, new: InputRecord) -> bool:
    return old.varied == new.varied and not (old.stopped or new.stopped) and len(new.seen) > 1


def _to_repeat(found: Sequence[Divergence]) -> list[Input]:
    """The tests as they are written, then the smallest inputs of each kind in turn."""
    turns, counts = dict[Input, int](), Counter[object]()
    for each in sorted(found, key=lambda each: each.size):
        kind = each.shape, each.new.path, each.place
        counts[kind] += 1
        turn = 0 if each.record.change == UNVARIED else counts[kind]
        turns[each.input] = min(turn, turns.get(each.input, turn))
    unvaried = sum(not turn for turn in turns.values())
    return sorted(turns, key=lambda key: turns[key])[: unvaried + MAX_REPEATED]


@stage("comparing behaviour")
async def compare_behaviour(
    results: Comparison, files: Sequence[File], reaching: Sequence[Case] | None, seconds: float
) -> None:
    """Adds to the results. `reaching` are the tests that run the change, if that is known."""
    trial, known = results.trial, languages.comparable(files)
    if not trial or not files:
        return
    if why := await in_background(obstacle, trial.patch, known):
        results.unmeasured.append(f"behaviour: {why}")
        return
    proving = results.proof or results.calling_new_names
    if reaching is None or (not reaching and any(map(planning.changes_values, known))):
        reaching = list(filter(is_green, named(trial.after)))
    tests = languages.choose_tests(known, proving, reaching)
    old, new = trial.versions.old_source, trial.versions.candidate
    seen = Contrast(untried="no test runs the change")
    if tests:
        seen = await contrast(trial.runs, old, new, known, tests, seconds)
    if seen.untried:
        results.unmeasured.append(f"behaviour: {seen.untried}")
    if not seen.compared:
        return
    changed = planning.changed_lines(known)
    groups = group(seen.found, {case.id for case in proving}, changed)
    results.inputs_compared = len(seen.compared)
    results.differences = tuple(dict.fromkeys(g.worded() for g in groups))[:MAX_DIFFERENCES]
    results.findings += _findings(groups, changed, has_proof=bool(proving))
    whole = len(known) == len(files) and _all_ran(known, seen.compared)
    results.alike = whole and not groups and not seen.untried


def obstacle(patch: Patch, known: Sequence[File]) -> str:
    """Why these files cannot be compared, if they cannot."""
    if not known:
        return languages.NONE_KNOWN
    if all(file.is_new for file in known):
        return "all the code is new"
    # No redaction would recognise one that has been varied.
    return "the change may hold a credential" if find_secrets(patch) else ""


def _all_ran(files: Sequence[File], compared: Sequence[InputRecord]) -> bool:
    lines = frozenset[str]().union(*(record.lines for record in compared))
    return all(
        any(f"{file.path}:{number}" in lines for number in symbol.lines)
        for file in files
        for symbol in planning.changed_functions(file)
    )


def _findings(
    groups: Sequence[DifferenceGroup], changed: frozenset[str], *, has_proof: bool
) -> Iterator[Finding]:
    """Beside a proof, a call that already failed is only listed: no caller loses a result."""
    unshown = [g for g in groups if not g.shown_by and not (has_proof and g.example.old.is_error)]
    for each in unshown[:MAX_FINDINGS]:
        file, _, line = min(each.example.new.path & changed, default="").rpartition(":")
        difference = each.worded()
        yield Kind.BEHAVIOUR_CHANGED.found(
            f"No test shows this difference: {describe_difference(difference)}.",
            file or None,
            int(line) if line else None,
            f"The call is made as in {difference.test}.",
        )
