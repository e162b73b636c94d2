"""A bare repository ignores a tree's `.gitattributes`. This module makes git read them."""

import tempfile
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from worktrees.git.command import Git, join, split
from worktrees.git.mirror import Mirror


@asynccontextmanager
async def attributed(mirror: Mirror, rev: str) -> AsyncIterator[Git]:
    """The mirror's git, in a folder that holds the attribute files of `rev` and nothing else."""
    if not (files := await _attribute_files(mirror, rev)):
        yield mirror.git
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        yield replace(
            mirror.git, folder=Path(folder), env={**mirror.git.env, "GIT_WORK_TREE": folder}
        )


async def attribute_values(
    mirror: Mirror, rev: str, attribute: str, paths: Collection[str] | None = None
) -> dict[str, str]:
    """The attribute's value for each path that has one. The default is every file of `rev`."""
    texts = [mirror.rules.attributes, *(await _attribute_files(mirror, rev)).values()]
    if not any(f"{attribute}=".encode() in text for text in texts):
        return {}
    asked = join(await mirror.entries(rev) if paths is None else paths)
    async with attributed(mirror, rev) as git:
        fields = split(await git.raw("check-attr", "-z", "--stdin", attribute, stdin=asked))
    pairs = zip(fields[::3], fields[2::3], strict=True)
    return {path: value for path, value in pairs if value not in ("unspecified", "set", "unset")}


async def _attribute_files(mirror: Mirror, rev: str) -> dict[str, bytes]:
    names = [
        path
        for path, entry in (await mirror.entries(rev)).items()
        if path.rpartition("/")[2] == ".gitattributes"
        and entry.mode.startswith("100")
        and {"..", "", ".git"}.isdisjoint(path.split("/"))  # A forged tree may hold such names.
    ]
    return await mirror.read_many(rev, names)
