"""This module compares the behaviour of two changes that were made for one goal."""

from orchestrator.gate.behaviour import languages
from orchestrator.gate.behaviour.contrast import contrast
from orchestrator.gate.behaviour.stage import obstacle
from orchestrator.gate.findings import Difference
from orchestrator.gate.reading.patch import load
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, named
from orchestrator.gate.running.versions import combine

MAX_DIFFERENCES = 5


async def compare_rivals(
    runs: CheckRunner, base: str, first: str, second: str, seconds: float
) -> list[Difference]:
    """Where they disagree, on variations of the test files that the second one changed."""
    mirror, project = runs.pool.mirror, runs.pool.project
    between = await load(mirror, project, first, second)
    own = await load(mirror, project, base, second)
    files = languages.comparable(between.having(FileRole.SOURCE))
    paths = tuple(file.path for file in own.having(FileRole.TEST) if file.new_bytes)
    why = await in_background(obstacle, between, files)
    if why or not paths:
        return []
    versions = await combine(mirror, between)
    report = await runs.check(versions.candidate, ChosenTests(paths))
    green = [case for case in named(report) if is_green(case) and case.file in paths]
    if not green:
        return []
    tests = languages.choose_tests(files, [], green, [])
    seen = await contrast(runs, versions.old_source, versions.candidate, files, tests, seconds)
    return [each.worded() for each in seen.groups[:MAX_DIFFERENCES]]
