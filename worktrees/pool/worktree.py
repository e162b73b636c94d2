"""`Worktree` runs commands in one leased worktree, and snapshots its files."""

import asyncio
import os
import secrets
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from worktrees.confined import Confined
from worktrees.pool.fifos import never_blocked
from worktrees.pool.tracker import Tracker
from worktrees.sandbox.process import Completed
from worktrees.sandbox.sandbox import Grant, Launch, Sandbox
from worktrees.slot import Slot

_LONGEST_ARGUMENT = 100_000  # Linux allows 128 KiB.


class Worktree:
    """`path` and `scratch` are on the host. Commands see them as `inside` and `scratch_inside`.

    Commands write to both, so the host reaches them only through `files` and `lease`.
    """

    def __init__(self, slot: Slot, sandbox: Sandbox, grant: Grant, tracker: Tracker) -> None:
        self.path = slot.tree
        self.inside = sandbox.tree_inside(slot)
        self.scratch = slot.lease / "scratch"
        self.scratch_inside = sandbox.lease_inside(slot) / "scratch"
        self.files = Confined(slot.tree)
        self.lease = Confined(slot.lease)
        """Holds the scratch folder, which a command may have replaced."""
        self.lease_inside = sandbox.lease_inside(slot)
        self.slot = slot.number
        self._slot = slot
        self._sandbox = sandbox
        self._grant = grant
        self._tracker = tracker
        self._index = asyncio.Lock()
        self.clean: Callable[[str], Awaitable[str]] | None = None
        """Puts a tree through the user's clean filters."""

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] = MappingProxyType({}),
        stdin: bytes = b"",
        limit: int = 2_000_000,
        ports: Sequence[int] = (),
        readable: Sequence[Path] = (),
    ) -> Completed:
        """Run a bash command. Nothing that it starts outlives it.

        `ports` are the host's loopback ports, reachable inside under the same numbers.
        """
        if "\0" in command:
            return Completed(2, "A command cannot hold a NUL character.\n", False, 0, 0.0)
        text = command.encode(errors="replace")
        launch = Launch(os.fsdecode(text), timeout, env, stdin, limit, ports, readable)
        if len(text) <= _LONGEST_ARGUMENT:
            return await self._sandbox.run(self._slot, self._grant, launch)
        name = f"script-{secrets.token_hex(8)}"
        self.lease.write(name, text)
        try:
            launch = replace(launch, command=f"source {shlex.quote(str(self.lease_inside / name))}")
            return await self._sandbox.run(self._slot, self._grant, launch)
        finally:
            self.lease.discard(name)

    async def snapshot(self) -> str:
        """The files as a git tree, less ignored files, caches and dependencies."""
        async with self._index, never_blocked(self.files):
            tree = await self._tracker.snapshot()
        return await self.clean(tree) if self.clean else tree
