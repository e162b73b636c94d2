"""Runs a command's coroutine, and turns its end, its errors and signals into an exit status."""

import asyncio
import io
import signal
import sys
from collections.abc import Coroutine
from enum import IntEnum
from typing import Any, NoReturn

import typer

from orchestrator.cli.terminal import err, plain
from worktrees.errors import GitError, SetupError


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    SETUP = 2
    NEEDS_PERSON = 3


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

    try:
        status = asyncio.run(guarded())
    except asyncio.CancelledError:
        status = 128 + received[0]
    except SetupError as error:
        status = _complain(error.cause, error.remedy)
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except (GitError, OSError) as error:
        status = _complain(str(error), "Check the disk's free space and permissions.")
    raise typer.Exit(status)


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
