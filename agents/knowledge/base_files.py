"""`BaseFiles` lists one commit's files with their sizes, so no large one is read by accident."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from worktrees.git.blobs import Blob

if TYPE_CHECKING:
    from worktrees.git.mirror import Mirror

_LINK_MODE = "120000"
_MAX_LINK_BYTES = 4096
_MAX_LINK_HOPS = 4


@dataclass(frozen=True)
class BaseFiles:
    mirror: "Mirror"
    sizes: dict[str, int]
    """Regular files."""
    links: frozenset[str]
    blobs: dict[str, str]

    @classmethod
    async def list(cls, mirror: "Mirror", commit: str) -> Self:
        listing = await mirror.git.raw("ls-tree", "-r", "-l", "-z", commit)
        sizes, links, blobs = {}, set(), {}
        for line in listing.decode(errors="surrogateescape").split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, _, blobs[path], size = facts.split()
            # Submodules have no size, and a name with a line break could pose as part of a prompt.
            if not (size.isdigit() and path.isprintable()):
                continue
            if mode != _LINK_MODE:
                sizes[path] = int(size)
            elif int(size) <= _MAX_LINK_BYTES:
                links.add(path)
        return cls(mirror, sizes, frozenset(links), blobs)

    async def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """By object id: looking up a path parses its folder anew, which is slow in a large one."""
        wanted = {path: Blob(self.blobs[path], self.sizes.get(path, 0)) for path in paths}
        contents = await self.mirror.load(wanted.values())
        return {path: contents[blob] for path, blob in wanted.items()}

    async def follow(self, path: str) -> str:
        """Where a path leads. Only the commit is consulted, so a link never reaches the host."""
        for _ in range(_MAX_LINK_HOPS):
            if path not in self.links:
                break
            target = (await self.read([path]))[path].decode(errors="replace")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return path

    def under(self, folder: str) -> dict[str, str]:
        """The files and links below a folder, by their path inside it."""
        prefix = "" if folder == "." else f"{folder}/"
        paths = (*self.sizes, *self.links)
        return {path.removeprefix(prefix): path for path in paths if path.startswith(prefix)}
