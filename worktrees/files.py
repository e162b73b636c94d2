"""These file operations work on whole folders. For files in a leased worktree, see confined.py."""

import os
import shutil
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def as_typed(path: str | Path) -> Path:
    """Absolute, with `~` expanded. `~typo` stays a name, as in a shell, where pathlib raises."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def size(folder: Path) -> int:
    """The bytes of its files. Some may vanish meanwhile, or be out of reach."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total


def remove(path: Path) -> None:
    """Remove whatever is there, read-only folders too, following no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        make_accessible(path)
        subprocess.run(["rm", "-rf", "--", path], check=True, capture_output=True)


def make_accessible(folder: Path) -> None:
    subprocess.run(["chmod", "-R", "u+rwX", folder], check=False, capture_output=True)


def copy(source: Path, target: Path) -> None:
    """Copy a file or folder, keeping times and links, and sharing blocks where the disk can."""
    if source.is_symlink() or not source.is_dir():
        shutil.copy2(source, target, follow_symlinks=False)
        return
    share = ["--reflink=auto"] if sys.platform == "linux" else []
    subprocess.run(["cp", "-a", *share, source, target], check=True, capture_output=True)


def is_plain_folder(root: Path, relative: str | Path) -> bool:
    """Whether `relative` is a folder that is reached from `root` through no link."""
    for part in Path(relative).parts:
        root = root / part
        try:
            if not stat.S_ISDIR(os.lstat(root).st_mode):
                return False
        except OSError:
            return False
    return True


def is_file_or_link(root: Path, name: str) -> bool:
    """Whether git would find one at `name`, which is reached from `root` through no link."""
    path = root / name
    return is_plain_folder(root, Path(name).parent) and (path.is_symlink() or path.is_file())
