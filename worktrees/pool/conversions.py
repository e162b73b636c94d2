"""Git's own conversions (line endings, `ident`, encodings) are made here, apart from any filter.

Git makes them before a smudge filter, and after a clean filter.
"""

import tempfile
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from worktrees.confined import Confined
from worktrees.git.command import Git, join
from worktrees.git.mirror import Mirror

ATTRIBUTES = ".gitattributes"


@asynccontextmanager
async def fresh_checkout(
    mirror: Mirror, rev: str, paths: Collection[str], within: Path | None = None
) -> AsyncIterator[Git]:
    """Git in a temporary work tree that holds these files of `rev`, and goes by its attributes."""
    entries = await mirror.entries(rev)
    wanted = {*paths, *(path for path in entries if path.endswith(ATTRIBUTES))}
    lines = (f"{entries[path].mode} {entries[path].id}\t{path}" for path in wanted)
    with tempfile.TemporaryDirectory(dir=within) as folder:
        fresh = Path(folder, "tree")
        fresh.mkdir()
        env = {**mirror.git.env, "GIT_WORK_TREE": str(fresh), "GIT_INDEX_FILE": f"{folder}/index"}
        git = replace(mirror.git, folder=fresh, env=env)
        await git("update-index", "--add", "-z", "--index-info", stdin=join(lines))
        await git("checkout-index", "-z", "--stdin", stdin=join(paths))
        yield git


async def as_checked_out(mirror: Mirror, rev: str, paths: Collection[str]) -> dict[str, bytes]:
    if not paths:
        return {}
    async with fresh_checkout(mirror, rev, paths) as git:
        return {path: (git.folder / path).read_bytes() for path in paths}


async def as_added(mirror: Mirror, rev: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """What `git add` would store for these contents, under the attributes of `rev`."""
    async with fresh_checkout(mirror, rev, ()) as git:
        for path, content in files.items():
            Confined(git.folder).write(path, content)
        await git("update-index", "--add", "-z", "--stdin", stdin=join(files))
        return await mirror.read_many(await git("write-tree"), files)
