"""Commands get a throwaway git folder to stash and commit in. The host never reads it."""

import json
import os
import re

from worktrees.confined import Confined
from worktrees.git.mirror import Mirror
from worktrees.sandbox.sandbox import Sandbox
from worktrees.slot import Slot

SECONDS = 600
"""How long the user's hooks, filters or merge drivers may run at a time."""
LARGEST_FILE = 1 << 30
"""The most that is read back from them."""
_TRUNKS = {"main", "master", "trunk", "develop"}
_BRANCHES = ("refs/heads/", "refs/remotes/origin/", "refs/source/")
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


async def name_base(mirror: Mirror, base: str) -> bytes:
    """Packed refs that give the base its usual names, for tools that compare with `origin/main`.

    They are the branches that point at it, and whichever the repository has as its trunk.
    """
    git = mirror.local.git if mirror.local else mirror.git
    listed = await git("for-each-ref", "--format=%(objectname) %(refname) %(symref)", *_BRANCHES)
    names = set()
    for commit, ref, target in (line.split(" ") for line in listed.split("\n") if line):
        name = re.sub(f"^({'|'.join(_BRANCHES)})", "", target or ref)
        if commit == base or target or name in _TRUNKS:
            names.add(name)
    refs = [f"{prefix}{name}" for prefix in _BRANCHES[:2] for name in sorted(names)]
    return os.fsencode("".join(f"{base} {ref}\n" for ref in [*refs, "refs/remotes/origin/HEAD"]))


def create(mirror: Mirror, sandbox: Sandbox, slot: Slot, commit: str, tags: bytes) -> None:
    lease = Confined(slot.lease)
    lease.make_folder("git/refs")
    sha256 = len(commit) == 64
    extension = "[extensions]\nobjectformat = sha256\n" if sha256 else ""
    settings = dict(mirror.rules.line_endings)
    if mirror.rules.attributes:
        lease.write("git/info/global-attributes", mirror.rules.global_attributes)
        lease.write("git/info/attributes", mirror.rules.info_attributes)
        settings["core.attributesFile"] = f"{sandbox.lease_inside(slot)}/git/info/global-attributes"
    rules = "".join(
        f"[core]\n{key.removeprefix('core.')} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in settings.items()
    )
    lease.write("git/config", os.fsencode(_CONFIG.format(version=int(sha256)) + extension + rules))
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
