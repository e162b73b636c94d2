"""`mergewright doctor` checks each thing that a run depends on."""

from collections.abc import AsyncIterator
from dataclasses import asdict

from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.terminal import emit, out, plain
from orchestrator.onboarding.collisions import check_names
from orchestrator.onboarding.diagnosis import Diagnosis, diagnosed

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}
_INDENT = " " * 17


def doctor(
    repo: options.Repo = ".",
    check: options.Check = None,
    no_sandbox: options.NoSandbox = False,
    as_json: options.Json = False,
) -> None:
    """Check git, the database, the sandbox, the key and models, the forge and the test command.

    Each model gets one request of a few tokens. Nothing is written to the forge. Exit status 2
    means that a check failed.
    """

    async def run() -> int:
        failed = False
        async for name, found in _examine(repo, check, no_sandbox):
            failed |= found.status == "failed"
            if as_json:
                emit({"check": name} | asdict(found))
            else:
                _print(name, found)
        return Exit.SETUP if failed else Exit.OK

    execute(run())


async def _examine(
    repo: str, check: str | None, no_sandbox: bool
) -> AsyncIterator[tuple[str, Diagnosis]]:
    yield "packages", (packages := await diagnosed(check_names()))
    try:
        from orchestrator.onboarding.doctor import Doctor
    except ImportError:
        if packages.status == "failed":  # That is why, and it has been said.
            return
        raise
    async for each in Doctor(repo, check, no_sandbox=no_sandbox).examine():
        yield each


def _print(name: str, found: Diagnosis) -> None:
    first, *rest = found.detail.splitlines()
    status = plain(f"{found.status:<8}", _STYLES[found.status])
    out.print(status + plain(f"{name:<9}", "bold") + plain(first))
    for line in (*rest, *found.remedy.splitlines()):
        out.print(plain(_INDENT + line))
