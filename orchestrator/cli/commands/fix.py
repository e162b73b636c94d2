"""`mergewright fix` turns each issue into a branch that has passed the gate."""

from typing import Annotated

from typer import Argument, Option

from orchestrator.api.fix_issues import MAX_CANDIDATES, run_issues
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.observer import TerminalObserver
from orchestrator.cli.output.summary import exit_status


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
    model: options.Model = None,
    max_hops: options.MaxHops = None,
    deadline: options.Deadline = None,
    max_steps: options.MaxSteps = None,
    max_cost: options.MaxCost = None,
    candidates: Annotated[
        int,
        Option(min=1, max=MAX_CANDIDATES, metavar="N", help="Parallel attempts at each contract."),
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

    async def run() -> int:
        runs = await run_issues(
            issues,
            repo=repo,
            base=base,
            into=into,
            pr=pr,
            check=check,
            jobs=jobs,
            model=model,
            max_hops=max_hops,
            deadline=deadline,
            max_steps=max_steps,
            max_cost=max_cost,
            candidates=candidates,
            approve_plan=approve_plan,
            diagnose=diagnose,
            worker=worker,
            worker_cmd=worker_cmd,
            no_sandbox=no_sandbox,
            detach=detach,
            observer=TerminalObserver(as_json),
        )
        return Exit.OK if detach else exit_status(runs)

    execute(run())
