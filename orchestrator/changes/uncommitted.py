"""This module turns the user's working tree into a commit that only the mirror holds."""

from worktrees.errors import InputError
from worktrees.git.mirror import Mirror
from worktrees.git.working_tree import WorkingTree


class NothingToJudge(InputError):
    """The working tree has the same files as its base."""


async def commit_working_tree(mirror: Mirror, base: str | None) -> tuple[str, str]:
    """Where the work branched off `base`, or off the trunk, and a commit that holds all of it."""
    if mirror.checkout is None:
        raise InputError(f"{mirror.source} has no working tree.", "Name the ref to judge.")
    work, head = await WorkingTree.find(mirror.checkout), await mirror.resolve(None)
    tree, pack = await work.snapshot(head)
    if base is None:
        fork = await work.fork_point(head)
    elif not (fork := await mirror.merge_base(await mirror.resolve(base), head) or ""):
        raise InputError(
            f"The checked-out commit and {base} have unrelated histories.",
            "Name the commit that it was written on with --base, or deepen a shallow clone.",
        )
    if tree == await mirror.tree_of(fork):
        raise NothingToJudge(
            f"There is nothing to judge: the working tree has no changes since {fork[:12]}.",
            "Edit something, name a branch, or judge the last commit with `--base HEAD~1`.",
        )
    if tree == await mirror.tree_of(head):
        return fork, head
    await mirror.unpack(pack)
    return fork, await mirror.commit(tree, [head], "Uncommitted changes")
