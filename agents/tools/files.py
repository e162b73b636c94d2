"""The file tools run on the host, and reach only what a command would mean by the same path."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agents.tools.tool import ToolError
from worktrees.confined import Confined, NotPlainError, TooLargeError

if TYPE_CHECKING:
    from worktrees.pool.worktree import Worktree

_LARGEST_FILE = 10_000_000
_MOST_LINKS = 40
_LONGEST_PATH = 4096


@dataclass(frozen=True)
class Place:
    path: Path
    """On the host, with every link resolved."""
    name: str
    """From the root of the repository, or as it was given for a scratch file."""
    scratch: bool
    root: Path | None = None
    """The worktree or the lease that `path` must stay within."""

    @property
    def holder(self) -> Confined:
        return Confined(self.root or self.path.parent)

    @property
    def exists(self) -> bool:
        return bool(self.holder.kind(self.path))

    @property
    def is_folder(self) -> bool:
        return self.holder.kind(self.path) == stat.S_IFDIR

    def write(self, content: bytes) -> None:
        self.holder.write(self.path, content)

    def read(self) -> bytes:
        try:
            content = self.holder.read(self.path, _LARGEST_FILE)
        except NotPlainError:
            raise ToolError(f"{self.name} is not a regular file.") from None
        except TooLargeError:
            raise ToolError(f"{self.name} has over {_LARGEST_FILE:,} bytes. Use bash.") from None
        if b"\0" in content:
            raise ToolError(f"{self.name} is binary, or UTF-16. Use bash.")
        return content


def locate(worktree: "Worktree", given: str) -> Place:
    """Find the file that a command would mean by this path."""
    if "\0" in given:
        raise ToolError("A path cannot hold a NUL character.")
    if len(given) > _LONGEST_PATH:
        raise ToolError(f"A path may have {_LONGEST_PATH} characters.")
    spelled = Path(given.replace("$SCRATCH", str(worktree.scratch_inside), 1))
    inside = _resolve(worktree, worktree.inside / spelled)
    if mount := _mount_of(worktree, inside):
        holder, relative = mount
        if any(part.lower() == ".git" for part in (*spelled.parts, *relative.parts)):
            raise ToolError("Git's own files are out of bounds.")
        if holder is worktree.files:
            return Place(holder.root / relative, relative.as_posix(), False, holder.root)
        if inside.is_relative_to(worktree.scratch_inside):
            return Place(holder.root / relative, given, True, holder.root)
    raise ToolError(
        f"{given} leads outside the repository ({worktree.inside}) and the scratch folder "
        f"({worktree.scratch_inside}). To read installed packages, use bash."
    )


def _resolve(worktree: "Worktree", path: Path) -> Path:
    """Follow the lease's links by their text, among the paths that commands see."""
    here, waiting, links = Path("/"), list(reversed(path.parts)), 0
    while waiting:
        step = Path(os.path.normpath(here / waiting.pop()))
        mount = _mount_of(worktree, step)
        if not (target := mount and mount[0].link(mount[1])):
            here = step
        elif (links := links + 1) > _MOST_LINKS:
            raise ToolError("That path leads through too many links.")
        else:
            waiting += reversed(Path(target).parts)
    return here


def _mount_of(worktree: "Worktree", inside: Path) -> tuple[Confined, Path] | None:
    mounts = [(worktree.inside, worktree.files), (worktree.lease_inside, worktree.lease)]
    # Either may lie within the other, and then the deeper one is what commands see.
    for seen, holder in sorted(mounts, key=lambda mount: -len(mount[0].parts)):
        if inside.is_relative_to(seen):
            return holder, inside.relative_to(seen)
    return None


def explain(error: OSError, given: str) -> ToolError:
    """The error without the host's paths."""
    if isinstance(error, FileNotFoundError):
        return ToolError(
            f"{given} does not exist. Paths start at the repository's root. Installed "
            "dependencies and ignored files may be visible only to bash."
        )
    return ToolError(f"{given}: {error.strerror}.")


def lines_of(content: bytes) -> list[str]:
    """Numbered as grep and git number them: a form feed or a lone CR ends no line."""
    text = content.decode("utf-8-sig", errors="backslashreplace").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def numbered(lines: list[str], start: int, end: int, room: int) -> list[str]:
    """The lines of a slice with their numbers, for as many as fit in `room` characters."""
    shown = []
    for index in range(max(start, 0), min(end, len(lines))):
        line = lines[index]
        cut = f"[... {len(line) - 1000} more characters]" if len(line) > 1000 else ""
        shown.append(f"{index + 1}\t{line[:1000]}{cut}")
        room -= len(shown[-1]) + 1
        if room <= 0:
            break
    return shown
