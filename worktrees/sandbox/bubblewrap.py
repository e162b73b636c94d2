"""This module builds the bubblewrap command line that confines one command."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from worktrees.errors import MachineError
from worktrees.sandbox.limits import ULIMITS
from worktrees.sandbox.process import LIFELINE, run_process
from worktrees.sandbox.toolchain import SYSTEM

_BASH = shutil.which("bash", path=os.defpath) or "bash"
_TMP_BYTES = str(4 << 30)
_TEMPORARY = ("/tmp", "/var/tmp", "/run")
# Process 1 of the sandbox: when it ends, the kernel ends the rest. --die-with-parent alone
# misses a parent that dies during start-up, so a watcher stops the command when the lifeline is
# cut. The group that it signals is the sandbox's own session.
_INIT = f"""
line=${LIFELINE}; unset {LIFELINE}
{{ read -r -u "$line"; kill -KILL 0; }} >/dev/null 2>&1 &
exec 2>/dev/null
[[ -z ${ULIMITS} ]] || {{ ulimit -f "${{{ULIMITS}% *}}"; ulimit -u "${{{ULIMITS}#* }}"; }}
unset {ULIMITS}
(eval "exec 2>&1 $line<&-"; exec "$@")
exit $?
"""
# Before 0.11 bubblewrap cannot mount overlays. So an outer one, which confines nothing and runs
# only this script, mounts them in a namespace of its own and then starts the real one.
_STAGE = Path("/sys/fs")  # Every Linux has it, and no command is shown anything from it.
_MOUNT = shutil.which("mount", path=os.defpath) or "/bin/mount"
_STAGE_OVERLAYS = f"""
for at in {_STAGE}/*; do
    {_MOUNT} -in -t overlay -o "lowerdir=$at/lower,upperdir=$at/upper,workdir=$at/work,userxattr" \\
        overlay "$at/merged" || exit
done
exec "$@"
"""
_UPGRADE = (
    "Your system's own package may be no newer. Debian 12 and Ubuntu 24.04 have one; elsewhere, "
    "`conda install -c conda-forge bubblewrap`, or build it from "
    "github.com/containers/bubblewrap, and put it first on PATH."
)
_REMEDY = (
    "Install bubblewrap 0.8 or newer (`apt install bubblewrap`) and allow user namespaces (on "
    "Ubuntu 24.04: `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`). In a "
    "container or on macOS, set sandbox.wrapper (docs/security.md). To run commands unconfined, "
    "pass --no-sandbox."
)


@dataclass(frozen=True)
class Mount:
    """Writes to a `discard` mount succeed and last for one command, where overlays work.

    A `folder` is empty, and a `link` leads to its source. Neither shows anything of the host.
    """

    source: Path
    target: Path
    access: Literal["read", "write", "discard", "hide", "folder", "link"] = "read"


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    overlays: bool
    base: tuple[str, ...]
    staged: bool = False
    """Whether the overlays are mounted by us, for a bubblewrap that has none."""

    @classmethod
    async def probe(cls, folder: Path) -> "Bubblewrap":
        """Run the real recipe. `folder` is tried as the lower layer of an overlay."""
        program = shutil.which("bwrap")
        if not program:
            why = "is not installed" if sys.platform == "linux" else "runs only on Linux"
            raise MachineError(f"There is no working sandbox: bubblewrap {why}.", _REMEDY)
        base = _base()
        for overlays, staged in ((True, False), (True, True), (False, False)):
            found = cls(program, overlays, base, staged)
            argv = found.argv([Mount(folder, Path("/run/probe"), "discard")], Path("/"), ["true"])
            done = await run_process(argv, cwd=folder, env={"PATH": os.defpath}, timeout=30)
            if not done.exit_code:
                return found
        asked = await run_process([program, "--version"], cwd=folder, env={}, timeout=30)
        if old := re.match(r"bubblewrap (0\.[0-7]\.\d+)", asked.output):
            raise MachineError(f"bubblewrap {old[1]} is too old: 0.8 or newer is needed.", _UPGRADE)
        raise MachineError(f"There is no working sandbox: {done.output.strip()}.", _REMEDY)

    def argv(
        self, mounts: Sequence[Mount], cwd: Path, command: Sequence[str], *, network: bool = False
    ) -> list[str]:
        words = [self.program, *self.base, *(["--share-net"] if network else [])]
        lowers: list[Path] = []
        # Parents first, since a later mount covers an earlier one.
        for mount in sorted(mounts, key=lambda mount: len(mount.target.parts)):
            if self.staged and mount.access == "discard":
                words += ["--bind", f"{_STAGE}/{len(lowers)}/merged", str(mount.target)]
                lowers.append(mount.source)
            else:
                words += self._words(mount)
        shell = [_BASH, "--norc", "-c", _INIT, "init"]
        words += ["--remount-ro", "/", "--chdir", str(cwd), "--", *shell, *command]
        return [*self._stage(lowers), *words] if lowers else words

    def in_memory(self, mounts: Sequence[Mount]) -> list[Path]:
        """A folder on each file system that holds a command's files in memory."""
        # Of two mounts in one place the later one shows, and it may be a disk.
        shown = {Path(name): "hide" for name in (*_TEMPORARY, "/dev")}
        shown |= {mount.target: mount.access for mount in mounts}
        hidden = [path for path, access in shown.items() if access == "hide"]
        overlaid = [path for path, access in shown.items() if access == "discard" and self.overlays]
        return [*hidden, *overlaid[:1]]  # The writes to all overlays go to one file system.

    def _stage(self, lowers: Sequence[Path]) -> list[str]:
        words = [self.program, "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
        words += ["--die-with-parent", "--dev-bind", "/", "/", "--chdir", "/"]
        words += ["--size", _TMP_BYTES, "--tmpfs", str(_STAGE)]
        for number, lower in enumerate(lowers):
            words += ["--ro-bind", str(lower), f"{_STAGE}/{number}/lower"]
            for part in ("upper", "work", "merged"):
                words += ["--dir", f"{_STAGE}/{number}/{part}"]
        # With -p, bash takes no start-up file or function from the environment.
        return [*words, "--", _BASH, "--norc", "-p", "-c", _STAGE_OVERLAYS, "stage"]

    def _words(self, mount: Mount) -> list[str]:
        source, target = str(mount.source), str(mount.target)
        if mount.access == "folder":
            return ["--dir", target]
        if mount.access == "link":
            return ["--symlink", source, target]
        if mount.access == "hide":
            return ["--size", _TMP_BYTES, "--tmpfs", target]
        if mount.access == "discard" and self.overlays:
            return ["--overlay-src", source, "--tmp-overlay", target]
        return ["--bind" if mount.access == "write" else "--ro-bind-try", source, target]


def identity() -> tuple[int, int]:
    """Never root: it would hold no power inside, and PostgreSQL and others refuse it."""
    return (os.getuid(), os.getgid()) if os.getuid() else (1000, 1000)


def _base() -> tuple[str, ...]:
    uid, gid = identity()
    words = ["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    words += ["--die-with-parent", "--new-session", "--as-pid-1"]
    words += ["--uid", str(uid), "--gid", str(gid), "--hostname", "localhost"]
    for path in SYSTEM:
        if path.is_relative_to("/etc"):
            continue
        if path.is_symlink():
            words += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            words += ["--ro-bind", str(path), str(path)]
    words += ["--dev", "/dev", "--proc", "/proc"]
    if not os.getuid():  # Whatever its name inside, root owns these.
        words += ["--ro-bind", "/proc/sys", "/proc/sys"]
    words += ["--ro-bind-try", "/sys/devices/system/cpu", "/sys/devices/system/cpu"]
    for folder in _TEMPORARY:
        words += ["--size", _TMP_BYTES, "--tmpfs", folder]
    return tuple(words)
