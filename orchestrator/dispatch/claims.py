"""This module runs what a verifier claims, in clean worktrees that no agent has touched."""

import asyncio
import re
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from agents.models.model import Arguments
from agents.prompting import clipped
from agents.protocols import Workspace
from agents.tools.bash import CANNOT_START
from agents.tools.forms import ExactForm, Text, fill, schema_of
from agents.tools.tool import Tool
from orchestrator.concurrency import together
from worktrees.pool.pool import Pool
from worktrees.pool.worktree import Worktree
from worktrees.sandbox.process import Completed

COMMAND_SECONDS = 120
_PATH = re.compile(r"[\w./-]+")
_IN_SCRATCH = re.compile(r"""\$\{?SCRATCH\}?"?/([\w-][\w.-]*)""")


@dataclass(frozen=True)
class Rerun:
    """What came of a blocking issue's command."""

    status: int | None
    """None if it could not start or did not end, so that it shows nothing either way."""
    account: str
    """Words to follow "it"."""

    @property
    def fails(self) -> bool:
        return bool(self.status)


class Reruns:
    """Runs each command once on the given files."""

    def __init__(self, pool: Pool, commit: str, tree: str) -> None:
        self._pool, self._commit, self._tree = pool, commit, tree
        self._done: dict[tuple[str, str], Rerun] = {}
        self._turn = asyncio.Lock()

    async def run(self, command: str, authors_tree: str = "") -> Rerun:
        """`authors_tree` holds the files as the command's author left them."""
        key = command, authors_tree or self._tree
        async with self._turn:
            if key not in self._done:
                self._done[key] = await self._run(*key)
        return self._done[key]

    async def _run(self, command: str, authors_tree: str) -> Rerun:
        changes = await self._pool.mirror.changes(self._tree, authors_tree)
        own = {change.path for change in changes if change.status == "A"}
        async with self._pool.lease(self._commit, self._tree) as worktree:
            done = await worktree.run("bash -n", timeout=10, stdin=command.encode(errors="replace"))
            if done.exit_code:
                return Rerun(None, f"cannot start, since it is not valid bash.{_output(done)}")
            done = await _in_shell(worktree, command, COMMAND_SECONDS)
            absent = _absent(worktree, command, own) if done.exit_code else None
        if done.timed_out:
            return Rerun(None, f"did not end in {COMMAND_SECONDS} s. For a hang, use `timeout`.")
        if absent:
            return Rerun(None, f"cannot start: a clean copy has no {absent}.{_output(done)}")
        if done.exit_code in CANNOT_START:
            return Rerun(None, f"cannot start (exit status {done.exit_code}).{_output(done)}")
        return Rerun(done.exit_code, f"exits with status {done.exit_code}.{_output(done)}")


def _absent(worktree: Worktree, command: str, own: set[str]) -> str | None:
    """A file of its author's that the command names and has not made. Without that file it would
    fail for ever, whatever was mended."""
    command = command.replace(str(worktree.scratch_inside), "$SCRATCH")
    for name in _IN_SCRATCH.findall(command):
        if not worktree.lease.kind(worktree.scratch / name):
            return f"$SCRATCH/{name}"
    words = {word.removeprefix("./") for word in _PATH.findall(command)}
    named = sorted(path for path in own if any(_may_mean(word, path) for word in words))
    return next((path for path in named if not worktree.files.kind(worktree.path / path)), None)


def _may_mean(word: str, path: str) -> bool:
    """Whether the word is the path, as seen from any folder, or as a Python module."""
    is_module = path.endswith(".py") and word == path.removesuffix(".py").replace("/", ".")
    return is_module or f"/{path}".endswith(f"/{word}") or word.endswith(f"/{path}")


class CompareArguments(ExactForm, frozen=True):
    script: Text = Field(min_length=1, description="Bash. Put code in a here-document.")
    timeout: float = Field(COMMAND_SECONDS, gt=0, description="Seconds for each side.")


def compare_tool(pool: Pool, base: str, tree: str) -> Tool:
    async def on(files: str, form: CompareArguments) -> Completed:
        async with pool.lease(base, files) as worktree:
            return await _in_shell(worktree, form.script, form.timeout)

    async def compare(arguments: Arguments, _: Workspace) -> str:
        form = fill(CompareArguments, arguments)
        old, new = map(_result, await together(on(files, form) for files in (base, tree)))
        if old == new:
            return f"The old and the new code give the same: {new}"
        return f"They differ.\n\nThe old code: {old}\n\nThe new code: {new}"

    return Tool(
        name="compare",
        description=(
            "Run one script on the old code and on the new, and see both results. Each runs at "
            "the root of a clean copy, without your edits or scratch files."
        ),
        schema=schema_of(CompareArguments),
        call=compare,
        validate=partial(fill, CompareArguments),
    )


async def _in_shell(worktree: Worktree, command: str, seconds: float) -> Completed:
    scratch = {"SCRATCH": str(worktree.scratch_inside)}
    return await worktree.run(command, timeout=seconds, env=scratch)


def _result(done: Completed) -> str:
    ending = "killed at the timeout" if done.timed_out else f"exit status {done.exit_code}"
    return f"{ending}\n{done.output.rstrip() or '(no output)'}"


def _output(done: Completed) -> str:
    return f"\n{clipped(done.output.strip(), 2000)}".rstrip()
