"""`cherry_pick` applies a commit to another parent, without a checkout."""

from worktrees.git.merge import merge
from worktrees.git.mirror import Mirror


async def cherry_pick(
    mirror: Mirror, commit: str, onto: str, author: tuple[str, str]
) -> str | None:
    """The new commit, or `onto` if that has the change already. None if the two conflict."""
    tree, parent = await mirror.tree_of(onto), await mirror.git("rev-parse", f"{commit}^")
    # Giving both sides one parent makes it the base. `merge-tree --merge-base` needs git 2.40.
    merged = await merge(mirror, await mirror.commit(tree, [parent], "Target"), commit)
    if merged.conflicts:
        return None
    if merged.tree == tree:
        return onto
    message = await mirror.git("log", "-1", "--format=%B", commit)
    return await mirror.commit(merged.tree, [onto], message, author=author)
