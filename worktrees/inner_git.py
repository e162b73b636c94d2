"""A throwaway git folder for commands. They may stash and commit in it; the host never reads it."""

import os
import shutil
from pathlib import Path

from worktrees.mirror import Mirror
from worktrees.sandbox import Sandbox
from worktrees.slot import Slot

_CONFIG = """\
[core]
repositoryformatversion = {version}
bare = false
logAllRefUpdates = true
# Files may have another owner inside the sandbox, and git would then read them all again.
checkStat = minimal
[user]
name = Mergewright
email = mergewright@localhost
[gc]
auto = 0
"""


async def list_tags(mirror: Mirror) -> bytes:
    """In the form of a packed-refs file. Some builds take their version from `git describe`."""
    return await mirror.git.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")


def create(mirror: Mirror, sandbox: Sandbox, slot: Slot, commit: str, tags: bytes) -> None:
    folder = slot.lease / "git"
    for name in ("objects/info", "refs", "info"):
        (folder / name).mkdir(parents=True)
    sha256 = len(commit) == 64
    extension = "[extensions]\nobjectformat = sha256\n" if sha256 else ""
    (folder / "config").write_text(_CONFIG.format(version=int(sha256)) + extension)
    (folder / "HEAD").write_text(f"{commit}\n")
    (folder / "packed-refs").write_bytes(tags)
    (folder / "objects/info/alternates").write_bytes(bytes(sandbox.objects_inside) + b"\n")
    shutil.copy(slot.admin / "exclude", folder / "info/exclude")
    if (mirror.path / "shallow").exists():
        shutil.copy(mirror.path / "shallow", folder)
    shutil.copy2(slot.admin / "index", folder)
    pointer = b"gitdir: " + os.fsencode(sandbox.lease_inside(slot) / "git") + b"\n"
    for path in (slot.gitfile, Path(slot.tree, ".git")):
        path.write_bytes(pointer)
