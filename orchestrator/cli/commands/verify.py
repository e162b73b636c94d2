"""`mergewright verify`."""

from typing import Annotated

from typer import Argument, Option

from orchestrator.changes.verify import Verification, default_base, gate_ref
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.foreground import open_runtime
from orchestrator.cli.issues import read_issue
from orchestrator.cli.output.summary import print_judgement
from orchestrator.cli.output.terminal import coloured, emit, err, field, one_line, out, plain
from orchestrator.dispatch.review_ref import review_ref
from orchestrator.gate.findings import Decision, Weight
from worktrees.errors import SetupError

_STATUS = {
    Decision.ACCEPTED: Exit.OK,
    Decision.REJECTED: Exit.FAILED,
    Decision.NEEDS_HUMAN: Exit.NEEDS_PERSON,
}


def verify(
    ref: Annotated[str, Argument(metavar="REF", help="The branch or commit to judge.")],
    repo: options.Repo = ".",
    base: options.Base = None,
    issue: Annotated[
        str | None,
        Option("--issue", metavar="ISSUE", help="What it is for. Default: its commit messages."),
    ] = None,
    no_review: Annotated[bool, Option("--no-review", help="Only the gate. Needs no key.")] = False,
    check: options.Check = None,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
) -> None:
    """Judge what merging REF into the base would give: the gate, then the verifier.

    Where REF is the checked-out commit, the base defaults to main or master.
    """

    async def run() -> int:
        async with open_runtime(no_sandbox=no_sandbox) as (runtime, forges):
            mirror = await runtime.repositories.mirror(repo, await forges.auth_header(repo))
            await mirror.resolve(ref)
            start = base or await default_base(mirror, ref)
            target = await runtime.repositories.target(mirror, start, check=check)
            purpose = None if issue is None else await read_issue(issue, forges, mirror)
            if not no_review:
                try:
                    await runtime.prepare_agents()
                except SetupError as error:
                    remedy = f"{error.remedy} `--no-review` runs only the gate."
                    raise SetupError(error.cause, remedy) from None
            async with runtime.repositories.open(mirror, target) as repository:
                for warning in (*mirror.warnings, *repository.pool.warnings):
                    err.print(plain(f"warning: {warning}"))
                if await mirror.has_uncommitted():
                    err.print("warning: Only commits are judged, and not your uncommitted edits.")
                err.print(one_line(f"checking {ref} with: {'; '.join(target.project.check)}"))
                result = await gate_ref(repository, target.base, ref)
                if not no_review:
                    result = await review_ref(runtime.services, repository, target, result, purpose)
        if as_json:
            rest = result.model_dump(mode="json", exclude={"judgement"})
            emit({"verdict": result.verdict} | result.judgement.model_dump(mode="json") | rest)
        else:
            _print(ref, result)
        return _STATUS[result.verdict]

    execute(run())


def _print(ref: str, result: Verification) -> None:
    out.print(coloured(result.verdict) + plain(f" {ref}", "bold"))
    print_judgement(result.judgement)
    against = result.judgement.weighing(Weight.VETO) or result.judgement.weighing(Weight.HOLD)
    for finding in [finding for finding in against if finding.evidence][:3]:
        field("Evidence", "\n".join(finding.evidence.splitlines()[-12:]))
    if review := result.review:
        for blocker in review.blockers:
            field("Blocking", f"{blocker.summary}\n{blocker.evidence}")
        for doubt in review.doubts:
            field("Doubt", doubt)
        field("Verifier", f"{review.evidence}\nconfidence {review.confidence:.2f}")
        field("Cost", f"${result.cost:.2f}")
