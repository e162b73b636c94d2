"""The gate judges a change: it decides what to read, which tests to run, and in which order."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.concurrency import running, together
from orchestrator.gate.behaviour.rivals import compare_rivals
from orchestrator.gate.change_kind import Expectation
from orchestrator.gate.conclusion import Demands, conclude
from orchestrator.gate.exercise.reach import Reach
from orchestrator.gate.exercise.stage import examine
from orchestrator.gate.exercise.tracing import check_traced, tracer_for
from orchestrator.gate.findings import Difference, Finding, Judgement, QuickRun
from orchestrator.gate.kinds import Kind, arrange
from orchestrator.gate.policy import Policy
from orchestrator.gate.quick.changed_code import CannotKnow
from orchestrator.gate.quick.stage import run_quickly
from orchestrator.gate.reading.edited_tests import EditedTests, read_edits
from orchestrator.gate.reading.generated import find_generated
from orchestrator.gate.reading.inertness import find_inert
from orchestrator.gate.reading.patch import Patch, load
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.rules.history import check_history
from orchestrator.gate.rules.paths import is_too_large
from orchestrator.gate.rules.ride_along.public_api import check_api
from orchestrator.gate.running import old_tests, regressions
from orchestrator.gate.running.baseline import Baseline, Baselines, differs
from orchestrator.gate.running.cases import is_red
from orchestrator.gate.running.check_runner import (
    BuildFailure,
    CheckRunner,
    ChosenTests,
    Version,
    count_run,
    named,
)
from orchestrator.gate.running.comparison import Comparison, Depth, compare
from orchestrator.gate.running.doubts import in_doubt
from orchestrator.gate.running.lint import check_lint
from orchestrator.gate.running.report_cache import CachedReport
from orchestrator.gate.running.trial import Trial
from orchestrator.gate.running.versions import Versions, combine, with_tests
from worktrees.checks.report import Report
from worktrees.checks.run import distinct_passes
from worktrees.pool.pool import Pool

MAX_SHIFTS = 200


class Gate:
    def __init__(
        self,
        pool: Pool,
        cache: Path,
        *,
        timeout: float,
        hunk_seconds: float,
        limiter: asyncio.Semaphore,
    ) -> None:
        self._mirror = pool.mirror
        self._project = pool.project
        self.policy = Policy(pool.project.policy)
        self._hunk_seconds = hunk_seconds
        self._runs = CheckRunner(pool, timeout, limiter)
        self._baselines = Baselines(self._runs, cache)
        self._unchecked = pool.project.check == ("none",)

    @property
    def check_runs(self) -> int:
        return self._runs.count

    async def baseline(self, base: str) -> Baseline:
        if self._unchecked:
            return Baseline(tests_run=0, failing=(), seconds=0)
        report = await self._baselines.report(await self._version(base), self._runs)
        failing = tuple(case.id for case in report.cases.values() if is_red(case))
        return Baseline(
            tests_run=count_run(report),
            failing=failing,
            seconds=report.seconds,
            exit_code=report.exit_code,
            output=report.output,
            distinct_passes=distinct_passes(named(report)),
        )

    async def inspect(
        self, base: str, candidate: str, *, scope: Sequence[str] = ("**",)
    ) -> tuple[Finding, ...]:
        """Only what needs no test run."""
        patch = await load(self._mirror, self._project, base, candidate)
        return (await self._conclude(patch, Comparison(), Demands(scope))).findings

    async def inspect_history(self, base: str, tip: str) -> tuple[Finding, ...]:
        """Credentials in the commits before the tip. Taking one out later does not unpublish it."""
        return arrange(
            self.policy.weigh(await check_history(self._mirror, self._project, base, tip))
        )

    async def judge(
        self,
        base: str,
        candidate: str,
        *,
        depth: Depth = Depth.FULL,
        scope: Sequence[str] = ("**",),
        rerun: bool = True,
        pool: Pool | None = None,
        base_pool: Pool | None = None,
        expect: Expectation | None = Expectation.FIX,
        quick: bool = False,
    ) -> Judgement:
        """`candidate` contains `base`. Without `rerun`, a newly red test gets no second chance.

        For a change that installs other packages, the base runs in `base_pool` and all else in
        `pool`. Each defaults to the gate's own. With no `expect`, each kind of change is asked for
        its own evidence. Nothing may land on a `quick` judgement, which leaves tests out.
        """
        if landing := depth is Depth.MERGE:
            depth, expect = Depth.FULL if self.policy.needs_whole_gate else depth, None
        patch = await load(self._mirror, self._project, base, candidate)
        runs = self._runs.part(pool, {await self._version(base): base_pool or self._runs.pool})
        results = Comparison()
        if patch.files:
            versions = await combine(self._mirror, patch)
            async with running([check_lint(runs, self._project.lint, versions)]) as (lint,):
                if quick and depth is Depth.FULL and not (landing or self._unchecked):
                    results = await self._test_quickly(runs, patch, versions, rerun)
                else:
                    results = await self._test(runs, patch, versions, depth, rerun)
                results.findings += await lint
        same_packages = runs.pool is (base_pool or self._runs.pool)
        demands = Demands(scope, expect, lands_on_old_packages=landing and same_packages)
        judgement = await self._conclude(patch, results, demands)
        shifts = judgement.shifts[:MAX_SHIFTS]
        return judgement.model_copy(update={"shifts": shifts, "check_runs": runs.count})

    async def passes(self, candidate: str, tests_from: str, base: str) -> bool:
        """Whether the candidate's source passes the tests that `tests_from` changed."""
        patch = await load(self._mirror, self._project, base, tests_from)
        edits = await in_background(read_edits, patch)
        if self._unchecked or not (edits or patch.having(FileRole.SUPPORT)):
            return True
        source, tests = await self._version(candidate), await self._version(tests_from)
        start = await self._version(base)
        mixed = await with_tests(self._mirror, patch, source, tests)
        before, after = await together(
            [self._baselines.report(start, self._runs), self._runs.check(mixed, _files(edits))]
        )
        red = [case.id for case in after.cases.values() if is_red(case)]
        if isinstance(before, CachedReport) and not all(map(is_red, map(before.cases.get, red))):
            known = [before.cases[test] for test in red if test in before.cases]
            if len(known) == len(red):
                only = ChosenTests.of(known)
                before = await self._baselines.confirmed(start, self._runs, before, only)
        return after.complete and all(is_red(before.cases.get(test)) for test in red)

    async def disagreements(self, first: str, second: str, base: str) -> list[Difference]:
        """Calls on which two candidates differ, with the first one's result as `before`."""
        if self._unchecked or not self._hunk_seconds:
            return []
        return await compare_rivals(self._runs, base, first, second, self._hunk_seconds)

    async def _version(self, commit: str) -> Version:
        return Version(commit, await self._mirror.tree_of(commit))

    async def _conclude(self, patch: Patch, results: Comparison, demands: Demands) -> Judgement:
        inert = await find_inert(self._mirror, patch) if results.inert is None else results.inert
        results.findings += await check_api(self._mirror, patch)
        if is_too_large(patch, self._project):
            paths = (file.path for file in patch.files)
            patch = replace(patch, generated=await find_generated(self._mirror, patch.base, paths))
        return await in_background(conclude, patch, self._project, inert, results, demands)

    async def _test_quickly(
        self, runs: CheckRunner, patch: Patch, versions: Versions, rerun: bool
    ) -> Comparison:
        seconds = self._hunk_seconds
        try:
            return await run_quickly(runs, self._baselines, patch, versions, seconds, rerun=rerun)
        except CannotKnow as reason:
            fallback = QuickRun(fallback=str(reason))
        return replace(await self._test(runs, patch, versions, Depth.FULL, rerun), quick=fallback)

    async def _test(
        self, runs: CheckRunner, patch: Patch, versions: Versions, depth: Depth, rerun: bool
    ) -> Comparison:
        if self._unchecked:
            return Comparison(await self._build_only(runs, patch, versions))
        edits = await in_background(read_edits, patch)
        by_path = {path: edit for edit in edits for path in edit.file.paths}
        everywhere = await in_background(old_tests.reaches_every_test, patch, edits)
        only = _files(edits) if depth is Depth.CONTRACT and not everywhere else None
        # A change that reaches every test could hide one that a cached report happens to lack.
        baseline = self._baselines.fresh if everywhere else self._baselines.report
        on_base = asyncio.ensure_future(baseline(versions.base, runs))
        examines = depth is Depth.FULL and self._hunk_seconds > 0
        tracer = await in_background(tracer_for, patch) if examines else None
        jobs: list[Awaitable[Report]] = [
            on_base,
            check_traced(runs, on_base, versions.candidate, tracer, only),
        ]
        if everywhere and versions.old_tests.tree != versions.base.tree:
            jobs.append(runs.check_beside(on_base, versions.old_tests))
        before, after, *whole = await together(jobs)
        only = only if after.selected else None

        async def against(report: Report) -> Comparison:
            if only:
                kept = {test: case for test, case in report.cases.items() if case.file in by_path}
                report = report.model_copy(update={"cases": kept})
            trial = Trial(runs, patch, by_path, versions, report, after)
            crossed = whole[0] if whole else None
            return await compare(trial, crossed, depth, rerun=rerun)

        results = await against(before)
        if isinstance(before, CachedReport) and (trial := results.trial):
            reaching = Reach(trial, tracer.reached).tests() if tracer and tracer.is_whole else None
            doubtful = in_doubt(trial, results.findings, reaching) if rerun else []
            doubtful = None if _lacks_edited_tests(before, edits) else doubtful
            old_files = tuple(edit.file.old_path for edit in edits if not edit.file.is_new)
            if doubtful != [] and (old_files or not only):
                again = trial.choose(doubtful) if doubtful else None
                again = ChosenTests(old_files) if only else again
                now = await self._baselines.confirmed(versions.base, runs, before, again)
                if differs(before, now):
                    results = await against(now)
        if results.reusable:
            await self._baselines.keep_for(versions.candidate, runs, after)
        if tracer:
            await examine(results, tracer, self._hunk_seconds)
        return results

    async def _build_only(
        self, runs: CheckRunner, patch: Patch, versions: Versions
    ) -> list[Finding]:
        findings = []
        if not patch.docs_only:
            findings.append(Kind.UNCHECKED.found("The change is unproven: the check is `none`."))
        if self._project.build:
            after = await runs.check(versions.candidate)
            if isinstance(after, BuildFailure) and (await runs.check(versions.base)).complete:
                findings += regressions.check_report(Report(), after)
        return findings


def _lacks_edited_tests(report: Report, edits: Sequence[EditedTests]) -> bool:
    """Whether the change may have altered or removed an old test that the report does not list."""
    listed = {(case.file, case.name) for case in report.cases.values()}
    return any(
        listed.isdisjoint({(edit.file.old_path, test.name), (None, test.name)})
        for edit in edits
        for test in edit.old.values()
        if edit.shared or test.name in edit.touched
    )


def _files(edits: Sequence[EditedTests]) -> ChosenTests | None:
    files = sorted(edit.file.path for edit in edits if edit.file.new_bytes is not None)
    return ChosenTests(tuple(files)) if files else None
