import itertools

import pytest

from tests.repos import Repo
from worktrees.checks.detect import detect
from worktrees.checks.run import run_check
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions


@pytest.fixture
def check(tmp_path, home):
    """Run a check, or the detected one, on a repository or on a new one made of these files."""
    numbers = itertools.count()

    async def check(repo, command=(), *, services=(), sandbox=True, timeout=200, **selection):
        if isinstance(repo, dict):
            repo = Repo(tmp_path / f"project-{next(numbers)}", repo)
        mirror = await Mirror.open(str(repo.path), home)
        base = await mirror.resolve(None)
        project = await detect(mirror, base, Project(check=command, services=services))
        pool = await Pool.open(mirror, base, project, SandboxOptions(enabled=sandbox))
        async with pool.lease(base) as worktree:
            return await run_check(worktree, project, timeout=timeout, **selection)

    return check


@pytest.fixture
def statuses():
    def statuses(report, complete=True):
        assert report.complete == complete, f"{report.problem}\n{report.output}"
        return {name: case.status for name, case in report.cases.items()}

    return statuses
