"""This module holds what differs between languages: the files, the tests and the probe."""

from collections.abc import Sequence

from orchestrator.gate.behaviour import planning
from orchestrator.gate.reading.patch import File
from orchestrator.gate.reading.threads import in_background
from worktrees.behaviour.probe import VariedRun
from worktrees.checks.report import Case
from worktrees.git.mirror import Mirror

NONE_KNOWN = "it is compared only for Python"


def comparable(files: Sequence[File]) -> list[File]:
    """The files of the one language that is compared."""
    return [file for file in files if file.path.endswith(".py")]


def choose_tests(proving: Sequence[Case], reaching: Sequence[Case]) -> list[Case]:
    return planning.choose_tests(proving, reaching)


async def probe_for(
    mirror: Mirror, tree: str, files: Sequence[File], tests: Sequence[Case]
) -> VariedRun:
    """The probe that each run copies. `tree` holds the tests."""
    return VariedRun(await in_background(planning.make_plan, files, tests))
