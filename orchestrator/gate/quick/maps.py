"""This module makes the map of a base, once, and keeps it beside the cached reports."""

import asyncio
import hashlib
from contextlib import suppress

from pydantic import BaseModel, Field, ValidationError

from orchestrator.gate.quick.changed_code import CannotKnow
from orchestrator.gate.running.baseline import BROKEN_SHARE, Baselines
from orchestrator.gate.running.cases import is_red
from orchestrator.gate.running.check_runner import CheckRunner, Version, named
from orchestrator.gate.running.report_cache import store
from worktrees.checks.report import Report
from worktrees.progress import stage
from worktrees.suite_map.probe import Mapper, SuiteMap, hooks

KEPT = 20


class MappedBase(BaseModel):
    report: Report
    """Of the run that made the map."""
    map: SuiteMap
    is_new: bool = Field(False, exclude=True)


@stage("mapping the base's tests")
async def mapped(base: Version, runs: CheckRunner, baselines: Baselines) -> MappedBase:
    # Whatever makes a cached report stale makes the map stale.
    entry = (await baselines.entry(base, runs)).path
    key = hashlib.sha256(b"".join([entry.name.encode(), *hooks().values()])).hexdigest()
    path = entry.with_name(f"map-{key}.json")
    with suppress(OSError, ValidationError):
        return MappedBase.model_validate_json(await asyncio.to_thread(path.read_bytes))
    mapper = Mapper(await runs.pool.mirror.files(base.tree))
    report = await runs.check(base, probe=mapper)
    if problem := mapper.problem or report.problem:
        raise CannotKnow(f"the base could not be mapped: {problem.removesuffix('.')}")
    red = sum(map(is_red, named(report)))
    if red > max(len(named(report)) * BROKEN_SHARE, 2):
        raise CannotKnow(f"{red} tests failed while the base was mapped")
    if not report.exit_code:  # This run was whole, and saves one if every test must run.
        await baselines.keep_for(base, runs, report)
    made = MappedBase(report=report, map=mapper.map, is_new=True)
    await asyncio.to_thread(store, path, made, KEPT)
    return made
