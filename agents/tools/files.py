"""File access for the tools that run on the host, held to what a command could reach.

No process outlives a command, so nothing can swap a link between the check and the use.
"""

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agents.tool import ToolError

if TYPE_CHECKING:
    from worktrees.worktree import Worktree

_LARGEST_FILE = 10_000_000


@dataclass(frozen=True)
class Place:
    path: Path
    """On the host, with every link resolved."""
    name: str
    """From the root of the repository, or as it was given for a scratch file."""
    scratch: bool

    def read(self) -> bytes:
        facts = self.path.stat()
        if not stat.S_ISREG(facts.st_mode):
            raise ToolError(f"{self.name} is not a regular file.")
        if facts.st_size > _LARGEST_FILE:
            raise ToolError(f"{self.name} has {facts.st_size} bytes, which is too many. Use bash.")
        content = self.path.read_bytes()
        if b"\0" in content:
            raise ToolError(f"{self.name} is binary, or UTF-16. Use bash.")
        return content


def locate(worktree: "Worktree", given: str) -> Place:
    """Find the file that a command would mean by this path."""
    if "\0" in given:
        raise ToolError("A path cannot hold a NUL character.")
    spelled = Path(given.replace("$SCRATCH", str(worktree.scratch_inside), 1))
    inside = worktree.inside / spelled
    mounts = [(worktree.inside, worktree.path), (worktree.scratch_inside, worktree.scratch)]
    # Either may lie within the other, and then the deeper one is what commands see.
    for seen, host in sorted(mounts, key=lambda mount: -len(mount[0].parts)):
        if not inside.is_relative_to(seen):
            continue
        root = host.resolve()
        path = Path(os.path.realpath(root / inside.relative_to(seen)))
        if not path.is_relative_to(root):
            break
        relative = path.relative_to(root)
        if any(part.lower() == ".git" for part in (*spelled.parts, *relative.parts)):
            raise ToolError("Git's own files are out of bounds.")
        scratch = host == worktree.scratch
        return Place(path, given if scratch else relative.as_posix(), scratch)
    raise ToolError(
        f"{given} leads outside the repository ({worktree.inside}) and the scratch folder "
        f"({worktree.scratch_inside}). To read installed packages, use bash."
    )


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
