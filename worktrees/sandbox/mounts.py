"""These guards keep a mount from showing more than it was meant to."""

import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from worktrees.confined import Confined
from worktrees.sandbox.bubblewrap import Mount


def can_mount(mount: Mount, inside: Path, tree: Path) -> bool:
    """An older bubblewrap would follow a link that a command left on the way to a mount point."""
    if inside not in mount.target.parents:
        return True
    name = mount.target.relative_to(inside)
    for step in (*reversed(name.parents), name):
        if not (kind := Confined(tree).kind(step)):
            return True
        if kind != stat.S_IFDIR:
            return step == name and mount.source.is_file() and kind != stat.S_IFLNK
    return mount.source.is_dir()


def waypoints(folders: Mapping[Path, Path], shown: Sequence[Path]) -> list[Mount]:
    """Stand-ins for the folders that a path passes through, where nothing else provides them."""
    return [
        Mount(real, folder, "folder" if real == folder else "link")
        for folder, real in folders.items()
        if not any(folder.is_relative_to(path) or path.is_relative_to(folder) for path in shown)
    ]


def covers(sockets: Sequence[Path], shown: Sequence[Path]) -> list[Mount]:
    """A read-only mount still lets a command connect, so hide each socket wherever it shows."""
    return [
        Mount(Path(os.devnull), folder / socket.relative_to(folder.resolve()))
        for socket in (path.resolve() for path in sockets if path.exists())
        for folder in shown
        if socket.is_relative_to(folder.resolve())
    ]
