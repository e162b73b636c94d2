"""This module makes the checkout's installed packages usable in a worktree, without mounts.

A plain link would let an install change the user's environment, and would resolve the project's
own packages to the user's checkout. So the worktree gets a thin layer of its own.
"""

import os
from pathlib import Path

from worktrees.dependencies import make_room
from worktrees.files import copy

_LARGEST_SCRIPT = 100_000


def borrow(name: str, source: Path, checkout: Path, tree: Path) -> None:
    if not make_room(tree, name):
        return
    target = tree / name
    if (source / "pyvenv.cfg").exists():
        _borrow_environment(source, target, checkout, tree)
    elif target.name == "node_modules":
        _borrow_modules(source, target)
    elif target.name not in (".tox", ".nox") and not (source / "conda-meta").exists():
        copy(source, target)


def _borrow_environment(source: Path, target: Path, checkout: Path, tree: Path) -> None:
    def moved(text: bytes) -> bytes:
        return text.replace(bytes(checkout), bytes(tree))

    (target / "bin").mkdir(parents=True)
    copy(source / "pyvenv.cfg", target / "pyvenv.cfg")
    for program in source.glob("bin/*"):
        new = target / "bin" / program.name
        if program.is_symlink() or program.is_dir() or program.stat().st_size > _LARGEST_SCRIPT:
            new.symlink_to(program.resolve())
            continue
        text = program.read_bytes()
        new.write_bytes(text if b"\0" in text else text.replace(bytes(source), bytes(target)))
        new.chmod(program.stat().st_mode)
    if (source / "lib64").is_symlink():
        (target / "lib64").symlink_to("lib")
    for packages in source.glob("lib/*/site-packages"):
        ours = target / packages.relative_to(source)
        ours.mkdir(parents=True)
        # Python reads no .pth file in a folder that a .pth file adds. These copies, which name
        # the worktree, are therefore the only editable installs.
        (ours / "00-borrowed.pth").write_bytes(bytes(packages) + b"\n")
        for pattern in ("*.pth", "__editable__*.py", "_editable_impl_*.py"):
            for file in packages.glob(pattern):
                (ours / file.name).write_bytes(moved(file.read_bytes()))


def _borrow_modules(source: Path, target: Path) -> None:
    target.mkdir()
    for entry in source.iterdir():
        if entry.is_symlink():  # A workspace's link is relative, and so now leads to the worktree.
            (target / entry.name).symlink_to(os.readlink(entry))  # noqa: PTH115
        elif entry.is_file():
            copy(entry, target / entry.name)
        elif entry.name == ".bin" or entry.name.startswith("@"):
            _borrow_modules(entry, target / entry.name)
        elif entry.name == ".pnpm" or not entry.name.startswith("."):
            (target / entry.name).symlink_to(entry)
