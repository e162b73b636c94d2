"""`HiddenTests` hides a task's reference fix and tests from the solver, and grades its work."""

import asyncio
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from orchestrator.changes.repositories import Repositories
from orchestrator.evaluation.tasks import Task
from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, Version
from orchestrator.records.request import Target
from worktrees.checks.layout import is_test_file, is_test_support
from worktrees.checks.report import Report, Status
from worktrees.errors import InputError
from worktrees.git.command import Git
from worktrees.git.mirror import Mirror
from worktrees.git.remote import FETCH
from worktrees.project import Project


@dataclass(frozen=True)
class HiddenTests:
    """Commands can read every object of the mirror that they run in, so no agent runs in this."""

    task: Task
    mirror: Mirror
    base: str
    reference: str
    """A tree with the hidden tests, and with the reference fix if the task has one."""
    test_files: Collection[str]
    fix_files: Collection[str] = ()
    """Those known to hold the reference fix. Some look like tests, as `django/test/` does."""

    @classmethod
    async def open(cls, task: Task, repositories: Repositories) -> Self:
        mirror = await repositories.mirror(task.repo)
        base = await mirror.resolve(task.base)
        if task.reference:
            commit = await mirror.resolve(task.reference)
            if await mirror.is_ancestor(commit, base):
                raise InputError(
                    f"The base already holds the reference fix, `{task.reference}`.",
                    "Check out the commit before the fix, or name it as `base` in task.json.",
                )
            return cls(task, mirror, base, await mirror.tree_of(commit), task.test_files)
        tests = await _applied(mirror, base, task.test_patch, "test_patch")
        fixed = await _applied(mirror, tests, task.patch, "patch")
        test_files = await _differing(mirror, base, tests)
        return cls(task, mirror, base, fixed, test_files, await _differing(mirror, tests, fixed))

    async def export_base(self, path: Path) -> None:
        """Make a repository of the base's history. A fetch copies nothing else; a clone would."""
        if path.exists():
            return
        draft = path.with_suffix(".draft")
        await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
        draft.mkdir(parents=True)
        git, kind = Git(draft), await self.mirror.git("rev-parse", "--show-object-format")
        await git("init", "--bare", "--template=", "-b", "main", f"--object-format={kind}")
        await git(*FETCH, "--update-shallow", str(self.mirror.path), f"{self.base}:refs/heads/main")
        draft.rename(path)

    async def failing(
        self, repositories: Repositories, target: Target, solver: Mirror, work: str
    ) -> list[str]:
        """The hidden tests that the commit `work` does not pass.

        Raises SetupError where the tests cannot tell, as when the reference fix fails them too.
        """
        task, mirror, project = self.task, self.mirror, target.project
        if not task.fail_to_pass:
            raise InputError("The task names no test that a fix must turn green.")
        await mirror.unpack(await solver.pack(work, [self.base]))
        async with repositories.open(
            mirror, target.model_copy(update={"repo": mirror.source})
        ) as repository:
            runs = CheckRunner(repository.pool, target.limits.check_timeout, asyncio.Semaphore())
            only = _files(task)
            wanted = self._wanted(await runs.check(Version(self.base, self.reference), only))
            report = await runs.check(await self._with_hidden_tests(work, project), only)
            if failing := sorted(wanted - _passing(report)):
                return failing
            unfixed = await runs.check(await self._with_hidden_tests(self.base, project), only)
        if _passing(unfixed).issuperset(task.fail_to_pass):
            raise InputError("Here the hidden tests pass even without a fix.")
        return []

    async def _with_hidden_tests(self, commit: str, project: Project) -> Version:
        """The solver's own edits to tests count for nothing."""
        paths = (await _differing(self.mirror, self.reference, commit)).difference(self.fix_files)
        tests = [p for p in paths if is_test_file(p, project) or is_test_support(p, project)]
        tree = await self.mirror.overlay(commit, self.reference, {*tests, *self.test_files})
        return Version(self.base, tree)

    def _wanted(self, reference: Report) -> set[str]:
        """A test that fails here whatever the code is not held against the solver."""
        task, passing = self.task, _passing(reference)
        if (task.reference or task.patch) and (red := sorted(set(task.fail_to_pass) - passing)):
            raise InputError(f"Here {red[0]} does not pass even with the reference fix.")
        if not reference.runner:
            raise InputError("The check gives no named results.")
        others = reference.cases if task.pass_to_pass is None else task.pass_to_pass
        return {*task.fail_to_pass, *passing.intersection(others)}


def _passing(report: Report) -> set[str]:
    """Also under SWE-bench's names for them: cut at the first space, or the bare function."""
    passed: set[str] = set()
    red: set[str] = set()
    for case in report.cases.values():
        names = {case.id, case.id.partition(" ")[0], case.name}
        if case.status is Status.PASSED:
            passed |= names
        elif case.status is not Status.SKIPPED:
            red |= names
    return passed - red


def _files(task: Task) -> ChosenTests | None:
    tests = (*task.fail_to_pass, *(task.pass_to_pass or ()))
    if task.pass_to_pass is None or not all("::" in test for test in tests):
        return None
    return ChosenTests(tuple(sorted({test.partition("::")[0] for test in tests})))


async def _differing(mirror: Mirror, old: str, new: str) -> set[str]:
    changes = await mirror.changes(old, new)
    return {path for each in changes for path in (each.path, each.old_path) if path}


async def _applied(mirror: Mirror, rev: str, patch: str, name: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        await mirror.git("read-tree", rev, env=env)
        if patch.strip():
            text = f"{patch}\n".encode(errors="replace")
            reply = await mirror.git.attempt("apply", "--cached", stdin=text, env=env)
            if reply.code:
                raise InputError(f"`{name}` does not apply: {reply.error}.", "Check `base_commit`.")
        return await mirror.git("write-tree", env=env)
