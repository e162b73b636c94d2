"""The bash tool runs a command in the sandbox."""

from functools import partial

from pydantic import Field

from agents.models.model import Arguments
from agents.protocols import Workspace
from agents.tools.forms import ExactForm, fill, schema_of
from agents.tools.tool import Tool, ToolError

CANNOT_START = (126, 127)
"""Bash's exit statuses for a program that it could not run."""


class Command(ExactForm, frozen=True):
    command: str = Field(min_length=1)
    timeout: float = Field(300, gt=0, description="Seconds. Raise it for a slow build or suite.")


async def _run(arguments: Arguments, workspace: Workspace) -> str:
    form = fill(Command, arguments)
    worktree = await workspace.open()
    scratch = {"SCRATCH": str(worktree.scratch_inside)}
    done = await worktree.run(form.command, timeout=form.timeout, env=scratch)
    lines = [done.output.removesuffix("\n") or "(no output)"]
    if done.dropped:
        lines.append(f"[{done.dropped} more bytes from the middle were not kept at all]")
    if done.timed_out:
        lines.append(f"[Killed after {form.timeout:g} s. Run less, or pass a longer `timeout`.]")
    elif done.exit_code:
        lines.append(f"[exit status {done.exit_code}]")
    # A red test is an answer. A command that never ran to its end is an error.
    if done.timed_out or done.exit_code in CANNOT_START:
        raise ToolError("\n".join(lines))
    return "\n".join(lines)


BASH = Tool(
    name="bash",
    description=(
        "Run a bash command and get its stdout and stderr together, with the exit status if it is "
        "not 0. Each call is a new shell that starts at the repository's root: files persist, but "
        "`cd`, variables and background processes do not. There is no network and no terminal."
    ),
    schema=schema_of(Command),
    call=_run,
    validate=partial(fill, Command),
    writes=True,
)
