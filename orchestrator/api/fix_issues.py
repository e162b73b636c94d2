"""`fix` turns issues into proven branches."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack, overload

from orchestrator.api.issues import read_issue
from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, engine_turn, open_mirror, open_runtime
from orchestrator.api.results import FixResult
from orchestrator.api.waiting import wait_for_runs
from orchestrator.bot.forges import Forges
from orchestrator.changes.merge_queue import check_target
from orchestrator.flow.work.attempts import worker_for
from orchestrator.insight.reports import run_object
from orchestrator.records.request import Request
from orchestrator.records.run import Run
from orchestrator.runtime.runtime import Runtime
from orchestrator.secrets.redaction import redact_value
from worktrees.errors import InputError
from worktrees.git.branches import Branches
from worktrees.git.mirror import Mirror

MAX_CANDIDATES = 16


class FixOptions(TypedDict, total=False):
    """The keywords of `fix`, which has two signatures. `run_issues` gives their defaults."""

    repo: TextOrPath
    base: str | None
    into: str | None
    pr: bool
    check: str | None
    jobs: int | None
    model: str | None
    max_hops: int | None
    deadline: str | float | None
    max_steps: int | None
    max_cost: float | None
    candidates: int
    approve_plan: bool
    diagnose: bool
    worker: str | None
    worker_cmd: str | None
    no_sandbox: bool
    detach: bool
    observer: Observer


@dataclass(frozen=True)
class FixFlags:
    """The flags, sorted by what they settle."""

    repo: str
    base: str | None
    check: str | None
    limits: dict[str, object]
    request: dict[str, Any]


@overload
async def fix(issues: TextOrPath, **options: Unpack[FixOptions]) -> FixResult: ...  # type: ignore[overload-overlap]
@overload
async def fix(issues: Sequence[TextOrPath], **options: Unpack[FixOptions]) -> list[FixResult]: ...
async def fix(
    issues: TextOrPath | Sequence[TextOrPath], **options: Unpack[FixOptions]
) -> FixResult | list[FixResult]:
    """Turn each issue into a branch with proof. One issue gives one result, and a list a list."""
    if isinstance(issues, str | os.PathLike):
        return (await fix([issues], **options))[0]
    runs = await run_issues(list(issues), **options)
    return [redact_value(FixResult.model_validate(run_object(run))) for run in runs]


async def run_issues(
    issues: Sequence[TextOrPath],
    *,
    repo: TextOrPath = ".",
    base: str | None = None,
    into: str | None = None,
    pr: bool = False,
    check: str | None = None,
    jobs: int | None = None,
    model: str | None = None,
    max_hops: int | None = None,
    deadline: str | float | None = None,
    max_steps: int | None = None,
    max_cost: float | None = None,
    candidates: int = 1,
    approve_plan: bool = False,
    diagnose: bool = False,
    worker: str | None = None,
    worker_cmd: str | None = None,
    no_sandbox: bool = False,
    detach: bool = False,
    observer: Observer = SILENT,
) -> list[Run]:
    """Start a run for each issue and, unless they are detached, wait until all have stopped."""
    if not issues:
        raise InputError("There is nothing to fix.", "Give at least one issue.")
    if not 1 <= candidates <= MAX_CANDIDATES:
        raise InputError(f"--candidates is {candidates}.", f"Give 1 to {MAX_CANDIDATES}.")
    limits = {"max_hops": max_hops, "max_steps": max_steps, "max_cost": max_cost}
    kind = {"into": into, "pr": pr, "diagnose": diagnose, "approve_plan": approve_plan}
    hands = {"candidates": candidates, "model": model, "worker": worker, "worker_cmd": worker_cmd}
    flags = FixFlags(
        os.fspath(repo), base or into, check, {**limits, "deadline": deadline}, kind | hands
    )
    turn = nullcontext() if detach else engine_turn()
    async with turn, open_runtime(no_sandbox=no_sandbox, jobs=jobs) as (runtime, forges):
        if not detach:
            runtime.check_model(model=model)
        mirror = await open_mirror(runtime.repositories, forges, flags.repo)
        requests = await _requests(runtime, forges, mirror, issues, flags, observer)
        worker_for(requests[0])  # A wrong name is refused before `setup`, which may take minutes.
        if detach:
            runs = [await runtime.submit(request) for request in requests]
            for run in runs:
                observer.run_left(run)
            return runs
        runtime.repositories.progress = observer.progress
        await runtime.prepare_agents(model=model)
        async with runtime.services.open_repository(mirror, requests[0].target):
            runs = [await runtime.submit(request) for request in requests]
            return await wait_for_runs(runtime, runs, observer)


async def _requests(
    runtime: Runtime,
    forges: Forges,
    mirror: Mirror,
    arguments: Sequence[TextOrPath],
    flags: FixFlags,
    observer: Observer,
) -> list[Request]:
    issues = [await read_issue(argument, forges, mirror) for argument in arguments]
    told_by_the_run = len(mirror.warnings)
    target = await runtime.repositories.target(
        mirror, flags.base, check=flags.check, limits=flags.limits
    )
    for warning in mirror.warnings[told_by_the_run:]:
        observer.warning(warning)
    requests = [Request(issue=issue, target=target, **flags.request) for issue in issues]
    request = requests[0]
    if sum(map(bool, (request.into, request.pr, request.diagnose))) > 1:
        raise InputError("--into, --pr and --diagnose exclude each other.", "Give one of them.")
    if request.into:
        await check_target(Branches(mirror), request.into, target.project, unsigned=True)
    if await mirror.has_uncommitted():
        observer.note("uncommitted edits are not part of the base.")
    return [await forges.link(each, mirror) for each in requests]
