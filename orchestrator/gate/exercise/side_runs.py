"""`in_turn` makes many short runs, two at a time, and stops once they have cost enough."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from orchestrator.concurrency import together

AT_ONCE = 2
ALWAYS_RUN = 4
Item = TypeVar("Item")


async def in_turn(
    items: Iterable[Item], run: Callable[[Item], Awaitable[float]], worth: float
) -> None:
    """After the first few, none starts once the runs together have taken `worth` seconds.

    Each says how long it took, since waiting for a worktree costs nothing.
    """
    waiting, spent = enumerate(items), 0.0

    async def work() -> None:
        nonlocal spent
        for number, item in waiting:
            if number >= ALWAYS_RUN and spent > worth:
                return
            took = await run(item)
            spent += took

    await together(work() for _ in range(AT_ONCE))
