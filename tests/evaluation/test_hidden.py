"""Grading alone, where the bug is in a file that looks like a test's helper."""

import pytest

from orchestrator.changes.repositories import Repositories
from orchestrator.config.settings import load_settings
from orchestrator.evaluation.hidden_tests import HiddenTests
from orchestrator.evaluation.tasks import Task
from tests.repos import QUICK_CHECK, Repo
from worktrees.errors import SetupError

SOURCE, TEST = "web/test/client.py", "test_client.py"
CHECKS = "from web.test import client\n\n\ndef test_port():\n    assert client.PORT == 80\n"


async def test_the_reference_fix_is_never_graded_in_place_of_the_solvers(tmp_path):
    repo = Repo(tmp_path / "web", {SOURCE: "PORT = 8\n"})
    repo.branch("fix", {SOURCE: "PORT = 80\n", TEST: CHECKS})
    repo.branch("idle", {"notes.md": "Nothing is fixed."})
    repositories = Repositories(load_settings(sandbox={"enabled": False}))
    solver = await repositories.mirror(str(repo.path))
    target, work = (
        await repositories.target(solver, check=QUICK_CHECK),
        await solver.resolve("idle"),
    )

    async def failing(**form):
        task = Task(id="a", issue="", repo=str(repo.path), fail_to_pass=[name], **form)
        return await (await HiddenTests.open(task, repositories)).failing(
            repositories, target, solver, work
        )

    name = f"{TEST}::test_port"
    patch, test_patch = (repo.git("diff", "HEAD", "fix", "--", path) for path in (SOURCE, TEST))
    assert await failing(reference=None, patch=patch, test_patch=test_patch) == [name]
    with pytest.raises(SetupError, match="even without a fix"):  # A branch does not say which.
        await failing(reference="fix")
