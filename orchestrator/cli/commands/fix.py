"""`mergewright fix`."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

from orchestrator.bot.forges import Forges
from orchestrator.changes.merge_queue import check_target
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.foreground import attend, open_runtime
from orchestrator.cli.issues import read_issue
from orchestrator.cli.output.terminal import err, plain
from orchestrator.concurrency import running
from orchestrator.flow.attempts import worker_for
from orchestrator.records.request import Request
from orchestrator.runtime.runtime import Runtime
from worktrees.errors import SetupError
from worktrees.git.branches import Branches
from worktrees.git.mirror import Mirror


@dataclass(frozen=True)
class FixFlags:
    """The flags, sorted by what they settle."""

    repo: str
    base: str | None
    check: str | None
    limits: dict[str, object]
    request: dict[str, Any]


def fix(
    issues: Annotated[
        list[str],
        Argument(metavar="ISSUE...", help="Text, a file, - for stdin, or an issue number or URL."),
    ],
    repo: options.Repo = ".",
    base: options.Base = None,
    into: Annotated[
        str | None, Option(metavar="BRANCH", help="Build on this branch and land on it.")
    ] = None,
    pr: Annotated[bool, Option("--pr", help="Push the branch and open a pull request.")] = False,
    check: options.Check = None,
    jobs: options.Jobs = None,
    model: Annotated[str | None, Option(metavar="ID", help="Plans and works.")] = None,
    max_hops: options.MaxHops = None,
    deadline: options.Deadline = None,
    max_steps: options.MaxSteps = None,
    max_cost: options.MaxCost = None,
    candidates: Annotated[
        int, Option(min=1, max=16, metavar="N", help="Parallel attempts at each contract.")
    ] = 1,
    approve_plan: Annotated[
        bool, Option("--approve-plan", help="Stop for approval of the plan.")
    ] = False,
    diagnose: Annotated[
        bool, Option("--diagnose", help="Investigate and report; change nothing.")
    ] = False,
    worker: Annotated[
        str | None, Option(metavar="NAME", help="An outside worker: claude, codex or mini.")
    ] = None,
    worker_cmd: Annotated[
        str | None, Option(metavar="CMD", help="A shell line as the worker; orders on stdin.")
    ] = None,
    no_sandbox: options.NoSandbox = False,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Turn each issue into a branch, with proof that it fixes the issue and breaks nothing."""
    limits = {"max_hops": max_hops, "max_steps": max_steps, "max_cost": max_cost}
    kind = {"into": into, "pr": pr, "diagnose": diagnose, "approve_plan": approve_plan}
    hands = {"candidates": candidates, "model": model, "worker": worker, "worker_cmd": worker_cmd}
    wishes = FixFlags(repo, base or into, check, {**limits, "deadline": deadline}, kind | hands)

    async def run() -> int:
        async with open_runtime(no_sandbox=no_sandbox, jobs=jobs) as (runtime, forges):
            if not detach:
                runtime.check_model()
            mirror = await runtime.repositories.mirror(repo, await forges.auth_header(repo))
            requests = await _requests(runtime, forges, mirror, issues, wishes)
            if detach:
                runs = [await runtime.submit(request) for request in requests]
                return await attend(runtime, runs, as_json=as_json, detach=True)
            worker_for(requests[0])
            await runtime.prepare_agents()
            warming = running([runtime.services.model.warm_up()])
            async with warming, runtime.repositories.open(mirror, requests[0].target):
                runs = [await runtime.submit(request) for request in requests]
                return await attend(runtime, runs, as_json=as_json)

    execute(run())


async def _requests(
    runtime: Runtime, forges: Forges, mirror: Mirror, arguments: list[str], wishes: FixFlags
) -> list[Request]:
    issues = [await read_issue(argument, forges, mirror) for argument in arguments]
    told_by_the_run = len(mirror.warnings)
    target = await runtime.repositories.target(
        mirror, wishes.base, check=wishes.check, limits=wishes.limits
    )
    for warning in mirror.warnings[told_by_the_run:]:
        err.print(plain(f"warning: {warning}"))
    requests = [Request(issue=issue, target=target, **wishes.request) for issue in issues]
    request = requests[0]
    if sum(map(bool, (request.into, request.pr, request.diagnose))) > 1:
        raise SetupError("--into, --pr and --diagnose exclude each other.", "Give one of them.")
    if request.into:
        await check_target(Branches(mirror), request.into, target.project, unsigned=True)
    if await mirror.has_uncommitted():
        err.print("note: uncommitted edits are not part of the base.")
    return [await forges.link(each, mirror) for each in requests]
