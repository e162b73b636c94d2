"""`mergewright hook` and `mergewright mcp` offer the gate to other agents, editors and git.

A hook runs each time that an agent stops, so slow modules are imported only where they are used.
"""

import asyncio
import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument
from typer import Exit as Leave

from orchestrator.cli import options
from orchestrator.cli.exit_status import Exit
from orchestrator.hosts import agent_hook, installing
from worktrees.errors import InputError, MachineError
from worktrees.git.working_tree import WorkingTree

_NEXT = {
    "claude-code": "The gate looks whenever Claude Code stops after a change.",
    "codex": "Codex runs it only in a project that you trust, once you approve it under /hooks.",
    "git": "The gate looks at each push. `git push --no-verify` passes it by.",
}


def hook(
    action: Annotated[str, Argument(metavar="ACTION", help="`install`, `uninstall` or `run`.")],
    host: Annotated[
        str | None, Argument(metavar="[HOST]", help="`claude-code`, `codex` or `git`.")
    ] = None,
    check: options.Check = None,
    no_sandbox: options.NoSandbox = False,
    quick: options.Quick = False,
) -> None:
    """Have the gate look when an agent says that it is done, or when git pushes. Needs no key.

    `install` and `uninstall` act on this checkout. The host calls `run`, with its event on stdin.
    """
    if action == "run":
        raise Leave(_run(host, check, no_sandbox, quick))
    from orchestrator.cli.execute import execute
    from orchestrator.cli.output.terminal import out, plain

    async def change() -> int:
        if action not in ("install", "uninstall"):
            raise InputError(f"`hook` has no action `{action}`.", "Use install, uninstall or run.")
        if host not in installing.HOSTS:
            cause = f"There is no hook for `{host}`." if host else f"`hook {action}` needs a host."
            raise InputError(cause, "Name claude-code, codex or git. Others can use `mcp`.")
        if quick and host == "git":
            raise InputError(
                "A push is never let through on a quick verdict.", "Leave out --quick."
            )
        work = await WorkingTree.find(Path.cwd())
        if action == "install":
            flags = [*(["--check", check] if check else []), *["--no-sandbox"] * no_sandbox]
            path = await installing.install(work, host, flags + ["--quick"] * quick)
            undo = f"To undo this: mergewright hook uninstall {host}"
            out.print(plain(f"Installed in {path}\n{_NEXT[host]}\n{undo}"))
        else:
            held = installing.uninstall(work, host)
            out.print(plain(f"Removed from {held}" if held else "That hook is not installed."))
        return Exit.OK

    execute(change())


def _run(host: str | None, check: str | None, no_sandbox: bool, quick: bool) -> int:
    """Never status 2, which an agent takes as an order to carry on."""
    try:
        data = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        if host == "git":
            return asyncio.run(_before_push(data.decode(errors="replace"), check, no_sandbox))
        event = agent_hook.read_event(data)
        answer = agent_hook.answer(event, check=check, no_sandbox=no_sandbox, quick=quick)
        if reply := asyncio.run(answer):
            print(json.dumps(reply))
    except Exception as error:
        from orchestrator.cli.execute import explain

        explain(error)
        print("Mergewright has judged nothing, and stops nothing.", file=sys.stderr)
        return Exit.OK if host == "git" else Exit.FAILED
    return Exit.OK


async def _before_push(updates: str, check: str | None, no_sandbox: bool) -> int:
    from orchestrator.cli.output.stages import showing_stages
    from orchestrator.cli.output.summary import print_judgement
    from orchestrator.cli.output.terminal import coloured, out, plain
    from orchestrator.gate.findings import Weight
    from orchestrator.hosts.git_hook import judge_push

    async with showing_stages():
        async for branch, result in judge_push(updates, check=check, no_sandbox=no_sandbox):
            out.print(coloured(result.verdict) + plain(f" {branch}", "bold"))
            print_judgement(result)
            if result.weighing(Weight.VETO, Weight.HOLD):
                out.print("Mergewright stopped the push. To push it as it is: git push --no-verify")
                return Exit.NEEDS_PERSON
    return Exit.OK


def mcp(
    repo: options.Repo = ".", check: options.Check = None, no_sandbox: options.NoSandbox = False
) -> None:
    """Serve the gate over MCP on stdio, as the tool `verify`. Needs no key."""
    if not find_spec("mcp"):
        raise MachineError(
            "The MCP library is not installed.",
            "Install Mergewright with its extra: mergewright[mcp].",
        )
    from orchestrator.hosts.mcp_server import build_server

    build_server(repo, check=check, no_sandbox=no_sandbox).run()
