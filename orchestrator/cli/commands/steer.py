"""The commands `resume`, `approve`, `reject`, `cancel` and `say` act on an existing run."""

import shlex
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from orchestrator.api.opening import open_runtime
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.foreground import attend
from orchestrator.cli.output.summary import report
from orchestrator.cli.output.terminal import emit, out, plain
from orchestrator.records.request import Issue
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.runtime import control
from orchestrator.runtime.runtime import Runtime
from orchestrator.runtime.steering import Relevance, relevance
from worktrees.errors import InputError

Words = Annotated[str, Argument(metavar="[TEXT]", help="Words for the agents.")]
Act = Callable[[Runtime, str], Awaitable[Run]]


def _read(text: str) -> str:
    """A person's words, under the same rules as an issue's."""
    return Issue.from_text(text).text if text.strip() else ""


async def _carry_on(runtime: Runtime, run_id: str, act: Act, as_json: bool, detach: bool) -> int:
    if not detach and (run := await runtime.store.runs.get(run_id)).state != State.DONE:
        await runtime.prepare_agents(model=run.request.model)
    return await attend(runtime, [await act(runtime, run_id)], as_json=as_json, detach=detach)


def _execute(run_id: str, act: Act, as_json: bool, detach: bool) -> NoReturn:
    async def run() -> int:
        async with open_runtime() as (runtime, _):
            return await _carry_on(runtime, run_id, act, as_json, detach)

    execute(run())


def resume(
    run_id: options.RunId,
    max_hops: options.MaxHops = None,
    deadline: options.Deadline = None,
    max_steps: options.MaxSteps = None,
    max_cost: options.MaxCost = None,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Carry on a run from its record. Only the step that was in flight is repeated."""
    limits = {"max_hops": max_hops, "max_steps": max_steps, "max_cost": max_cost}
    _execute(
        run_id, partial(control.resume, limits=limits | {"deadline": deadline}), as_json, detach
    )


def approve(
    run_id: options.RunId,
    text: Words = "",
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Approve a plan, a held change or a risky call, or grant a stuck contract another hop."""
    _execute(
        run_id, lambda runtime, run: control.approve(runtime, run, _read(text)), as_json, detach
    )


def reject(
    run_id: options.RunId,
    text: Words = "",
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Refuse what a run asks. With TEXT it goes on to act on that; without, it ends."""

    async def run() -> int:
        async with open_runtime() as (runtime, _):
            question = (await runtime.store.runs.get(run_id)).question
            goes_on = _read(text) or (question and question.kind == "call")
            act = partial(control.reject, text=_read(text))
            return await _carry_on(runtime, run_id, act, as_json, detach or not goes_on)

    execute(run())


def cancel(run_id: options.RunId, as_json: options.Json = False) -> None:
    """End a run and its processes, from any shell or machine. Its work is kept."""

    async def run() -> int:
        async with open_runtime() as (runtime, _):
            report(await control.cancel(runtime, run_id), as_json=as_json)
        return Exit.OK

    execute(run())


def say(
    run_id: options.RunId,
    text: Annotated[str, Argument(metavar="TEXT", help="What to tell the run.")],
    amend: Annotated[bool, Option("--amend", help="Add it to the goal without asking.")] = False,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Amend a live run's goal, or answer a run that waits for you and carry it on.

    Exits 3, and passes nothing on, if the words seem to be about something else.
    """

    async def run() -> int:
        if not (words := _read(text)):
            raise InputError("The message is empty.", "Say what the run should do.")
        async with open_runtime() as (runtime, _):
            found = await runtime.store.runs.get(run_id)
            if found.state in ACTIVE:
                return await _steer(runtime, found, words, amend, as_json)
            act = partial(control.answer, text=words)
            return await _carry_on(runtime, run_id, act, as_json, detach)

    execute(run())


async def _steer(runtime: Runtime, run: Run, text: str, amend: bool, as_json: bool) -> int:
    found = Relevance.AMENDS if amend else await relevance(runtime, run, text)
    if found == Relevance.UNSURE and sys.stdin.isatty():
        belongs = typer.confirm("Does this belong to the run's goal?", err=True)
        found = Relevance.AMENDS if belongs else Relevance.NEW_TASK
    if found == Relevance.AMENDS:
        await runtime.store.runs.add_order(run.id, "amend", text)
    as_task = shlex.join(["mergewright", "fix", text])
    as_amendment = shlex.join(["mergewright", "say", run.id, text, "--amend"])
    choice = f"\n  As a new task: {as_task}\n  As part of this one: {as_amendment}"
    told = {
        Relevance.AMENDS: f"The goal of run {run.id} is amended.",
        Relevance.NEW_TASK: f"This looks like a new task, so run {run.id} was not told.{choice}",
        Relevance.UNSURE: f"Does this belong to run {run.id}? It was not told.{choice}",
    }[found]
    if as_json:
        emit({"id": run.id, "decision": found, "message": told})
    else:
        out.print(plain(told))
    return Exit.OK if found == Relevance.AMENDS else Exit.NEEDS_PERSON
