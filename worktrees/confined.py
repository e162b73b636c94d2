"""The host reads and writes what commands could have touched only through this module.

Each path is opened one name at a time, from the descriptor of the folder above it. So no link is
followed, even one that appears meanwhile, and no FIFO is waited for.
"""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO

from worktrees import files

Name = str | PurePath
_SAFELY = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_LONGEST_PATH = 4096  # The kernel's own limit, which descriptors would otherwise lift.


class NotPlainError(OSError):
    """A link, a FIFO, a socket or a folder stands where a regular file should."""

    def __init__(self) -> None:
        super().__init__(errno.EINVAL, "Not a regular file")


class TooLargeError(OSError):
    def __init__(self, limit: int) -> None:
        super().__init__(errno.EFBIG, f"Larger than {limit:,} bytes")


@dataclass(frozen=True)
class Confined:
    """A folder that commands write in. They must be unable to replace any folder above it.

    A name is relative to `root`, or is a path beneath it. Every refusal is an OSError.
    """

    root: Path

    def kind(self, name: Name) -> int:
        """Such as `stat.S_IFREG`, or 0 for what is missing or lies beyond a link."""
        try:
            with self._parent(name) as (folder, last):
                return stat.S_IFMT(os.lstat(last, dir_fd=folder).st_mode)
        except OSError:
            return 0

    def link(self, name: Name) -> str | None:
        """What a link says, which the caller may interpret. None for anything else."""
        try:
            with self._parent(name) as (folder, last):
                return os.readlink(last, dir_fd=folder)
        except OSError:
            return None

    def entries(self, name: Name = ".") -> dict[str, int]:
        """The names in a folder, in order, each with its kind."""
        with self._folder(self._parts(name)) as folder, os.scandir(folder) as found:
            return dict(sorted((entry.name, _kind_of(entry)) for entry in found))

    def walk(self, skip: Container[str] = ()) -> Iterator[tuple[str, int]]:
        """Everything that is not a folder, except in folders that are unreadable or in `skip`."""
        waiting = [""]
        while waiting:
            prefix, entries = waiting.pop(), {}
            with suppress(OSError):
                entries = self.entries(prefix)
            for name, kind in entries.items():
                if kind != stat.S_IFDIR:
                    yield prefix + name, kind
                elif name not in skip:
                    waiting.append(f"{prefix}{name}/")

    def read(self, name: Name, limit: int) -> bytes:
        with self.open(name) as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                raise TooLargeError(limit)
            return file.read(size)

    def write(self, name: Name, content: bytes, mode: int = 0o666) -> None:
        """Make the file and its folders, or replace what the file holds and keep its mode."""
        self.make_folder(PurePath(*self._parts(name)).parent)
        with self.open(name, os.O_WRONLY | os.O_CREAT, mode) as file:
            file.truncate()
            file.write(content)

    def open(self, name: Name, flags: int = os.O_RDONLY, mode: int = 0o666) -> BinaryIO:
        with self._parent(name) as (folder, last):
            try:
                descriptor = os.open(last, flags | _SAFELY, mode, dir_fd=folder)
            except OSError as error:
                odd = error.errno in (errno.ELOOP, errno.ENXIO, errno.EISDIR)
                raise NotPlainError() if odd else error from None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise NotPlainError
        return os.fdopen(descriptor, "wb") if flags & os.O_WRONLY else os.fdopen(descriptor, "rb")

    def make_folder(self, name: Name) -> None:
        with self._folder(self._parts(name), make=True):
            pass

    def touch(self, name: Name) -> None:
        with self._parent(name) as (folder, last):
            os.utime(last, dir_fd=folder, follow_symlinks=False)

    def discard(self, name: Name) -> None:
        """Remove as much of it as can be. What stays goes when the worktree is recycled."""
        with suppress(OSError, RecursionError), self._parent(name) as (folder, last):
            if stat.S_ISDIR(os.lstat(last, dir_fd=folder).st_mode):
                shutil.rmtree(last, ignore_errors=True, dir_fd=folder)
            else:
                os.unlink(last, dir_fd=folder)

    def copy_in(self, source: Path, name: Name) -> None:
        """Copy with times and links. The copy is made beside the root, and then moved in."""
        with tempfile.TemporaryDirectory(dir=self.root.parent) as outside:
            files.copy(source, draft := Path(outside, "copy"))
            with self._parent(name) as (folder, last):
                os.rename(draft, last, dst_dir_fd=folder)

    def move_out(self, name: Name, target: Path) -> None:
        """A link moves as a link, so see what has arrived before using it."""
        with self._parent(name) as (folder, last):
            os.rename(last, target, src_dir_fd=folder)

    def release_fifo(self, name: Name, *, always: bool = False) -> bool:
        """If a process is waiting to read this FIFO, remove it and let that process go on.

        It is held open while it is removed, or a reader that came just then would wait for ever.
        """
        mode = os.O_RDWR if always else os.O_WRONLY
        with suppress(OSError), self._parent(name) as (folder, last):
            descriptor = os.open(last, mode | _SAFELY, dir_fd=folder)
            try:
                if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                    os.unlink(last, dir_fd=folder)
                    return True
            finally:
                os.close(descriptor)
        return False

    def _parts(self, name: Name) -> tuple[str, ...]:
        path = PurePath(name)
        if path.is_absolute() and path.is_relative_to(self.root):
            path = path.relative_to(self.root)
        if path.is_absolute() or ".." in path.parts or "\0" in str(path):
            raise PermissionError(errno.EACCES, "Outside the worktree")
        if len(str(path)) > _LONGEST_PATH:
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        return path.parts

    @contextmanager
    def _parent(self, name: Name) -> Iterator[tuple[int, str]]:
        *parents, last = self._parts(name) or (".",)
        with self._folder(tuple(parents)) as folder:
            yield folder, last

    @contextmanager
    def _folder(self, parts: tuple[str, ...], *, make: bool = False) -> Iterator[int]:
        flags = os.O_RDONLY | os.O_DIRECTORY | _SAFELY
        folder = os.open(self.root, flags)
        try:
            for part in parts:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                above, folder = folder, os.open(part, flags, dir_fd=folder)
                os.close(above)
            yield folder
        finally:
            os.close(folder)


def _kind_of(entry: os.DirEntry[str]) -> int:
    if entry.is_file(follow_symlinks=False):  # The listing knows this without a further call.
        return stat.S_IFREG
    with suppress(OSError):
        return stat.S_IFMT(entry.stat(follow_symlinks=False).st_mode)
    return 0
