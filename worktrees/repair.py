"""Mends a mirror in which a crash or a full disk has left empty or corrupt files."""

import asyncio
import re
import zlib
from pathlib import Path

from worktrees.git import Git
from worktrees.remote import Remote

SIGNS = re.compile(
    r"object file .* is empty|loose object|inflate: |unable to (unpack|parse) \w+ header"
    r"|bad object refs/|broken ref"
)
_EVERY_REF = ("refs/heads/*:refs/source/*", "refs/tags/*:refs/tags/*")
_SINGLE_FETCHES = 20
_CHUNK = 1 << 14


async def repair(git: Git, remote: Remote) -> None:
    """Fetch each damaged loose object again. Refs to what no source has are dropped, since one
    of them would fail every later fetch."""
    for path in git.folder.glob("refs/**/*"):
        if path.is_file() and path.suffix != ".lock" and not path.read_bytes().strip(b"\0"):
            path.unlink()
    files = await asyncio.to_thread(_damaged, git.folder / "objects")
    damaged = {path.parent.name + path.name: path for path in files}
    try:
        for path in files:
            path.unlink()
        lost = await _fetch_again(git, remote, list(damaged))
    except BaseException:
        for path in files:  # An empty file has the next command try again; a missing one would not.
            if not path.exists():
                path.touch()
        raise
    if lost or not damaged:
        await _drop_broken_refs(git)


def _damaged(objects: Path) -> list[Path]:
    return [path for path in objects.glob("??/[0-9a-f]*") if not _inflates(path)]


def _inflates(path: Path) -> bool:
    stream = zlib.decompressobj()
    with path.open("rb") as file:
        try:
            while chunk := file.read(_CHUNK):
                stream.decompress(chunk)
        except zlib.error:
            return False
    return stream.eof and not stream.unused_data


async def _fetch_again(git: Git, remote: Remote, names: list[str]) -> list[str]:
    """Returns what is still missing. A server may refuse all ids, or all for one that it lacks."""
    singles = [[name] for name in names[:_SINGLE_FETCHES]]
    for wanted in (names, [f"+{refspec}" for refspec in _EVERY_REF], *singles):
        if not names:
            break
        if (await remote.fetch(*wanted, options=("--refetch", "--no-tags"))).code:
            await remote.refs("HEAD")  # Raises if the source is only out of reach.
        found = await git("cat-file", "--batch-check", stdin="\n".join(names).encode())
        names = [line.split()[0] for line in found.splitlines() if line.endswith(" missing")]
    return names


async def _drop_broken_refs(git: Git) -> None:
    whole: list[str] = []
    for line in (await git("for-each-ref", "--format=%(objectname) %(refname)")).splitlines():
        name, ref = line.split(" ", 1)
        # A run's pin stays while its commits do: its other files may be worth having.
        depth = () if ref.startswith("refs/mergewright/") else ("--objects",)
        walk = "\n".join([name, *whole]).encode()
        if (await git.attempt("rev-list", "--quiet", *depth, "--stdin", stdin=walk)).code:
            await git("update-ref", "-d", ref)
        elif depth:
            whole.append(f"^{name}")
