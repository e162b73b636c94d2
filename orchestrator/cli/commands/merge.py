"""`mergewright merge`."""

from typing import Annotated

from typer import Argument, Option

from orchestrator.changes.landing import Landing
from orchestrator.changes.merge_queue import MergeQueue, check_target
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.foreground import open_runtime
from orchestrator.cli.output.terminal import coloured, emit, err, field, one_line, out, plain
from worktrees.errors import SetupError
from worktrees.git.branches import Branches


def merge(
    refs: Annotated[list[str], Argument(metavar="REF...", help="Earlier ones win.")],
    into: Annotated[
        str | None, Option(metavar="BRANCH", help="Default: the checked-out branch.")
    ] = None,
    repo: options.Repo = ".",
    check: options.Check = None,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
) -> None:
    """Test the refs together, and move the branch to exactly the commit that passed.

    Needs no key. Exits 0 if all landed, 3 if the rest only need a person, and otherwise 1.
    """

    async def run() -> int:
        async with open_runtime(no_sandbox=no_sandbox) as (runtime, forges):
            mirror = await runtime.repositories.mirror(repo, await forges.auth_header(repo))
            branch, branches = into or await mirror.default_branch(), Branches(mirror)
            if branch is None:
                raise SetupError("No branch is checked out.", "Name the target with --into.")
            commits = {ref: await mirror.resolve(ref) for ref in refs}
            target = await runtime.repositories.target(
                mirror, await branches.tip(branch), check=check
            )
            await check_target(branches, branch, target.project)
            author = runtime.settings.commit.name, runtime.settings.commit.email
            async with runtime.repositories.open(mirror, target) as repository:
                for warning in (*mirror.warnings, *repository.pool.warnings):
                    err.print(plain(f"warning: {warning}"))
                err.print(one_line(f"checking with: {'; '.join(target.project.check)}"))
                queue = MergeQueue(repository, branches, branch, author)
                landing = await queue.land(commits, since=target.base)
        if as_json:
            emit(landing.model_dump(mode="json"))
        else:
            _print(branch, target.base, landing)
        if all(refusal.needs_human for refusal in landing.rejected):
            return Exit.NEEDS_PERSON if landing.rejected else Exit.OK
        return Exit.FAILED

    execute(run())


def _print(branch: str, start: str, landing: Landing) -> None:
    for ref in landing.merged:
        out.print(coloured("merged") + plain(f" {ref}", "bold"))
    for refusal in landing.rejected:
        word = "needs_human" if refusal.needs_human else "rejected"
        out.print(coloured(word) + plain(f" {refusal.ref}", "bold") + plain(f": {refusal.reason}"))
    for finding in landing.findings:
        field("Finding", coloured(finding.weight) + plain(f" {finding.message}"))
    moved = "stays at" if landing.commit == start else f"moved from {start[:10]} to"
    field("Branch", f"{branch} {moved} {landing.commit[:10]}")
    if landing.tests_run:
        field("Tests", f"{landing.tests_run} ran on that commit")
    field("Checks", f"{landing.check_runs} run in all")
    if any(refusal.needs_human for refusal in landing.rejected):
        field("Next", "Read what is held, and merge it with git if you accept it.")
