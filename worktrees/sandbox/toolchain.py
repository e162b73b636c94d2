"""`Toolchain` finds the programs that commands need, and the fewest paths that let them run."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

SYSTEM = tuple(
    Path("/", name)
    for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store", "etc/alternatives")
)
# A folder that holds one of these is an installation, and nothing else.
_PREFIX_MARKS = ("pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg", "Cellar", "lib/rustlib")
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "share", "ssl")
# What a version manager needs beside its shims.
_MANAGER_PARTS = (
    "bin",
    "shims",
    "libexec",
    "plugins",
    "versions",
    "version",
    "installs",
    "pyenv.d",
)
# A conda root holds .condarc, and a project folder may be its own environment.
_ENVIRONMENT_PARTS = ("pyvenv.cfg", "conda-meta", "condabin", "envs", "etc/profile.d", "etc/conda")
_SYSTEM_PREFIXES = tuple(f"{folder}/" for folder in SYSTEM)
_SHARED = ("/", "/tmp", "/var", "/var/tmp", "/home", "/Users", "/opt", "/run", "/etc", "/mnt")
_WORD = re.compile(r"""[^\s'";&|()<>:=]+""")
_QUOTED_PATH = re.compile(r"""(?<=['"])/[^'"]+(?=['"])""")
_CD = re.compile(r"""\bcd\s+['"]?([^\s'";&|()]+)""")
_HOME = re.compile(r"^\$(?:HOME|\{HOME\})(?=/)")


class Toolchain:
    """Collects paths to mount. None of them is, or holds, one of the `private` folders."""

    def __init__(self, private: Sequence[Path]) -> None:
        folders = [*private, *(path.resolve() for path in private), *map(Path, _SHARED)]
        self._private = {path for folder in folders for path in (folder, *folder.parents)}
        self._found: set[Path] = set()
        self._seen: set[Path] = set()
        self.waypoints: dict[Path, Path] = {}
        """Folders that a program's path leaves again by `..`, and where each really is."""

    @property
    def paths(self) -> list[Path]:
        return outermost(self._found)

    def add(self, path: Path) -> None:
        for form in (Path(os.path.normpath(path)), Path(os.path.realpath(path))):
            if os.path.exists(form) and not _in_system(form) and not self._too_wide(form):  # noqa: PTH110
                self._found.add(form)

    def add_programs(self, folder: Path) -> None:
        """A folder of programs, as on PATH, with what its links lead to."""
        if self._too_wide(folder := self._without_detours(folder)):
            return
        self._add_installation(folder)
        real = Path(os.path.realpath(folder))
        if real in self._seen or self._too_wide(real):
            return
        self._seen.add(real)
        self._add_installation(real)
        with suppress(OSError):
            for entry in list(os.scandir(real)):
                if entry.is_symlink():
                    self._follow(entry.path)

    def add_named_in(self, commands: Iterable[str], start: Path = Path("/")) -> None:
        """Programs that commands name by a path. Other files that they name stay hidden."""
        for command in commands:
            words = [*_WORD.findall(command), *_QUOTED_PATH.findall(command)]
            folders = [start, *(start / name for name in _CD.findall(command))]
            named = (_expanded(word) for word in words if "/" in word)
            for path in dict.fromkeys(folder / word for word in named for folder in folders):
                if path.name == "bin":
                    self.add_programs(path)
                elif _is_program(path) or path.parts[-2:] == ("bin", "activate"):
                    self._add_program(path := self._without_detours(path))
                    self._follow(path)

    def add_environment(self, venv: Path) -> None:
        """The base interpreter of a virtual environment."""
        self._follow(venv / "bin/python")
        with suppress(OSError):
            text = (venv / "pyvenv.cfg").read_text(errors="replace")
            if found := re.search(r"^home\s*=\s*(/.*/bin)\s*$", text, re.MULTILINE):
                self._add_installation(self._without_detours(Path(found[1])))

    def _without_detours(self, path: Path) -> Path:
        """Where the kernel would take a path with `..`, which follows links before it goes up."""
        if ".." not in path.parts:
            return path
        at = Path("/")
        for part in path.parts:
            if part == ".." and at.is_dir():
                self.waypoints[at] = at.resolve()
                self.waypoints[at.resolve()] = at.resolve()
            at = at.resolve().parent if part == ".." else at / part
        return at

    def _follow(self, link: str | Path) -> None:
        if _is_program(link):  # and so no loop of links
            for step in _link_chain(str(link)):
                if not _in_system(step):
                    self._add_program(Path(step))

    def _add_program(self, path: Path) -> None:
        if "node_modules" in path.parts:
            self.add(Path(*path.parts[: path.parts.index("node_modules") + 1]))
        elif path.parent.name == "bin":
            self._add_installation(path.parent)
        else:
            self.add(path)

    def _add_installation(self, programs: Path) -> None:
        if programs in self._found or _in_system(programs):
            return
        self.add(programs)
        prefix = programs.parent
        if programs.name == ".bin" and prefix.name == "node_modules":
            self.add(prefix)
        if programs.name not in ("bin", "shims") or self._too_wide(prefix):
            return
        parts: Sequence[str] = _PREFIX_PARTS
        if os.path.isdir(prefix / "shims"):  # noqa: PTH112
            parts = (".",) if prefix.name in (".pyenv", ".rbenv", ".nodenv") else _MANAGER_PARTS
        elif prefix.name == ".local":  # Its share/ holds keyrings and histories.
            parts = ("lib",)
        elif any(os.path.exists(prefix / mark) for mark in _PREFIX_MARKS):  # noqa: PTH110
            mixed = any((prefix / name).exists() for name in ("condabin", ".condarc", ".git"))
            parts = (*parts, *_ENVIRONMENT_PARTS) if mixed else (".",)
        for part in parts:
            self.add(prefix / part)
        if os.path.exists(prefix / "pyvenv.cfg"):  # noqa: PTH110
            self.add_environment(prefix)

    def _too_wide(self, path: Path) -> bool:
        return path in self._private


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Those that no other of them, and no system folder, already shows."""
    kept: list[Path] = []
    for path in sorted(set(paths)):  # A folder sorts just before what it holds.
        if not _in_system(path) and not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return kept


def _expanded(word: str) -> str:
    return os.path.expanduser(_HOME.sub("~", word).removeprefix("$PWD/"))  # noqa: PTH111


# These three work on text, since /usr/bin alone holds hundreds of links.
def _in_system(path: str | Path) -> bool:
    return f"{path}/".startswith(_SYSTEM_PREFIXES)


def _is_program(path: str | Path) -> bool:
    return os.access(path, os.X_OK) and os.path.isfile(path)  # noqa: PTH113


def _link_chain(path: str) -> Iterator[str]:
    with suppress(OSError):
        while True:
            target = os.readlink(path)  # noqa: PTH115
            if not target.startswith("/"):
                folder = path.rpartition("/")[0]
                target = f"{os.path.realpath(folder) if '..' in target else folder}/{target}"
            yield (path := os.path.normpath(target))
