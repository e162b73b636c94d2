"""This module finds other work: failed CI on the default branch, and tasks a command prints.

Each is filed as an issue when its turn comes, so that its attempts have a place to be kept.
"""

import asyncio
import hashlib
import subprocess
from collections.abc import Sequence

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from orchestrator.bot.thread.text import inert, one_line
from orchestrator.config.bot import SweepOptions
from orchestrator.forge.protocol import Forge
from orchestrator.forge.values import Thread
from worktrees.errors import MachineError

COMMAND_SECONDS = 300
MAX_OUTPUT = 2**20


class FiledTask(BaseModel, frozen=True, coerce_numbers_to_str=True):
    id: str = Field(min_length=1)
    title: str = Field(min_length=1)
    body: str = ""
    labels: tuple[str, ...] = ()
    """They rank it, and are not applied."""
    occasion: str = ""
    """A task whose issue was closed is filed again only when this differs."""

    @property
    def _stem(self) -> str:
        return f"<!-- mergewright task {_digest(self.id)} "

    @property
    def _marker(self) -> str:
        return f"{self._stem}{_digest(self.occasion)} -->"

    def issue_among(self, filed: Sequence[Thread]) -> Thread | None:
        still_open = (each for each in filed if each.open and each.body.startswith(self._stem))
        same = (each for each in filed if each.body.startswith(self._marker))
        return next(still_open, None) or next(same, None)

    async def file(self, forge: Forge) -> Thread:
        body = f"{self._marker}\n{inert(self.body, 20_000)}".strip()
        return await forge.open_issue(one_line(self.title, 200), body)


async def find_tasks(forge: Forge, options: SweepOptions) -> list[FiledTask]:
    tasks = await _red_branch(forge) if options.red_branch else []
    if options.tasks_command:
        tasks += await asyncio.to_thread(_printed, options.tasks_command)
    return list({task.id: task for task in tasks}.values())


async def _red_branch(forge: Forge) -> list[FiledTask]:
    branch = forge.repository.default_branch
    tip = await forge.tip(branch)
    failures = await forge.failures(tip)
    details = "\n\n".join(f"{each.name}: {inert(each.detail, 2000)}" for each in failures)
    body = f"These checks fail at {tip}:\n\n{details}"
    task = FiledTask(
        id=f"red {branch}",
        title=f"CI fails on {branch}",
        body=body,
        labels=("critical",),
        occasion=tip,
    )
    return [task] if failures else []


def _printed(command: str) -> list[FiledTask]:
    remedy = "It must print a JSON list, or one object a line, each with `id` and `title`."
    try:
        done = subprocess.run(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise MachineError(
            f"`sweep.tasks_command` took over {COMMAND_SECONDS} s.", remedy
        ) from None
    if done.returncode:
        said = one_line(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        raise MachineError(f"`sweep.tasks_command` exited with {done.returncode}. {said}", remedy)
    if len(done.stdout) > MAX_OUTPUT:
        raise MachineError("`sweep.tasks_command` printed more than 1 MiB.", "Print fewer tasks.")
    text = done.stdout.decode("utf-8-sig", errors="replace").strip()
    try:
        if text.startswith("["):
            return TypeAdapter(list[FiledTask]).validate_json(text)
        return [FiledTask.model_validate_json(line) for line in text.split("\n") if line.strip()]
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
        raise MachineError(f"`sweep.tasks_command` printed no tasks: {problem}.", remedy) from None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
