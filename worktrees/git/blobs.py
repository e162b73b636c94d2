"""The contents of files in a bare repository are written and read here, whole or in part."""

import io
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from worktrees.git.command import Git, join

MAX_TEXT_BYTES = 4_000_000
"""Git streams a larger file, and never compares its lines."""
_SMALL, _SMALL_AT_ONCE = 64_000, 64


class Blob(NamedTuple):
    id: str
    size: int


class Blobs:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.git = Git(
            path,
            env={"GIT_DIR": str(path), "GIT_LITERAL_PATHSPECS": "1"},
            settings={"core.bigFileThreshold": str(MAX_TEXT_BYTES)},
        )

    async def read(self, rev: str, path: str) -> bytes | None:
        return (await self.read_many(rev, [path])).get(path)

    async def read_many(
        self, rev: str, paths: Iterable[str], *, limit: int | None = None
    ) -> dict[str, bytes]:
        """The contents of those paths that are files in `rev`, of at most `limit` bytes."""
        found = await self.find(rev, paths)
        found = {path: b for path, b in found.items() if limit is None or b.size <= limit}
        contents = await self.load(found.values())
        return {path: contents[blob] for path, blob in found.items()}

    async def find(self, rev: str, paths: Iterable[str]) -> dict[str, Blob]:
        """Those paths that are files in `rev`. Their contents are not read."""
        names = [p for p in paths if "\0" not in p and not p.startswith(("./", "../"))]
        if not names:
            return {}
        queries = [f"{rev}:{name}" for name in names]
        data = await self.git.raw("cat-file", "--batch-check", "-z", stdin=join(queries))
        found, at = {}, 0
        for name, query in zip(names, queries, strict=True):
            if data.startswith(missing := os.fsencode(f"{query} missing\n"), at):
                at += len(missing)
                continue
            start, at = at, data.index(b"\n", at) + 1
            blob, kind, *size = data[start:at].decode().split()
            if kind == "blob":
                found[name] = Blob(blob, int(size[0]))
        return found

    async def load(self, blobs: Iterable[Blob]) -> dict[Blob, bytes]:
        wanted = list(dict.fromkeys(blobs))
        if not wanted:
            return {}
        query = "".join(f"{blob.id}\n" for blob in wanted).encode()
        output = io.BytesIO(await self.git.raw("cat-file", "--batch", stdin=query))
        return {blob: output.read(int(output.readline().split()[2]) + 1)[:-1] for blob in wanted}

    async def store(self, contents: Iterable[bytes]) -> list[str]:
        """Their ids. One process writes them all, since a filter may cover thousands of files."""
        with tempfile.TemporaryDirectory() as folder:
            names = b""
            for number, content in enumerate(contents):
                Path(folder, str(number)).write_bytes(content)
                names += os.fsencode(f"{folder}/{number}\n")
            command = "hash-object", "-w", "--no-filters", "--stdin-paths"
            return (await self.git(*command, stdin=names)).split() if names else []

    async def heads(self, blobs: Iterable[Blob], length: int) -> dict[Blob, bytes]:
        """The first bytes of each. Small ones share a process, which costs more than they do."""
        wanted = set(blobs)
        small = [blob for blob in wanted if blob.size <= _SMALL]
        heads: dict[Blob, bytes] = {}
        for at in range(0, len(small), _SMALL_AT_ONCE):
            batch = await self.load(small[at : at + _SMALL_AT_ONCE])
            heads |= {blob: data[:length] for blob, data in batch.items()}
        for blob in wanted - heads.keys():
            heads[blob] = await self.git.first(length, "cat-file", "blob", blob.id)
        return heads
