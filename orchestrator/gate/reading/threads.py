"""`in_background` runs read-only work in a thread that never makes Ctrl-C wait."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Parameters = TypeVarTuple("Parameters")


async def in_background(work: Callable[[*Parameters], T], *arguments: *Parameters) -> T:
    """Like `asyncio.to_thread`, but the process does not wait for it to exit.

    So it is only for work that writes nothing, and whose input is bounded.
    """
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work(*arguments))
            except BaseException as error:
                result.set_exception(error)

    threading.Thread(target=run, name="reading", daemon=True).start()
    return await asyncio.wrap_future(result)
