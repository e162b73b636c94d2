"""A process's background tasks are supervised here, so that none of them fails in silence."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from orchestrator.concurrency import running
from worktrees.errors import SetupError

log = logging.getLogger(__name__)
GIVE_UP_SECONDS = 60.0
"""How long an essential task may meet nothing but bugs before it stops the process."""
STALL_SECONDS = 30.0

Chore = Callable[[], Awaitable[object]]


class Background:
    def __init__(self) -> None:
        self._failing: dict[str, str] = {}
        self._busy_since: dict[str, float] = {}

    def unhealthy(self) -> dict[str, str]:
        """Each task that is not doing its job, with "failing" or "stalled"."""
        now = time.monotonic()
        stalled = [name for name, since in self._busy_since.items() if now - since > STALL_SECONDS]
        return dict.fromkeys(stalled, "stalled") | dict.fromkeys(self._failing, "failing")

    def repeating(
        self, name: str, step: Chore, seconds: float, *, retry: float = 0, essential: bool = True
    ) -> AbstractAsyncContextManager[None]:
        """Take `step` again and again beside the caller, resting for `seconds` in between, or for
        `retry` after a failure. A task that is not `essential` may be slow, and never gives up."""
        return vital(name, lambda: self._repeat(name, step, seconds, retry or seconds, essential))

    async def _repeat(
        self, name: str, step: Chore, seconds: float, retry: float, essential: bool
    ) -> None:
        first_bug = math.inf
        try:
            while True:
                if essential:
                    self._busy_since[name] = time.monotonic()
                error = await failure_of(step)
                self._busy_since.pop(name, None)
                self._note(name, error)
                if error is None or isinstance(error, SetupError):  # An outage is waited out.
                    first_bug = math.inf
                elif essential:
                    first_bug = min(first_bug, time.monotonic())
                    if time.monotonic() - first_bug >= GIVE_UP_SECONDS:
                        raise error
                await asyncio.sleep(retry if error else seconds)
        finally:
            self._busy_since.pop(name, None)
            self._failing.pop(name, None)

    def _note(self, name: str, error: Exception | None) -> None:
        """Only a change is logged, since a step may be taken several times a second."""
        before = self._failing.pop(name, None)
        if error is not None:
            self._failing[name] = repr(error)
            if before != repr(error):
                log_failure(f"The {name} failed, and will try again.", error)
        elif before:
            log.warning("The %s works again.", name)


@asynccontextmanager
async def vital(name: str, work: Chore) -> AsyncIterator[None]:
    """Do `work` beside the caller. If it fails, the caller is interrupted and gets its error."""
    caller, failure = asyncio.current_task(), None
    assert caller

    async def watch() -> None:
        nonlocal failure
        if failure := await failure_of(work):
            log.error("The %s has failed, so this process stops.", name)
            caller.cancel()

    try:
        async with running([watch()]):
            yield
    except asyncio.CancelledError:
        if failure is None:
            raise
        caller.uncancel()
    if failure:
        raise failure


async def failure_of(step: Chore) -> Exception | None:
    """Take a step, and give what it raised. Only a real cancellation or an exit passes through."""
    try:
        await step()
    except Exception as error:
        failure = error
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # The engine raises these, and so does a cancelled future.
        failure = RuntimeError(f"a background task was ended by {error!r}")
        failure.__cause__ = error
    else:
        return None
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError from failure
    return failure


def log_failure(what: str, error: Exception) -> None:
    if isinstance(error, SetupError | OSError):
        log.warning("%s %s", what, error)
    else:
        log.error("%s This is a bug in Mergewright. Please report it.", what, exc_info=error)
