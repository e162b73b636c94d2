"""`mergewright merge` tests refs together, and moves a branch to the commit that passed."""

from typing import Annotated

from typer import Argument, Option

from orchestrator import api
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.observer import TerminalObserver
from orchestrator.cli.output.terminal import coloured, emit, field, out, plain
from orchestrator.gate.kinds import Kind


def merge(
    refs: Annotated[list[str], Argument(metavar="REF...", help="Earlier ones win.")],
    into: Annotated[
        str | None, Option(metavar="BRANCH", help="Default: the checked-out branch.")
    ] = None,
    repo: options.Repo = ".",
    check: options.Check = None,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
    install: options.Install = False,
    method: Annotated[
        str, Option(metavar="merge|squash|rebase", help="How each ref's commits land.")
    ] = "merge",
    accept: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="Let holds of this kind land, in your name. Repeat for more."),
    ] = None,
) -> None:
    """Test the refs together, and move the branch to exactly the commit that passed.

    Needs no key. Exits 0 if all landed, 3 if the rest only need a person, and otherwise 1.
    """

    async def run() -> int:
        landing = await api.merge(
            refs,
            into=into,
            repo=repo,
            check=check,
            method=method,
            accept=accept,
            install=install,
            no_sandbox=no_sandbox,
            observer=TerminalObserver(as_json),
        )
        if as_json:
            emit(landing.model_dump(mode="json"))
        else:
            _print(landing)
        if all(refusal.needs_human for refusal in landing.rejected):
            return Exit.NEEDS_PERSON if landing.rejected else Exit.OK
        return Exit.FAILED

    execute(run())


def _print(landing: api.MergeResult) -> None:
    for ref in landing.merged:
        out.print(coloured("merged") + plain(f" {ref}", "bold"))
    for refusal in landing.rejected:
        word = "needs_human" if refusal.needs_human else "rejected"
        out.print(coloured(word) + plain(f" {refusal.ref}", "bold") + plain(f": {refusal.reason}"))
    for each in landing.accepted:
        for finding in each.findings:
            field("Accepted", f"{finding.kind} in {each.ref}, by {each.by}: {finding.fact}")
    for finding in landing.findings:
        field("Finding", coloured(finding.weight) + plain(f" {finding.message}"))
    for warning in landing.warnings:
        field("Warning", warning)
    moved = "stays at" if landing.commit == landing.start else f"moved from {landing.start[:10]} to"
    field("Branch", f"{landing.into} {moved} {landing.commit[:10]}")
    if landing.tests_run:
        field("Tests", f"{landing.tests_run} ran on that commit")
    field("Checks", f"{landing.check_runs} run in all")
    held = {
        each.kind
        for refusal in landing.rejected
        if refusal.needs_human
        for each in refusal.findings
    }
    kinds = {Kind.DEPENDENCIES_CHANGED if kind == Kind.NOT_INSTALLED else kind for kind in held}
    if flags := " ".join(f"--accept {kind}" for kind in sorted(kinds)):
        field("Next", f"Read what is held. To land it, merge again with {flags}")
