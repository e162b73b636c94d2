"""This module merges as the user's git would, with their merge drivers run in the sandbox."""

import shlex

from worktrees.git.attributes import attribute_values
from worktrees.git.command import settings_as_variables, split
from worktrees.git.merge import Merged, merge
from worktrees.pool.inner_git import LARGEST_FILE, SECONDS
from worktrees.pool.pool import Pool

_MERGE = "git merge-tree --write-tree -z --name-only --no-messages"


async def merge_with_drivers(pool: Pool, ours: str, theirs: str) -> Merged:
    """A file stays in conflict if its driver says so, or cannot run."""
    mirror, drivers = pool.mirror, pool.mirror.config.merge_drivers
    merged = await merge(mirror, ours, theirs)
    if not (merged.conflicts and drivers):
        return merged
    named = await attribute_values(mirror, ours, "merge", merged.conflicts)
    default = mirror.config.values.get("merge.default")
    if not (driven := [path for path in merged.conflicts if named.get(path, default) in drivers]):
        return merged
    settings = mirror.config.merging | {
        f"merge.{name}.{key}": value for name in drivers for key, value in drivers[name].items()
    }
    env, resolved = settings_as_variables(settings), {}
    async with pool.lease(pool.base) as worktree:
        out = shlex.quote(str(worktree.scratch_inside))
        command = f"{_MERGE} {ours} {theirs} > {out}/merge"
        done = await worktree.run(command, timeout=SECONDS, env=env, limit=1000)
        if done.timed_out or done.exit_code not in (0, 1):
            return merged
        tree, *conflicts = split(worktree.lease.read("scratch/merge", LARGEST_FILE)) or [""]
        # Only the drivers' own files are taken from the sandbox's result.
        for path in set(driven) - set(conflicts) if tree else ():
            read = f"git cat-file blob {shlex.quote(f'{tree}:{path}')} > {out}/file"
            if not (await worktree.run(read, timeout=SECONDS)).exit_code:
                resolved[path] = worktree.lease.read("scratch/file", LARGEST_FILE)
    left = tuple(path for path in merged.conflicts if path not in resolved)
    return Merged(tree=await mirror.replace(merged.tree, resolved), conflicts=left)
