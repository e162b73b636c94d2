"""`mergewright verify` judges the working tree, a ref, or the last commits."""

from typing import Annotated

from typer import Argument, Option

from orchestrator import api
from orchestrator.api.history import replay_history
from orchestrator.api.judging import refuse_with_last
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.history import report_history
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
    ref: Annotated[
        str | None, Argument(metavar="[REF]", help="A branch or commit. Default: the working tree.")
    ] = None,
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
    last: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Judge the last N commits, and suggest a policy."),
    ] = None,
    markdown: Annotated[
        str | None, Option(metavar="FILE", help="Write the report that the bot would post.")
    ] = None,
    sarif: Annotated[
        str | None, Option(metavar="FILE", help="Write the findings as SARIF.")
    ] = None,
    quick: options.Quick = False,
) -> None:
    """Judge what merging REF into the base would give: the gate, then the verifier.

    With no REF, judge the working tree, new files included, against where it branched off.
    Nothing in it changes, and without a key the gate runs alone.

    Where REF is the checked-out commit, the base defaults to main or master.
    """

    async def replay(count: int) -> int:
        refuse_with_last(
            base=base, issue=issue, markdown=markdown, sarif=sarif, quick=quick or None
        )
        commits = replay_history(
            ref,
            count,
            repo=repo,
            expect=expect,
            check=check,
            install=install,
            config=config,
            no_sandbox=no_sandbox,
            observer=TerminalObserver(as_json),
        )
        return await report_history(commits, as_json=as_json)

    async def run() -> int:
        result = await api.verify(
            ref,
            repo=repo,
            base=base,
            issue=issue,
            expect=expect,
            no_review=no_review,
            quick=quick,
            markdown=markdown,
            sarif=sarif,
            check=check,
            install=install,
            config=config,
            no_sandbox=no_sandbox,
            observer=TerminalObserver(as_json),
        )
        if as_json:
            emit({"verdict": result.verdict} | result.model_dump(mode="json"))
        else:
            _print(ref or "working tree", result)
        return _STATUS[result.verdict]

    execute(replay(last) if last else run())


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
