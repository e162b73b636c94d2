"""This module finds what tests need that git lacks: installed packages and build products."""

import asyncio
import errno
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from worktrees.confined import Confined
from worktrees.git.command import Git, split
from worktrees.git.mirror import Mirror
from worktrees.project import Project
from worktrees.scope import matches

NATIVE_SOURCES = ("*.[ch]", "*.[ch]pp", "*.cc", "*.pyx", "*.px[di]")
_FOLDERS = ("node_modules", ".tox", ".nox", ".pixi", "__pypackages__")
# What an editable install leaves among the sources.
_PRODUCTS = ("*.egg-info", "*.so", "*.dylib", "_version.py", "version.py", "__version__.py")
# What decides the versions of packages and of the toolchain.
_CHOICES = (".pnp.*", "Cargo.lock", ".python-version", ".tool-versions", ".ruby-version")
_IGNORED_FOLDERS = ("vendor", "**/vendor/bundle/", "**/.yarn/cache/", "**/.yarn/unplugged/")


@dataclass(frozen=True)
class Dependencies:
    """Each maps a path in the worktree to its source on the host.

    `folders` are large and are mounted. `files` are copied, so that a build may replace them.
    `stores` are mounted under the home folder.
    """

    folders: dict[str, Path] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    stores: dict[str, Path] = field(default_factory=dict)

    def __or__(self, other: "Dependencies") -> "Dependencies":
        return Dependencies(
            self.folders | other.folders, self.files | other.files, self.stores | other.stores
        )

    @property
    def environments(self) -> list[str]:
        """Python's virtual environments, the likeliest first."""
        found = [name for name, path in self.folders.items() if is_environment(path)]
        return sorted(found, key=likeliest_first)

    def copy_files(self, tree: Path) -> None:
        for name, source in self.files.items():
            if make_room(tree, name) and os.path.lexists(source):
                Confined(tree).copy_in(source, name)


async def of_checkout(mirror: Mirror, project: Project) -> tuple[Dependencies, list[Path]]:
    """The checkout's dependencies, and every path in it that git ignores."""
    if not (mirror.local and (root := mirror.checkout)):
        return Dependencies(), []
    git = mirror.local.git
    untracked, ignored = await asyncio.gather(
        _list(git), _list(git, "--ignored", "--exclude-standard")
    )
    named = [name for name in ignored if matches(project.ignored_files, name)]
    # Git lists an ignored folder and not its contents, so look for literal names within one.
    named += [
        name
        for name in (glob.removeprefix("./").strip("/") for glob in project.ignored_files)
        if ".." not in name.split("/")
        and any(name.startswith(folder) for folder in ignored if folder.endswith("/"))
        and name not in named
        and (root / name).exists()
    ]
    folders = [name for name in {*untracked, *ignored} if is_dependency_folder(root / name)]
    folders += [name for name in ignored if name[-1] == "/" and matches(_IGNORED_FOLDERS, name)]
    folders += [name for name in named if (root / name).is_dir()]
    files = [name for name in named if (root / name).is_file()]
    files += [name for name in ignored if _is_product(name) and not (root / name).is_symlink()]
    found = Dependencies(_sources(root, folders, mirror.home), _sources(root, files, mirror.home))
    return found, [root / name for name in ignored]


def is_dependency_folder(path: Path) -> bool:
    return (path.name in _FOLDERS and path.is_dir()) or is_environment(path)


def is_environment(path: Path) -> bool:
    return any(os.path.lexists(path / name) for name in ("pyvenv.cfg", "conda-meta"))


def likeliest_first(environment: str) -> tuple[bool, bool, str]:
    return environment != ".venv", environment != "venv", environment


def make_room(tree: Path, name: str) -> bool:
    """Create the parents of a path. False if it is taken, or a link or file is in the way."""
    try:
        Confined(tree).make_folder(PurePosixPath(name).parent)
    except OSError as error:
        if error.errno in (errno.ENOTDIR, errno.ELOOP):
            return False
        raise
    return not Confined(tree).kind(name)


def as_pattern(name: str) -> str:
    """A .gitignore line for exactly this path."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", name).replace("\n", "?")


def _is_product(name: str) -> bool:
    path = PurePosixPath(name)
    return any(path.match(glob) for glob in (*_PRODUCTS, *_CHOICES))


def _sources(root: Path, names: Iterable[str], home: Path) -> dict[str, Path]:
    sources = {name.rstrip("/"): (root / name).resolve() for name in names}
    return {
        name: path
        for name, path in sorted(sources.items())
        if not (path.is_relative_to(home) or home.is_relative_to(path))
        and not any(str(parent) in sources for parent in PurePosixPath(name).parents)
    }


async def _list(git: Git, *flags: str) -> list[str]:
    return split(await git.raw("ls-files", "-z", "--others", "--directory", *flags))
