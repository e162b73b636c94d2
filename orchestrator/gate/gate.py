"""Judges a change: what to read, what to run, and in which order."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from pathlib import Path

from orchestrator.gate import old_tests, proof, regressions
from orchestrator.gate.baseline import Baseline, Baselines
from orchestrator.gate.cases import is_green, is_red
from orchestrator.gate.examples import check_examples
from orchestrator.gate.fates import check_new_tests, check_old_tests
from orchestrator.gate.findings import Finding, Judgement, Proof, Shift, Weight
from orchestrator.gate.hunks import check_hunks
from orchestrator.gate.kinds import Kind, arrange
from orchestrator.gate.reading.credentials import check_credentials, find_secrets, redact
from orchestrator.gate.reading.edits import Edit, read_edits
from orchestrator.gate.reading.inspection import inspect_patch
from orchestrator.gate.reading.patch import Patch, load
from orchestrator.gate.reading.roles import Role
from orchestrator.gate.runs import BUILD_FAILED, Runs, Selection, Version, count_run, named
from orchestrator.gate.trial import Trial
from orchestrator.gate.versions import Versions, combine, with_tests
from orchestrator.tasks import running, together
from worktrees.checks.layout import is_test_file
from worktrees.checks.report import Case, Report
from worktrees.pool import Pool

MAX_SHIFTS = 200
MAX_HISTORY = 100


class Depth(StrEnum):
    CONTRACT = "contract"
    """One of several contracts: only the changed tests, where the runner can select them."""
    FULL = "full"
    MERGE = "merge"
    """The whole suite, in the fewest runs, with no proof asked."""


@dataclass
class _Results:
    findings: list[Finding] = field(default_factory=list)
    proof: list[Case] = field(default_factory=list)
    trial: Trial | None = None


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
        self._hunk_seconds = hunk_seconds
        self._runs = Runs(pool, timeout, limiter)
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
        return Baseline(tests_run=count_run(report), failing=failing, seconds=report.seconds)

    async def inspect(
        self, base: str, candidate: str, *, scope: Sequence[str] = ("**",)
    ) -> tuple[Finding, ...]:
        """Only what needs no test run."""
        patch = await load(self._mirror, self._project, base, candidate)
        return await asyncio.to_thread(self._conclude, patch, scope, _Results())

    async def inspect_history(self, base: str, tip: str) -> tuple[Finding, ...]:
        """Credentials in the commits before the tip. Taking one out later does not unpublish it."""
        span = f"--max-count={MAX_HISTORY}", "--no-merges", "--min-parents=1", f"{base}..{tip}"
        findings: list[Finding] = []
        for commit in (await self._mirror.git("rev-list", *span)).split():
            if commit != tip:
                patch = await load(self._mirror, self._project, f"{commit}^", commit)
                secrets = await asyncio.to_thread(find_secrets, patch)
                findings += check_credentials(patch, secrets, f" in commit {commit[:10]}")
        return arrange(findings)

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
    ) -> Judgement:
        """`candidate` contains `base`. Without `rerun`, a newly red test gets no second chance.

        For a change that installs other packages, the base runs in `base_pool` and all else in
        `pool`. Each defaults to the gate's own.
        """
        patch = await load(self._mirror, self._project, base, candidate)
        runs = self._runs.part(pool, {await self._version(base): base_pool or self._runs.pool})
        results = _Results()
        if patch.files:
            versions = await combine(self._mirror, patch)
            async with running([self._lint(runs, versions)]) as (lint,):
                results = await self._test(runs, patch, versions, depth, rerun)
                results.findings += await lint
        trial = results.trial
        return Judgement(
            findings=await asyncio.to_thread(self._conclude, patch, scope, results),
            proof=Proof(fail_to_pass=tuple(sorted(case.id for case in results.proof))),
            shifts=tuple(islice(_shifts(trial), MAX_SHIFTS)) if trial else (),
            tests_run=count_run(trial.after) if trial else 0,
            check_runs=runs.count,
        )

    async def passes(self, candidate: str, tests_from: str, base: str) -> bool:
        """Whether the candidate's source passes the tests that `tests_from` changed."""
        patch = await load(self._mirror, self._project, base, tests_from)
        edits = await asyncio.to_thread(read_edits, patch)
        if self._unchecked or not (edits or patch.having(Role.SUPPORT)):
            return True
        source, tests = await self._version(candidate), await self._version(tests_from)
        start = await self._version(base)
        mixed = await with_tests(self._mirror, patch, source, tests)
        before, after = await together(
            [self._baselines.report(start, self._runs), self._runs.check(mixed, _files(edits))]
        )
        red = (case for case in after.cases.values() if is_red(case))
        return after.complete and all(is_red(before.cases.get(case.id)) for case in red)

    async def _version(self, commit: str) -> Version:
        return Version(commit, await self._mirror.tree_of(commit))

    def _conclude(
        self, patch: Patch, scope: Sequence[str], results: _Results
    ) -> tuple[Finding, ...]:
        texts = results.trial.texts if results.trial else {}
        suite = {path: text for path, text in texts.items() if is_test_file(path, self._project)}
        secrets = find_secrets(patch)
        read = inspect_patch(patch, self._project, scope, secrets, suite)
        return arrange(redact((*read, *results.findings), secrets))

    async def _lint(self, runs: Runs, versions: Versions) -> list[Finding]:
        commands = self._project.lint
        red = await runs.lint(versions.candidate, commands) if commands else {}
        already = await runs.lint(versions.base, red) if red else {}
        return [
            Kind.ALREADY_RED.found(f"`{command}` fails on the base as well.")
            if command in already
            else Kind.LINT_RED.found(f"`{command}` fails, and passes on the base.", evidence=output)
            for command, output in red.items()
        ]

    async def _test(
        self, runs: Runs, patch: Patch, versions: Versions, depth: Depth, rerun: bool
    ) -> _Results:
        if self._unchecked:
            return _Results(await self._build_only(runs, patch, versions))
        edits = await asyncio.to_thread(read_edits, patch)
        by_path = {path: edit for edit in edits for path in edit.file.paths}
        everywhere = await asyncio.to_thread(old_tests.reaches_every_test, patch, edits)
        only = _files(edits) if depth is Depth.CONTRACT and not everywhere else None
        jobs = [self._baselines.report(versions.base, runs), runs.check(versions.candidate, only)]
        if everywhere and versions.old_tests.tree != versions.base.tree:
            jobs.append(runs.check(versions.old_tests))
        before, after, *whole = await together(jobs)
        if only and after.selected:
            kept = {test: case for test, case in before.cases.items() if case.file in by_path}
            before = before.model_copy(update={"cases": kept})
        trial = Trial(runs, patch, by_path, versions, before, after)
        if unreadable := list(regressions.check_report(before, after)):
            errors = (case for case in named(after) if is_red(case) and not case.name)
            unreadable += trial.findings(Kind.NEWLY_RED, errors, "fails with this change.")
            return _Results(unreadable, trial=trial)
        findings, flaky = await regressions.check_red(trial, rerun=rerun)
        results = _Results(findings, trial=trial)
        if not any(finding.weight is Weight.VETO for finding in findings):
            flaky += await self._cross_examine(trial, results, whole[0] if whole else None, depth)
            if after.complete and not after.selected and not flaky:
                # It may be the next base.
                await self._baselines.keep(versions.candidate.tree, after)
        results.findings += trial.summary(Kind.FLAKY, flaky, "Passed and failed on the same code")
        return results

    async def _build_only(self, runs: Runs, patch: Patch, versions: Versions) -> list[Finding]:
        findings = []
        if not patch.docs_only:
            findings.append(Kind.UNCHECKED.found("The change is unproven: the check is `none`."))
        if self._project.build:
            after = await runs.check(versions.candidate)
            if after.problem == BUILD_FAILED and (await runs.check(versions.base)).complete:
                findings += regressions.check_report(Report(), after)
        return findings

    async def _cross_examine(
        self, trial: Trial, results: _Results, whole: Report | None, depth: Depth
    ) -> list[Case]:
        """Run each side's tests on the other's source. Returns the tests that proved flaky."""
        wants_proof = depth is not Depth.MERGE and not trial.patch.docs_only
        if depth is Depth.FULL:
            await trial.read(trial.after.cases.values())
        crossing = old_tests.on_new_source(trial, whole, thorough=depth is Depth.FULL)
        async with running([crossing]) as (crossed,):
            evidence = await proof.seek(trial) if wants_proof else proof.Evidence()
            on_new = await crossed
        broken, flaky = await old_tests.broken_tests(trial, on_new)
        rewritten = [now for case in broken if is_green(now := trial.successors.get(case.id))]
        await proof.extend(trial, evidence, filter(None, rewritten), confirm=wants_proof)
        results.findings += check_old_tests(trial, on_new, broken, evidence.on_old_source)
        results.findings += (*check_new_tests(trial), *check_examples(trial))
        commands = dict(trial.after.unnamed)
        results.proof = [case for case in evidence.proof if wants_proof and case.id not in commands]
        if not trial.patch.docs_only:
            what = "gives no named results, so only its exit status was compared."
            results.findings += (Kind.NO_NAMED_RESULTS.found(f"`{c}` {what}") for c in commands)
        if wants_proof:
            results.findings += proof.check_proof(trial, evidence)
        if depth is Depth.FULL and results.proof and self._hunk_seconds > 0:
            tests = [trial.after.cases[test] for test in evidence.on_old_source]
            results.findings += await check_hunks(trial, tests, self._hunk_seconds)
        return flaky + evidence.flaky


def _files(edits: Sequence[Edit]) -> Selection | None:
    files = sorted(edit.file.path for edit in edits if edit.file.new_bytes is not None)
    return Selection(tuple(files)) if files else None


def _shifts(trial: Trial) -> Iterator[Shift]:
    for case in trial.after.cases.values():
        old = trial.predecessors.get(case.id)
        if old is None or old.status is not case.status:
            yield Shift(test=case.id, before=old.status if old else None, after=case.status)
    for case in trial.before.cases.values():
        if case.id not in trial.successors:
            yield Shift(test=case.id, before=case.status, after=None)
