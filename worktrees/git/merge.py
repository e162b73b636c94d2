"""This module makes three-way merges without a checkout."""

from dataclasses import replace

from pydantic import BaseModel

from worktrees.errors import GitError, InputError
from worktrees.git.attributes import attributed
from worktrees.git.command import split
from worktrees.git.mirror import Mirror

# No driver runs on the host. In its place this marks the clashes, and reports a conflict.
_UNRESOLVED = "git merge-file --zdiff3 -L ours -L base -L theirs %A %O %B; exit 1"


class Merged(BaseModel, frozen=True):
    """With conflicts, `tree` holds the files with their markers."""

    tree: str
    conflicts: tuple[str, ...]


async def merge(mirror: Mirror, ours: str, theirs: str) -> Merged:
    """Under the attributes of `ours`. A file that needs one of the user's drivers conflicts."""
    settings = {**mirror.git.settings, **mirror.config.merging, "merge.conflictStyle": "zdiff3"}
    settings |= {f"merge.{name}.driver": _UNRESOLVED for name in mirror.config.merge_drivers}
    async with attributed(mirror, ours) as git:
        reply = await replace(git, settings=settings).attempt(
            *("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"),
            *("--end-of-options", ours, theirs),
        )
    if "unrelated histories" in reply.error:
        shallow = (mirror.path / "shallow").exists()
        raise InputError(
            f"{ours[:12]} and {theirs[:12]} have unrelated histories.",
            "This is a shallow clone: run `git fetch --unshallow`."
            if shallow
            else "Name refs that share a commit.",
        )
    if reply.code not in (0, 1) or not reply.out:  # A bad revision exits 1, as a conflict does.
        raise GitError(f"git merge-tree failed: {reply.error}")
    tree, *paths = split(reply.out)
    conflicts = tuple(dict.fromkeys(filter(None, paths)))
    # A folder renamed two ways conflicts without naming a file.
    return Merged(tree=tree, conflicts=conflicts or ((".",) if reply.code else ()))
