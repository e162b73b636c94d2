"""`mergewright verify` judges what merging a ref into the base would give."""

from typing import Annotated

from typer import Argument, Option

from orchestrator import api
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.observer import TerminalObserver
from orchestrator.cli.output.summary import print_judgement, print_remarks
from orchestrator.cli.output.terminal import coloured, emit, field, out, plain
from orchestrator.gate.findings import Decision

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
    expect: Annotated[
        str | None,
        Option(metavar="fix", help="Ask for proof whatever the kind of change, as --issue does."),
    ] = None,
    install: options.Install = False,
    config: Annotated[
        str | None, Option(metavar="FILE", help="Use this in place of the base's mergewright.toml.")
    ] = None,
) -> None:
    """Judge what merging REF into the base would give: the gate, then the verifier.

    Where REF is the checked-out commit, the base defaults to main or master.
    """

    async def run() -> int:
        result = await api.verify(
            ref,
            repo=repo,
            base=base,
            issue=issue,
            expect=expect,
            no_review=no_review,
            check=check,
            install=install,
            config=config,
            no_sandbox=no_sandbox,
            observer=TerminalObserver(as_json),
        )
        if as_json:
            emit({"verdict": result.verdict} | result.model_dump(mode="json"))
        else:
            _print(ref, result)
        return _STATUS[result.verdict]

    execute(run())


def _print(ref: str, result: api.VerifyResult) -> None:
    out.print(coloured(result.verdict) + plain(f" {ref}", "bold"))
    print_judgement(result, result.review)
    print_remarks(result.review)
    if review := result.review:
        for blocker in review.blockers:
            field("Blocking", f"{blocker.summary}\n{blocker.evidence}")
            if blocker.command:
                field("Command", blocker.command)
        for doubt in review.doubts:
            field("Doubt", doubt)
        field("Verifier", f"{review.evidence}\nconfidence {review.confidence:.2f}")
        field("Cost", f"${result.cost:.2f}")
