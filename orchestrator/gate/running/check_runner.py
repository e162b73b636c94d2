"""`CheckRunner` runs a project's commands on a git tree, in a clean worktree each time."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Self

from orchestrator.gate.running.later_limit import LaterLimit, OverdueError
from worktrees.checks.bytecode import KeptBytecode
from worktrees.checks.report import Case, Report, Status
from worktrees.checks.run import run_check
from worktrees.coverage.probe import Probe
from worktrees.errors import ProjectError
from worktrees.pool.pool import Pool
from worktrees.pool.worktree import Worktree
from worktrees.progress import stage
from worktrees.project import Project
from worktrees.sandbox.process import Completed

BUILD_FAILED = "The build failed."
SLOWDOWN = 10
"""A check that takes this many times the base's, and `check_slack` more, counts as hung."""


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
    without: frozenset[str] = frozenset()
    """The ids of tests in those files to leave out."""

    @classmethod
    def of(cls, cases: Iterable[Case]) -> Self | None:
        """The least that runs these cases. None is the whole suite."""
        places = {(case.file or "", case.name) for case in cases}
        files, names = {file for file, _ in places}, {name for _, name in places}
        if "" in files:
            return None
        return cls(tuple(sorted(files)), None if "" in names else tuple(sorted(names)))

    def holds(self, case: Case) -> bool:
        is_named = self.names is None or case.name in self.names
        return is_named and case.file in self.files and runners_id(case) not in self.without


class CheckRunner:
    def __init__(self, pool: Pool, timeout: float, limiter: asyncio.Semaphore) -> None:
        self.pool = pool
        self.timeout = timeout
        self.limiter = limiter
        self.count = 0
        self.limit: ChosenTests | None = None
        """What stands for the whole suite, in a quick judgement."""
        self._bytecode: Mapping[str, bytes] = {}
        self._compiled: defaultdict[Version, KeptBytecode] | None = None
        self._counted: tuple[CheckRunner, ...] = (self,)
        self._apart: Mapping[Version, Pool] = {}

    def part(self, pool: Pool | None = None, apart: Mapping[Version, Pool] = {}) -> "CheckRunner":
        """Runs with a count of their own, for one of several judgements at once.

        They use `pool`, except for the versions in `apart`, which each name their own.
        """
        part = CheckRunner(pool or self.pool, self.timeout, self.limiter)
        part._counted, part._apart = (part, *self._counted), apart
        part._compiled = defaultdict(KeptBytecode)
        return part

    def within(self, limit: ChosenTests, bytecode: Mapping[str, bytes]) -> "CheckRunner":
        """Runs for a quick judgement. Each finds `bytecode` in its worktree."""
        part = self.part(apart=self._apart)
        part.limit, part._bytecode, part._compiled = limit, bytecode, None
        return part

    def pool_for(self, version: Version) -> Pool:
        return self._apart.get(version, self.pool)

    @stage("testing the change")
    async def check_beside(
        self,
        on_base: asyncio.Future[Report],
        version: Version,
        only: ChosenTests | None = None,
        probe: Probe | None = None,
    ) -> Report:
        """A check whose time limit follows from the base's run, which may still be going on.

        A run that began before the limit was known is cut off with no report. It is then made
        again within the limit, to learn where it hangs.
        """

        def limit(base: Report) -> float:
            return round(SLOWDOWN * base.seconds) + self.pool.project.check_slack

        try:
            report = await self.check(version, only, later=LaterLimit(on_base, limit), probe=probe)
        except OverdueError:
            report = await self.check(version, only, limit(on_base.result()), probe=probe)
        if report.timed_out and limit(base := await on_base) < self.timeout:
            why = f"The base's took {base.seconds:.1f} seconds; `check_slack` allows more time."
            return report.model_copy(update={"problem": f"{report.problem} {why}"})
        return report

    async def check(
        self,
        version: Version,
        only: ChosenTests | None = None,
        timeout: float | None = None,
        *,
        keep_caches: bool = False,
        later: LaterLimit | None = None,
        probe: Probe | None = None,
    ) -> Report:
        only = only or self.limit
        async with self._built(version, keep_caches) as (worktree, failure):
            for runs in self._counted:
                runs.count += 1
            if failure:
                return BuildFailure(problem=BUILD_FAILED, output=failure.output, exit_code=1)
            if self._bytecode:
                await asyncio.to_thread(_put, worktree, self._bytecode)
            async with (
                self._with_bytecode(worktree, version, only, collect=not probe) as plain,
                probe.attached(worktree, plain) if probe else nullcontext(plain) as project,
                later.enforced() if later else nullcontext(timeout) as seconds,
            ):
                report = await run_check(
                    worktree,
                    project,
                    timeout=min(seconds or self.timeout, self.timeout),
                    only=only.files if only else None,
                    names=only.names if only else None,
                    without=only.without if only else (),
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

    def _with_bytecode(
        self, worktree: Worktree, version: Version, only: ChosenTests | None, *, collect: bool
    ) -> AbstractAsyncContextManager[Project]:
        """A short run gets what earlier ones compiled of its own version, and of no other."""
        project = self.pool_for(version).project
        if self._compiled is None or not _is_python(only):
            return nullcontext(project)
        return self._compiled[version].lent(worktree, project, collect=collect)

    @stage("linting")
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
            # A build asks what differs from the commit that `setup` compiled.
            build, env = pool.project.build, {"MERGEWRIGHT_BASE": pool.base}
            done = await worktree.run(build, timeout=self.timeout, env=env) if build else None
            yield worktree, done if done and _failed(done) else None


def named(report: Report) -> list[Case]:
    commands = dict(report.unnamed)
    return [case for case in report.cases.values() if case.id not in commands]


def runners_id(case: Case) -> str:
    """Without the label that tells two entries of `check` apart."""
    return case.id[max(case.id.find(case.file or ""), 0) :]


def count_run(report: Report) -> int:
    return sum(case.status is not Status.SKIPPED for case in named(report))


def _is_python(only: ChosenTests | None) -> bool:
    return only is not None and any(file.endswith(".py") for file in only.files)


def _put(worktree: Worktree, bytecode: Mapping[str, bytes]) -> None:
    for path, content in bytecode.items():
        with suppress(OSError):  # Python then compiles that module.
            worktree.files.write(path, content)


def _failed(done: Completed) -> bool:
    return done.timed_out or done.exit_code != 0
