"""`mergewright merge` tests refs together, and moves a branch to the commit that passed."""

from typing import Annotated

from typer import Argument, Option

from orchestrator import api
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.output.observer import TerminalObserver
from orchestrator.cli.output.rulings import report_landing, verdict_status
from orchestrator.cli.output.stages import showing_stages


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
        merging = api.merge(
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
        async with showing_stages():
            landing = await merging
        report_landing(landing, as_json=as_json)
        return verdict_status(landing.verdict)

    execute(run())
