"""`mergewright verify` judges the working tree, a ref, or the last commits."""

from typing import Annotated

from typer import Argument, Option

from orchestrator import api
from orchestrator.api.history import replay_history
from orchestrator.api.judging import WORKING_TREE, refuse_with_last
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.output.history import report_history
from orchestrator.cli.output.observer import TerminalObserver
from orchestrator.cli.output.rulings import report_verdict, verdict_status
from orchestrator.cli.output.stages import showing_stages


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

    Where REF is the checked-out commit, the base defaults to main, master or origin/HEAD.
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
        async with showing_stages():
            return await report_history(commits, as_json=as_json)

    async def run() -> int:
        judging = api.verify(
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
        async with showing_stages():
            result = await judging
        report_verdict(ref or WORKING_TREE, result, as_json=as_json)
        return verdict_status(result.verdict)

    execute(replay(last) if last else run())
