"""`cherry_pick` applies a commit to another parent, without a checkout."""

from worktrees.git.merge import merge
from worktrees.git.mirror import Mirror


async def cherry_pick(
    mirror: Mirror, commit: str, onto: str, author: tuple[str, str]
) -> str | None:
    """The new commit, or `onto` if that has the change already. None if the two conflict."""
    tree = await mirror.tree_of(onto)
    merged = await merge(mirror, await as_sibling(mirror, onto, commit), commit)
    if merged.conflicts:
        return None
    if merged.tree == tree:
        return onto
    message = await mirror.git("log", "-1", "--format=%B", commit)
    return await mirror.commit(merged.tree, [onto], message, author=author)


async def as_sibling(mirror: Mirror, onto: str, commit: str) -> str:
    """A commit with the files of `onto`, whose merge with `commit` is a cherry-pick."""
    # Giving both sides one parent makes it the base. `merge-tree --merge-base` needs git 2.40.
    parent = await mirror.git("rev-parse", f"{commit}^")
    return await mirror.commit(await mirror.tree_of(onto), [parent], "Target")
