"""This module runs the base's tests on the new source, in case a test edit hides a regression."""

import re
from pathlib import PurePosixPath

from orchestrator.gate.reading.edited_tests import EditedTests
from orchestrator.gate.reading.patch import Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.shared_state import leaks
from orchestrator.gate.running.cases import is_green, is_red, outcomes
from orchestrator.gate.running.trial import CHANCY_RERUNS, CHEAP_SECONDS, RERUNS, Trial
from worktrees.checks.report import Case, Report, Status


def reaches_every_test(patch: Patch, edits: list[EditedTests]) -> bool:
    """Whether the change to the test side could alter tests in files that it did not touch."""
    support = patch.having(FileRole.SUPPORT)
    return (
        bool(patch.having(FileRole.CONFIG))
        or any(edit.leaks for edit in edits)
        or any(file.code_changed for file in support if not file.is_new)
        or any(file.path.endswith("conftest.py") or leaks(file) for file in support if file.is_new)
    )


async def on_new_source(trial: Trial, whole: Report | None, *, thorough: bool) -> dict[str, Case]:
    """How the base's tests come out: all, or those that the change may have edited.

    Reading cannot find every way in which a new test helps an old one, so a `thorough`
    judgement runs them all where that costs little.
    """
    versions, cases = trial.versions, list(trial.before.cases.values())
    if versions.old_tests.tree == versions.candidate.tree:
        whole = trial.after
    elif versions.old_tests.tree == versions.base.tree:
        whole = trial.before
    elif not whole and thorough and trial.after.seconds < CHEAP_SECONDS:
        whole = await trial.run(versions.old_tests, cases, whole=True)
    if whole:
        return outcomes(cases, cases, whole)
    users = await _users_of_shared_code(trial)
    exposed = [
        case
        for case in cases
        if case.status is not Status.SKIPPED
        and (trial.touched(case) or case.file in users or case.id not in trial.successors)
    ]
    return await trial.rerun(versions.old_tests, exposed, trial.before) if exposed else {}


async def broken_tests(trial: Trial, results: dict[str, Case]) -> tuple[list[Case], list[Case]]:
    """The old tests that the new source fails while the candidate's run is quiet; and the flaky."""
    broken = [
        case
        for case in trial.before.cases.values()
        if is_red(results.get(case.id))
        and case.status is not Status.SKIPPED
        and not is_red(trial.successors.get(case.id))
    ]
    if not broken:
        return [], []
    await trial.read(broken)
    chancy = trial.is_chancy(broken)
    doubtful = [case for case in broken if chancy or not trial.touched(case)]
    passed: set[str] = set()
    for _ in range(CHANCY_RERUNS if chancy else RERUNS):
        if remaining := [case for case in doubtful if case.id not in passed]:
            # Whole, because the test may fail only in the company of others.
            whole = not chancy
            again = await trial.rerun(
                trial.versions.old_tests, remaining, trial.before, whole=whole
            )
            passed |= {case.id for case in remaining if is_green(again.get(case.id))}
    return [c for c in broken if c.id not in passed], [c for c in broken if c.id in passed]


async def _users_of_shared_code(trial: Trial) -> set[str]:
    """Test files that import from an edited test file, or share its package."""
    shared = [
        PurePosixPath(edit.file.old_path)
        for edit in trial.edits.values()
        if edit.shared and not edit.file.is_new
    ]
    if not shared:
        return set()
    await trial.read(trial.before.cases.values())
    stems = {path.stem for path in shared}
    packages = {path.parent for path in shared if path.suffix == ".go"}
    return {
        path
        for path, text in trial.texts.items()
        if PurePosixPath(path).parent in packages or stems.intersection(re.findall(r"[\w-]+", text))
    }
