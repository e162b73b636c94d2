"""This module saves a run's files as git objects, and leases each agent a worktree with them."""

import asyncio
from contextlib import AsyncExitStack, suppress
from types import TracebackType
from typing import Self

from orchestrator.store.runs import ReplacedError
from orchestrator.store.store import Store
from worktrees.errors import GitError, MachineError, SetupError
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.pool.worktree import Worktree


class Snapshots:
    """Pins a run's trees and commits in the mirror. Where machines share only a database, their
    new objects go there too."""

    def __init__(self, store: Store, mirror: Mirror, run_id: str) -> None:
        self._store = store
        self._mirror = mirror
        self._run_id = run_id

    async def keep(self, name: str, object_id: str, *have: str) -> None:
        """`have` names what the object was made from, which is kept already."""
        await self._mirror.pin(f"{self._run_id}/{name.replace('/', '_')}", object_id)
        pack = await self._mirror.pack(object_id, have) if self._store.database.shared else None
        await self._store.checkpoints.add(self._run_id, name, object_id, pack)

    async def latest(self) -> dict[str, str]:
        return await self._store.checkpoints.latest(self._run_id)

    async def fetch(self) -> None:
        """Bring in whatever other machines made, and see that all the run's work is here."""
        for pack in await self._store.checkpoints.packs(self._run_id):
            await self._mirror.unpack(pack)
        kept = "\n".join((await self.latest()).values()).encode()
        if kept and " missing" in await self._mirror.git("cat-file", "--batch-check", stdin=kept):
            raise MachineError(
                f"The work kept for run {self._run_id} is no longer in {self._mirror.path}: "
                "that part of the state folder was deleted or damaged.",
                "Restore it from a backup, or start afresh with `mergewright fix`.",
            )


class LeasedWorkspace:
    """Leases a worktree only when a live step first needs one."""

    def __init__(self, pool: Pool, snapshots: Snapshots, name: str, commit: str, tree: str) -> None:
        self._pool = pool
        self._snapshots = snapshots
        self._name = name
        self._commit = commit
        self._lease = AsyncExitStack()
        self._worktree: Worktree | None = None
        self.tree = tree

    async def open(self) -> Worktree:
        if self._worktree is None:
            lease = self._pool.lease(self._commit, self.tree)
            self._worktree = await self._lease.enter_async_context(lease)
        return self._worktree

    async def checkpoint(self) -> str:
        tree = await (await self.open()).snapshot()
        if tree != self.tree:
            await self._snapshots.keep(self._name, tree, self.tree)
            self.tree = tree
        return tree

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, _: object, __: TracebackType | None
    ) -> None:
        async with self._lease:
            if kind is asyncio.CancelledError and self._worktree:
                # What an interrupted command had written is partial work too.
                with suppress(GitError, SetupError, ReplacedError):
                    await self.checkpoint()
