"""This module gets the base commit's test results, and decides when cached ones still hold.

Tests can depend on things that no key holds, such as a full disk or the date. So a cached result
is run again before it excuses or blames a change, and only a pass is taken on trust.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from orchestrator.gate.reading.edited_tests import outline
from orchestrator.gate.reading.patch import as_text
from orchestrator.gate.running.cases import gist, is_green, is_red
from orchestrator.gate.running.check_runner import (
    BuildFailure,
    CheckRunner,
    ChosenTests,
    Version,
    named,
)
from orchestrator.gate.running.report_cache import CacheEntry
from worktrees.checks.layout import is_test_file
from worktrees.checks.report import Case, Report, Status
from worktrees.errors import ProjectError, SetupError
from worktrees.languages.parsing import MAX_PARSED
from worktrees.progress import stage

BROKEN_SHARE = 1 / 5
_CANNOT_RUN = re.compile(
    r"^\S*python[\d.]*: No module named|^make.* Error 12[67]$|^\S*sh: .*not found$", re.MULTILINE
)
# The project's own code is at fault here, and that may be the very bug to fix.
_OWN_FAULT = re.compile(
    r"cannot import name .* \((?![^)]*(-packages|/lib/python))|NameError|: undefined: "
)
_INSTALL = (
    "Install the project's dependencies where the check command finds them, or set `setup`, "
    "`build` and `services` in mergewright.toml, or name the right command with --check."
)


class Baseline(BaseModel, frozen=True):
    tests_run: int
    failing: tuple[str, ...]
    seconds: float
    exit_code: int = Field(0, exclude=True)
    output: str = Field("", exclude=True)
    distinct_passes: int = Field(0, exclude=True)
    """A test that several entries of the check run counts once."""


class Baselines:
    def __init__(self, runs: CheckRunner, folder: Path) -> None:
        self._runs = runs
        self._folder = folder
        self._locks: dict[CacheEntry, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def report(self, base: Version, runs: CheckRunner) -> Report:
        """A `CachedReport`, if there is one and each of its failures and skips happens again."""
        entry = await self.entry(base, runs)
        async with self._locks[entry]:
            cached = await asyncio.to_thread(entry.read)
            if cached is None:
                return await self.fresh(base, runs)
        excuses = [case for case in cached.cases.values() if not is_green(case)]
        if not cached.cases or (cached.exit_code and not any(map(is_red, excuses))):
            return await self.fresh(base, runs)
        if not excuses:
            return cached
        return await self.confirmed(base, runs, cached, ChosenTests.of(excuses))

    @stage("testing the base")
    async def confirmed(
        self, base: Version, runs: CheckRunner, cached: Report, only: ChosenTests | None = None
    ) -> Report:
        """`cached` itself if the tests in `only` bear it out, and otherwise a fresh report."""
        if only:
            now = await runs.check(base, only)
            if now.complete and not now.selected:  # The runner cannot select, so it ran them all.
                return await self._renewed(base, runs, now)
            asked = [case.id for case in cached.cases.values() if only.holds(case)]
            if _agree(cached, now, {*asked, *now.cases}):
                return cached
        return await self.fresh(base, runs)

    @stage("testing the base")
    async def fresh(self, base: Version, runs: CheckRunner) -> Report:
        return await self._renewed(base, runs, await runs.check(base, keep_caches=True))

    async def keep(self, tree: str, report: Report) -> None:
        """A released name. The gate itself calls `keep_for`."""
        await self.keep_for(Version(self._runs.pool.base, tree), self._runs, report)

    async def keep_for(self, version: Version, runs: CheckRunner, report: Report) -> None:
        """For a later base with these files. It is found only by a pool like the one it ran in."""
        with suppress(SetupError):
            await self._renewed(version, runs, report)

    async def _renewed(self, base: Version, runs: CheckRunner, report: Report) -> Report:
        entry = await self.entry(base, runs)
        try:
            report = await self._vetted(base, report)
        except SetupError:
            await asyncio.to_thread(entry.drop)
            raise
        await asyncio.to_thread(entry.write, report)
        return report

    async def entry(self, version: Version, runs: CheckRunner) -> CacheEntry:
        return await CacheEntry.of(self._folder, runs.pool_for(version), version.tree, runs.timeout)

    async def _vetted(self, base: Version, report: Report) -> Report:
        """The report, unless it shows that nothing can be learnt in this environment."""
        pool = self._runs.pool
        if report.timed_out:
            cause = f"The check did not finish on the base in {self._runs.timeout:g} seconds."
            raise _broken(cause, report, "Allow it more time, or name a quicker one with --check.")
        if isinstance(report, BuildFailure):
            raise _broken("`build` fails on the base.", report, _INSTALL)
        codes = {code for _, code in report.unnamed}
        if codes & {126, 127} or (any(codes) and _CANNOT_RUN.search(report.output)):
            raise _broken("The check command cannot be run.", report, _INSTALL)
        if not named(report) and (report.exit_code or not report.complete):
            files = await pool.mirror.files(base.tree)
            if not any(is_test_file(path, pool.project) for path in files):
                kept = report.model_dump(include={"exit_code", "seconds", "output"})
                return Report(complete=True, **kept)
        if not report.complete:
            raise _broken(f"The check fails on the base. {report.problem}", report, _INSTALL)
        stuck, total = await self._cannot_start(base, report)
        if stuck and stuck >= total * BROKEN_SHARE:
            raise _broken(f"{stuck} of {total} tests cannot start on the base.", report, _INSTALL)
        return report

    async def _cannot_start(self, base: Version, report: Report) -> tuple[int, int]:
        """A file, or a Go package, that does not load counts for every test in it."""
        cases = named(report)
        errors = [c for c in cases if c.status is Status.ERROR and not _OWN_FAULT.search(c.message)]
        files = [case.file for case in errors if case.file and not case.name]
        mirror = self._runs.pool.mirror
        if files:
            go_tests = (path for path in await mirror.files(base.tree) if path.endswith("_test.go"))
            files += [path for path in go_tests if str(Path(path).parent) in files]
        texts = await mirror.read_many(base.tree, files, limit=MAX_PARSED)
        unseen = sum(
            max(len(outline(path, as_text(data)).tests) - 1, 0) for path, data in texts.items()
        )
        return len(errors) + unseen, len(cases) + unseen


def differs(cached: Report, now: Report) -> bool:
    tests = cached.cases.keys() | now.cases.keys()
    return cached.exit_code != now.exit_code or not _agree(cached, now, tests)


def _standing(case: Case | None) -> tuple[Status, str] | None:
    return (case.status, gist(case) if is_red(case) else "") if case else None


def _agree(cached: Report, now: Report, tests: Iterable[str]) -> bool:
    """Whether these tests come out as they did, and those that fail do so for the same reason."""
    return now.complete and all(
        _standing(cached.cases.get(test)) == _standing(now.cases.get(test))
        and (test in cached.rewritten) == (test in now.rewritten)
        for test in tests
    )


def _broken(cause: str, report: Report, remedy: str) -> ProjectError:
    errors = [case.message for case in named(report) if case.status is Status.ERROR]
    tail = "\n".join((errors[0] if errors else report.output).strip().splitlines()[-15:])[-1500:]
    return ProjectError(f"{cause}\n{tail}\n" if tail else cause, remedy)
