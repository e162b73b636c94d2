"""Every changed file is loaded here, within limits. Of a binary, only the start is looked at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from worktrees.git.blobs import MAX_TEXT_BYTES, Blob
from worktrees.git.objects import Change, Objects
from worktrees.languages.parsing import MAX_PARSED

GITLINK = "160000"
MAX_CHANGE_BYTES = 10_000_000
"""Both versions of all the text files in one change."""

PROGRAM = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|php|cs|c|cc|cpp|ex)$")
_SNIFFED = 8000  # As many bytes as git looks at.


@dataclass
class Allowance:
    """The bytes that may still be loaded."""

    total: int = MAX_CHANGE_BYTES
    used: int = 0

    def take(self, size: int) -> bool:
        fits = self.used + size <= self.total
        self.used += size * fits
        return fits


class Contents(NamedTuple):
    """Both versions of a file. One that was not loaded has a placeholder: a NUL and its id."""

    old: bytes | None = None
    new: bytes | None = None
    opaque: bool = False
    """At least one version was not loaded."""
    unread: str = ""
    """Why text that the gate should have read was not loaded."""


async def load_contents(
    objects: Objects, base: str, candidate: str, changes: Sequence[Change], allowance: Allowance
) -> dict[Change, Contents]:
    files = [change for change in changes if change.mode != GITLINK]
    olds = await objects.find(base, [c.old_path or c.path for c in files if c.status != "A"])
    news = await objects.find(candidate, [c.path for c in files if c.status != "D"])
    sides = {c: (olds.get(c.old_path or c.path), news.get(c.path)) for c in files}
    suspects = {blob for c in files if c.binary for blob in sides[c] if blob}
    heads = await objects.heads(suspects, _SNIFFED)
    binaries = {blob for blob, head in heads.items() if _is_binary(head)}
    texts = {c: {blob for blob in sides[c] if blob and blob not in binaries} for c in files}

    def rank(change: Change) -> tuple[bool, bool, int]:
        """Edited programs come first, so that data and deletions cannot crowd them out."""
        before, after = sides[change]
        size = sum(blob.size for blob in texts[change])
        return after in (None, before), not PROGRAM.search(change.path), size

    files.sort(key=rank)
    refusals = {c: _refusal(c.path, texts[c], sides[c][1] in binaries, allowance) for c in files}
    loaded = await objects.load({blob for c in files if not refusals[c] for blob in texts[c]})

    def contents(change: Change) -> Contents:
        before, after = sides[change]
        known = {} if refusals[change] else loaded
        old, new = (blob and known.get(blob, f"\0{blob.id}".encode()) for blob in (before, after))
        opaque = any(blob and blob not in known for blob in (before, after))
        return Contents(old, new, opaque, refusals[change])

    return {c: contents(c) if c in sides else Contents() for c in changes}


def is_placeholder(data: bytes | None) -> bool:
    return bool(re.fullmatch(rb"\0[0-9a-f]{40,64}", data or b""))


def _refusal(path: str, texts: set[Blob], binary: bool, allowance: Allowance) -> str:
    is_program = PROGRAM.search(path)
    limit = MAX_PARSED if is_program else MAX_TEXT_BYTES
    if binary and is_program:
        return "is named like source code, but is binary"
    if (size := max((blob.size for blob in texts), default=0)) > limit:
        return f"has {size:,} bytes, and the limit for such a file is {limit:,}"
    if not allowance.take(sum(blob.size for blob in texts)):
        return f"lies past the limit of {allowance.total:,} bytes for all files together"
    return ""


def _is_binary(head: bytes) -> bool:
    """A stray NUL is not enough, or one would hide a text file's lines."""
    is_utf8 = "\ufffd" not in head.decode(errors="replace")[:-1]  # The last may be cut in two.
    return head.count(0) > (100 if is_utf8 else 0)
