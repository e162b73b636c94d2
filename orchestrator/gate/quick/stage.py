"""This module judges a change on the chosen tests, and writes none of their results to a cache."""

import asyncio

from orchestrator.concurrency import together
from orchestrator.gate.exercise.stage import examine
from orchestrator.gate.exercise.tracing import check_traced, tracer_for
from orchestrator.gate.findings import QuickRun, Weight
from orchestrator.gate.quick.changed_code import CannotKnow, changed_places
from orchestrator.gate.quick.choice import choose
from orchestrator.gate.quick.maps import mapped
from orchestrator.gate.reading.edited_tests import read_edits
from orchestrator.gate.reading.mentions import Mentions
from orchestrator.gate.reading.patch import Patch
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.running.baseline import Baselines, differs
from orchestrator.gate.running.cases import is_green, is_red
from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, Version
from orchestrator.gate.running.comparison import Comparison, Depth, compare
from orchestrator.gate.running.trial import Trial
from orchestrator.gate.running.versions import Versions
from worktrees.checks.report import Report
from worktrees.progress import stage


async def run_quickly(
    runs: CheckRunner,
    baselines: Baselines,
    patch: Patch,
    versions: Versions,
    seconds: float,
    *,
    rerun: bool,
) -> Comparison:
    """Raises `CannotKnow` where every test must run. `seconds` are for mutants and behaviour."""
    mirror = runs.pool.mirror
    places, edits = await changed_places(mirror, patch), await in_background(read_edits, patch)
    if leaking := [edit.file.path for edit in edits if edit.leaks]:
        raise CannotKnow(f"{leaking[0]} changes state that other tests share")
    base = await mapped(versions.base, runs, baselines)
    chosen = await choose(base, places, edits, Mentions(mirror, patch.base))
    runs, known = runs.within(chosen, base.map.bytecode), _kept(base.report, chosen)

    async def on_record() -> Report:
        """As in a cached report, only a pass is taken on trust."""
        if any(map(is_red, known.cases.values())):
            return await _again(runs, versions.base, known)
        return known

    on_base = asyncio.ensure_future(on_record())
    tracer = await in_background(tracer_for, patch) if seconds else None
    before, after = await together(
        [on_base, check_traced(runs, on_base, versions.candidate, tracer)]
    )

    async def against(report: Report) -> Comparison:
        by_path = {path: edit for edit in edits for path in edit.file.paths}
        trial = Trial(runs, patch, by_path, versions, report, after)
        return await compare(trial, None, Depth.FULL, rerun=rerun)

    results = await against(before)
    blames = any(each.test or each.weight is Weight.VETO for each in results.findings)
    if rerun and blames and before is known:
        now = await _again(runs, versions.base, known)
        results = await against(now) if differs(known, now) else results
    results.quick = QuickRun(
        left_out=len(base.report.cases) - len(known.cases), made_map=base.is_new
    )
    if tracer:
        await examine(results, tracer, seconds)
    return results


def _kept(report: Report, chosen: ChosenTests) -> Report:
    """What the run that made the map says of the chosen tests, and of the other commands."""
    commands = dict(report.unnamed)
    cases = {test: c for test, c in report.cases.items() if test in commands or chosen.holds(c)}
    return report.model_copy(update={"cases": cases, "selected": True})


@stage("testing the base")
async def _again(runs: CheckRunner, base: Version, known: Report) -> Report:
    """The chosen tests on the base. If they need the others, they can blame no change."""
    now = await runs.check(base)
    for case in known.cases.values():
        if is_green(case) and is_red(now.cases.get(case.id)):
            raise CannotKnow(f"{case.id} fails on the base without the other tests")
    unloaded = any(is_red(c) and not c.name and c.id not in known.cases for c in now.cases.values())
    if unloaded or not now.complete or (now.exit_code and not known.exit_code):
        raise CannotKnow("the chosen tests do not run on the base without the others")
    return now
