"""`CheckRunner` runs a project's commands on a git tree, in a clean worktree each time."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from worktrees.checks.report import Case, Report, Status
from worktrees.checks.run import run_check
from worktrees.errors import ProjectError
from worktrees.pool.pool import Pool
from worktrees.pool.worktree import Worktree
from worktrees.sandbox.process import Completed

BUILD_FAILED = "The build failed."


class BuildFailure(Report, frozen=True):
    """The report of a check that never ran, because `build` failed."""


@dataclass(frozen=True)
class Version:
    """Files to test, and the commit that git shows beside them."""

    commit: str
    tree: str


@dataclass(frozen=True)
class ChosenTests:
    files: tuple[str, ...]
    names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, cases: Iterable[Case]) -> Self | None:
        """The least that runs these cases. None is the whole suite."""
        places = {(case.file or "", case.name) for case in cases}
        files, names = {file for file, _ in places}, {name for _, name in places}
        if "" in files:
            return None
        return cls(tuple(sorted(files)), None if "" in names else tuple(sorted(names)))

    def holds(self, case: Case) -> bool:
        return case.file in self.files and (self.names is None or case.name in self.names)


class CheckRunner:
    def __init__(self, pool: Pool, timeout: float, limiter: asyncio.Semaphore) -> None:
        self.pool = pool
        self.timeout = timeout
        self.limiter = limiter
        self.count = 0
        self._whole: CheckRunner | None = None
        self._apart: Mapping[Version, Pool] = {}

    def part(self, pool: Pool | None = None, apart: Mapping[Version, Pool] = {}) -> "CheckRunner":
        """Runs with a count of their own, for one of several judgements at once.

        They use `pool`, except for the versions in `apart`, which each name their own.
        """
        part = CheckRunner(pool or self.pool, self.timeout, self.limiter)
        part._whole, part._apart = self, apart
        return part

    def pool_for(self, version: Version) -> Pool:
        return self._apart.get(version, self.pool)

    async def check(
        self,
        version: Version,
        only: ChosenTests | None = None,
        timeout: float | None = None,
        *,
        keep_caches: bool = False,
    ) -> Report:
        async with self._built(version, keep_caches) as (worktree, failure):
            for runs in filter(None, (self, self._whole)):
                runs.count += 1
            if failure:
                return BuildFailure(problem=BUILD_FAILED, output=failure.output, exit_code=1)
            report = await run_check(
                worktree,
                self.pool_for(version).project,
                timeout=min(timeout or self.timeout, self.timeout),
                only=only.files if only else None,
                names=only.names if only else None,
            )
        if report.foreign_imports:
            raise ProjectError(
                "The tests import the project from outside the worktree, so they would not see "
                f"the change: {', '.join(report.foreign_imports[:3])}.",
                "Use the sandbox, or install the project in each worktree with a `setup` command.",
            )
        # A command without named results is one nameless test, and is compared like any other.
        whole = {
            command: Case(
                id=command,
                status=Status.FAILED if code else Status.PASSED,
                message=report.output if code else "",
            )
            for command, code in report.unnamed
        }
        return report.model_copy(update={"cases": report.cases | whole})

    async def lint(self, version: Version, commands: Iterable[str]) -> dict[str, str]:
        """The output of each command that is red."""
        async with self._built(version) as (worktree, failure):
            if failure:
                return {}
            done = {c: await worktree.run(c, timeout=self.timeout) for c in commands}
        return {command: result.output for command, result in done.items() if _failed(result)}

    @asynccontextmanager
    async def _built(
        self, version: Version, keep_caches: bool = False
    ) -> AsyncIterator[tuple[Worktree, Completed | None]]:
        tree = None if keep_caches else version.tree  # caches are kept for a commit's own files
        pool = self.pool_for(version)
        lease = pool.lease(version.commit, tree, keep_caches=keep_caches)
        async with self.limiter, lease as worktree:
            build = pool.project.build
            done = await worktree.run(build, timeout=self.timeout) if build else None
            yield worktree, done if done and _failed(done) else None


def named(report: Report) -> list[Case]:
    commands = dict(report.unnamed)
    return [case for case in report.cases.values() if case.id not in commands]


def count_run(report: Report) -> int:
    return sum(case.status is not Status.SKIPPED for case in named(report))


def _failed(done: Completed) -> bool:
    return done.timed_out or done.exit_code != 0
