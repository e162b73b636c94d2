"""`mergewright respond` handles one forge event as the bot would, and then exits."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Argument, Option

from orchestrator.api.opening import open_runtime
from orchestrator.bot.bot import Bot
from orchestrator.bot.check.gate_only import check_group, check_pull
from orchestrator.bot.queue.queue import PullQueue
from orchestrator.bot.service import follow
from orchestrator.bot.starter import Starter
from orchestrator.bot.webhook_events import Hint, Payload
from orchestrator.cli import options
from orchestrator.cli.execute import execute
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.live import live_view
from orchestrator.cli.output.summary import report
from orchestrator.cli.output.terminal import out, plain
from worktrees.errors import InputError


class Duty(StrEnum):
    EVENT = "event"
    QUEUE = "queue"


class _Telling(logging.Handler):
    told = False

    def emit(self, record: logging.LogRecord) -> None:
        self.told = True
        out.print(plain(record.getMessage()))


def respond(
    event: Annotated[
        Path,
        Argument(metavar="EVENT", envvar="GITHUB_EVENT_PATH", help="A webhook's JSON, in a file."),
    ],
    repo: options.Repo = ".",
    check: options.Check = None,
    no_sandbox: options.NoSandbox = False,
    read_only: Annotated[
        bool,
        Option("--read-only", help="Post nothing: run the gate, and exit with the check's result."),
    ] = False,
    only: Annotated[
        Duty | None,
        Option(help="`event` merges nothing. `queue` only works through the merge queue."),
    ] = None,
) -> None:
    """Do what the bot would do about one event, then exit. This is the bot in a CI job.

    Exits 0 once the event is dealt with. How that went is on the forge. Exits 1 if a merge has
    left a branch on a tree that was not tested. With --read-only, 0 means that the check passes,
    3 that it needs a person, and 1 that it fails.
    """

    async def run() -> int:
        payload, telling, runs = _read(event), _Telling(), dict[str, None]()
        log = logging.getLogger("orchestrator.bot")
        log.setLevel(logging.INFO)
        log.addHandler(telling)
        try:
            async with open_runtime(no_sandbox=no_sandbox) as (runtime, forges):
                starter = await Starter.open(runtime, forges, repo, check)
                runtime.services.listeners.append(lambda run, _: runs.setdefault(run.id))
                hint = payload.hint(starter.forge.repository.name)
                if read_only:
                    return await _judge(starter, hint)
                bot = Bot(starter, merges=only is None)
                queue = PullQueue(starter, takes_orders=False) if only else bot.queue
                if only is Duty.QUEUE:
                    await queue.run()
                elif hint:
                    async with live_view(runtime):
                        await follow(bot, [hint])
                for run_id in runs:
                    report(await runtime.store.runs.get(run_id), as_json=False, advise=False)
        finally:
            log.removeHandler(telling)
        if not (runs or telling.told):
            out.print("The event asks for nothing.")
        return Exit.FAILED if queue.left_untested else Exit.OK

    execute(run())


async def _judge(starter: Starter, hint: Hint | None) -> Exit:
    if hint and hint.commit and hint.queued_for:
        result = await check_group(starter, hint.commit, hint.queued_for, post=False)
    elif hint and hint.thread and (await starter.forge.thread(hint.thread)).is_pull:
        result = await check_pull(starter, await starter.forge.pull(hint.thread), post=False)
    else:
        raise InputError(
            "The event names no pull request or merge group of this repository.",
            "Use --read-only on the events `pull_request` and `merge_group`.",
        )
    if result.passes:
        return Exit.OK
    return Exit.NEEDS_PERSON if result.state == "pending" else Exit.FAILED


def _read(event: Path) -> Payload:
    remedy = "Name a file that holds a webhook's JSON, as GITHUB_EVENT_PATH does."
    try:
        return Payload.model_validate_json(event.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {event}: {error.strerror}.", remedy) from None
    except (ValidationError, UnicodeDecodeError):
        raise InputError(f"{event} is not a forge's event.", remedy) from None
