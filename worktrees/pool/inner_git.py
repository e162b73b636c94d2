"""Commands get a throwaway git folder to stash and commit in. The host never reads it."""

import os

from worktrees.confined import Confined
from worktrees.git.mirror import Mirror
from worktrees.sandbox.sandbox import Sandbox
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
    lease = Confined(slot.lease)
    lease.make_folder("git/refs")
    sha256 = len(commit) == 64
    extension = "[extensions]\nobjectformat = sha256\n" if sha256 else ""
    lease.write("git/config", (_CONFIG.format(version=int(sha256)) + extension).encode())
    lease.write("git/HEAD", f"{commit}\n".encode())
    lease.write("git/packed-refs", tags)
    lease.write("git/objects/info/alternates", bytes(sandbox.objects_inside) + b"\n")
    lease.write("git/info/exclude", (slot.admin / "exclude").read_bytes())
    if (mirror.path / "shallow").exists():
        lease.copy_in(mirror.path / "shallow", "git/shallow")
    lease.copy_in(slot.admin / "index", "git/index")
    pointer = b"gitdir: " + os.fsencode(sandbox.lease_inside(slot) / "git") + b"\n"
    slot.gitfile.write_bytes(pointer)
    Confined(slot.tree).write(".git", pointer)
