"""`execute` runs a command's coroutine, and maps its result, error or signal to an exit status."""

import asyncio
import io
import logging
import secrets
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NoReturn

import typer

from orchestrator.bugs import report_bug
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.terminal import err, plain
from worktrees.errors import GitError, SetupError


def execute(command: Coroutine[Any, Any, int]) -> NoReturn:
    """A signal cancels the command, with the signal as the cancellation's argument."""
    received: list[signal.Signals] = []
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may lack a character of an issue.
        sys.stdout.reconfigure(errors="backslashreplace")

    async def guarded() -> int:
        task = asyncio.ensure_future(command)

        def stop(number: signal.Signals) -> None:
            received.append(number)
            task.cancel(number)

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        asyncio.get_running_loop().set_exception_handler(_report_stray)
        return await task

    log, handler = logging.getLogger("orchestrator"), _PlainLog()
    log.addHandler(handler)
    try:
        status = asyncio.run(guarded())
    except asyncio.CancelledError as error:
        if not received:
            raise RuntimeError("the command was cancelled, and by no signal") from error
        status = 128 + received[0]
    except (SetupError, GitError, OSError) as error:
        status = explain(error)
    finally:
        log.removeHandler(handler)
    raise typer.Exit(status)


def explain(error: Exception) -> int:
    """Tell the user what ended a command, and give its exit status."""
    if isinstance(error, SetupError):
        return _complain(error.cause, error.remedy)
    if isinstance(error, GitError | OSError):
        return _complain(str(error), "Check the disk's free space and permissions.")
    home = None
    with suppress(Exception):  # Reading the settings may be the very thing that failed.
        # Not at the top: `doctor` must start when another package shadows `agents`.
        from orchestrator.config.settings import load_settings

        home = load_settings().home
    _complain(report_bug(error, home, secrets.token_hex(4)), "")
    return Exit.BUG


class _PlainLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(plain(self.format(record)))


def _report_stray(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A write that was left running by a cancellation may still fail, and is no bug of ours."""
    if isinstance(error := context.get("exception"), SetupError):
        _complain(error.cause, error.remedy)
    else:
        loop.default_exception_handler(context)


def _complain(cause: str, remedy: str) -> int:
    err.print(plain("error: ", "bold red") + plain(cause))
    if remedy:
        err.print(plain(remedy))
    return Exit.SETUP
