"""This module compares the `lint` commands on the candidate and on the base."""

import re
from collections.abc import Sequence

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.running.check_runner import CheckRunner
from orchestrator.gate.running.versions import Versions
from worktrees.errors import ProjectError

# How a shell, Python, make, npm and git say that they lack what a command names.
_CANNOT_RUN = re.compile(
    r"^\S*sh: .*(not found|No such file or directory|Permission denied|bad interpreter.*)$"
    r"|^\S*python[\d.]*: (No module named|can't open file)"
    r"|^make.*( Error 12[67]$|No rule to make target)"
    r"|^npm (error|ERR!) (Missing script|code ENOTCACHED|could not determine executable)"
    r"|fatal: (ambiguous argument|bad revision|Not a valid object name)"
    r"|Could not find the branch to compare to",
    re.MULTILINE,
)


async def check_lint(
    runs: CheckRunner, commands: Sequence[str], versions: Versions
) -> list[Finding]:
    red = await runs.lint(versions.candidate, commands) if commands else {}
    already = await runs.lint(versions.base, red) if red else {}
    for command, output in already.items():
        # A command that the change itself brings may well be missing from the base.
        if _CANNOT_RUN.search(output) and _CANNOT_RUN.search(red[command]):
            tail = "\n".join(output.strip().splitlines()[-10:])[-1500:]
            raise ProjectError(
                f"The lint command `{command}` cannot run, so it checks nothing.\n{tail}\n",
                "Install what it calls, or have `setup` do so, or correct `lint` in "
                "mergewright.toml. $MERGEWRIGHT_BASE names the commit to compare with.",
            )
    return [
        Kind.ALREADY_RED.found(f"`{command}` fails on the base as well.")
        if command in already
        else Kind.LINT_RED.found(f"`{command}` fails, and passes on the base.", evidence=output)
        for command, output in red.items()
    ]
