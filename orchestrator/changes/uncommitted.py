"""This module turns the user's working tree into a commit that only the mirror holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from worktrees.confined import Confined
from worktrees.errors import InputError
from worktrees.git.mirror import Mirror
from worktrees.git.working_tree import WorkingTree
from worktrees.pool.pool import Pool


class NothingToJudge(InputError):
    """The working tree has the same files as its base."""


@dataclass(frozen=True)
class UncommittedWork:
    fork: str
    """Where it branched off."""
    head: str
    tree: str
    unfiltered: Sequence[str]
    root: Path

    async def commit(self, pool: Pool, warn: Callable[[str], None]) -> str:
        """A commit that holds all of it. Its filters run in the pool's sandbox."""
        mirror = pool.mirror
        tree, failures = await pool.filters.clean(self.tree, self.unfiltered, Confined(self.root))
        for why, paths in failures.items():  # A filter may be what keeps a secret from the model.
            warn(f"{why}\nYour edits to {', '.join(sorted(paths)[:10])} are left out.")
            tree = await mirror.overlay(tree, self.head, paths)
        await _require_change(mirror, self.fork, tree)
        if tree == await mirror.tree_of(self.head):
            return self.head
        return await mirror.commit(tree, [self.head], "Uncommitted changes")


async def read_working_tree(mirror: Mirror, base: str | None) -> UncommittedWork:
    """The work since it branched off `base`, or off the trunk."""
    if mirror.checkout is None:
        raise InputError(f"{mirror.source} has no working tree.", "Name the ref to judge.")
    work, head = await WorkingTree.find(mirror.checkout), await mirror.resolve(None)
    tree, pack, unfiltered = await work.snapshot(head)
    if base is None:
        fork = await work.fork_point(head)
    elif not (fork := await mirror.merge_base(await mirror.resolve(base), head) or ""):
        raise InputError(
            f"The checked-out commit and {base} have unrelated histories.",
            "Name the commit that it was written on with --base, or deepen a shallow clone.",
        )
    await _require_change(mirror, fork, tree)
    if tree != await mirror.tree_of(head):
        await mirror.unpack(pack)
    return UncommittedWork(fork, head, tree, unfiltered, work.root)


async def _require_change(mirror: Mirror, fork: str, tree: str) -> None:
    if tree == await mirror.tree_of(fork):
        raise NothingToJudge(
            f"There is nothing to judge: the working tree has no changes since {fork[:12]}.",
            "Edit something, name a branch (with `--no-review` if you have no key), "
            "or judge the last commit with `--base HEAD~1`.",
        )
