"""`repair` restores a mirror in which a crash or a full disk has left empty or corrupt files."""

import asyncio
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from worktrees.files import remove
from worktrees.git.command import Git
from worktrees.git.objects import PIN_REFS
from worktrees.git.remote import Remote, is_url

SIGNS = re.compile(
    r"object file .* is empty|loose object|inflate: |unable to (unpack|parse) \w+ header"
    r"|bad object refs/|broken ref|unable to read (sha1 file|tree|[0-9a-f]{40})"
    r"|packfile|packed object|bad (tree|blob) object|index file .*\.idx"
)
_MISSING = re.compile(r"(?:^missing \w+|invalid sha1 pointer) ([0-9a-f]{40,64})", re.MULTILINE)
_EVERY_REF = ("refs/heads/*:refs/source/*", "refs/tags/*:refs/tags/*")
_FETCHED = ("refs/fetched", "refs/source", "refs/tags")
_SINGLE_FETCHES = 20
_CHUNK = 1 << 14


async def repair(git: Git, remote_for: Callable[[Git], Remote]) -> None:
    """Fetch each damaged or missing object again. Refs to what no source has are dropped, since
    one of them would fail every later fetch."""
    for path in git.folder.glob("refs/**/*"):
        if path.is_file() and path.suffix != ".lock" and not path.read_bytes().strip(b"\0"):
            path.unlink()
    objects = git.folder / "objects"
    files = await asyncio.to_thread(_damaged, objects)
    checked = await git.attempt("fsck", "--connectivity-only", "--no-dangling")
    names = {path.parent.name + path.name for path in files}
    names.update(_MISSING.findall(f"{checked.text}\n{checked.error}"))
    for index in objects.glob("pack/pack-*.idx"):
        if (await git.attempt("verify-pack", str(index))).code:
            files += [index, index.with_suffix(".pack")]
            names.update((await git("for-each-ref", "--format=%(objectname)", *_FETCHED)).split())
    if not names and not files:
        return
    # Nothing goes before its replacement is in, or other readers would take it to be absent.
    spare = git.folder / "spare"
    await asyncio.to_thread(remove, spare)
    kind = await git("rev-parse", "--show-object-format")
    await Git(git.folder)("init", "--bare", "--template=", f"--object-format={kind}", str(spare))
    receiver = Git(spare, env={"GIT_DIR": str(spare)})
    await _fetch(receiver, remote_for(receiver), sorted(names))
    arrived = sorted(spare.glob("objects/*/*"), key=lambda path: path.suffix == ".idx")
    places = {git.folder / path.relative_to(spare): path for path in arrived}
    for place, path in places.items():
        place.parent.mkdir(exist_ok=True)
        path.replace(place)
    for path in set(files) - places.keys():
        path.unlink(missing_ok=True)
    await asyncio.to_thread(remove, spare)
    if (await git.attempt("fsck", "--connectivity-only", "--no-dangling")).code:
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


async def _fetch(git: Git, remote: Remote, names: list[str]) -> None:
    """A server may refuse to be asked by id, and each refuses all ids for one that it lacks."""
    # Of the user's own repository we hold only the commits that someone asked for.
    every_ref = [_EVERY_REF] if is_url(remote.url) else []
    for wanted in (names, *every_ref, *([name] for name in names[:_SINGLE_FETCHES])):
        found = await git("cat-file", "--batch-check", stdin="\n".join(names).encode())
        if " missing" not in found:
            break
        if (await remote.fetch(*wanted, options=("--no-tags",))).code:
            await remote.refs("HEAD")  # Raises if the source is only out of reach.


async def _drop_broken_refs(git: Git) -> None:
    whole: list[str] = []
    for line in (await git("for-each-ref", "--format=%(objectname) %(refname)")).splitlines():
        name, ref = line.split(" ", 1)
        # A run's pin stays while its commits do: its other files may be worth having.
        depth = () if ref.startswith(PIN_REFS) else ("--objects",)
        walk = "\n".join([name, *whole]).encode()
        if (await git.attempt("rev-list", "--quiet", *depth, "--stdin", stdin=walk)).code:
            await git("update-ref", "-d", ref)
        elif depth:
            whole.append(f"^{name}")
