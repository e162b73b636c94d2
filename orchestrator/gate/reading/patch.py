"""A patch holds a change, with both versions of each file that it touches."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from orchestrator.concurrency import together
from orchestrator.gate.reading.contents import (
    GITLINK,
    PROGRAM,
    Allowance,
    Contents,
    is_placeholder,
    load_contents,
)
from orchestrator.gate.reading.instructions import SYMLINK, find_reached
from orchestrator.gate.reading.roles import FileRole, role_of
from orchestrator.gate.reading.threads import in_background
from worktrees.checks.layout import split_inline_tests
from worktrees.git.hunk_headers import Hunk, parse_hunks
from worktrees.git.mirror import Change, Mirror
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.parsing import parse
from worktrees.languages.tokens import same_code, tokenize
from worktrees.languages.values import Token
from worktrees.project import Project

__all__ = ["GITLINK", "SYMLINK", "File", "Hunk", "Patch", "as_text", "load", "load_files"]

MAX_TOKENISED_DATA = 100_000
"""Characters. A longer file that is not named like a program is only searched line by line."""


@dataclass(frozen=True)
class File:
    path: str
    old_path: str
    old_bytes: bytes | None
    new_bytes: bytes | None
    role: FileRole
    mode: str
    hunks: tuple[Hunk, ...]
    is_new: bool = False
    opaque: bool = False
    """A version is binary or too large, and a placeholder stands for it."""
    unread: str = ""
    """Why the gate did not read what this change adds to the file."""

    @cached_property
    def old(self) -> str:
        return as_text(self.old_bytes)

    @cached_property
    def new(self) -> str:
        return as_text(self.new_bytes)

    @cached_property
    def lines(self) -> list[str]:
        return self.new.split("\n")

    @cached_property
    def added(self) -> dict[int, str]:
        """The added lines, by their number."""
        lines = self.lines
        return {n + 1: lines[n] for hunk in self.hunks for n in hunk.new if n < len(lines)}

    @cached_property
    def old_code(self) -> ParsedFile | None:
        return parse(self.old_path, self.old)

    @cached_property
    def new_code(self) -> ParsedFile | None:
        return parse(self.path, self.new)

    @cached_property
    def old_parts(self) -> tuple[str, str]:
        """The source and the tests that the file held."""
        return self._split(self.old)

    @cached_property
    def new_parts(self) -> tuple[str, str]:
        return self._split(self.new)

    @cached_property
    def tokens(self) -> list[Token]:
        """The new version's tokens, on their own lines, leaving out inline tests."""
        is_data = not self.is_program and len(self.new) > MAX_TOKENISED_DATA
        if is_data or is_placeholder(self.new_bytes):
            return []
        tokens = tokenize(self.path, self.new)
        if self.role is not FileRole.SOURCE or not self.new_parts[1]:
            return tokens
        source = set(self.new_parts[0].split("\n"))
        kept = {n for n, line in enumerate(self.new.split("\n"), 1) if line in source}
        return [token for token in tokens if token.line in kept]

    @property
    def paths(self) -> set[str]:
        return {self.path, self.old_path}

    @property
    def fingerprint(self) -> str:
        """As a finding's evidence, it keeps an approval from covering other contents."""
        return f"fingerprint {hashlib.sha256(self.new_bytes or b'').hexdigest()[:16]}"

    @property
    def is_program(self) -> bool:
        return bool(PROGRAM.search(self.path))

    @property
    def on_test_side(self) -> bool:
        return self.role in (FileRole.TEST, FileRole.SUPPORT, FileRole.CONFIG)

    @property
    def inline_tests_changed(self) -> bool:
        is_read = self.role is FileRole.SOURCE and not self.opaque
        return is_read and self.old_parts[1] != self.new_parts[1]

    @cached_property
    def code_changed(self) -> bool:
        """Whether the source differs in more than comments."""
        if self.opaque or self.old_path != self.path or None in (self.old_bytes, self.new_bytes):
            return True
        return self.old == self.new or not same_code(
            self.path, self.old_parts[0], self.new_parts[0]
        )

    def _split(self, text: str) -> tuple[str, str]:
        if self.role is FileRole.TEST:
            return "", text
        return split_inline_tests(self.path, text) or (text, "")


@dataclass(frozen=True)
class Patch:
    base: str
    candidate: str
    files: tuple[File, ...]
    instructions: frozenset[str] = frozenset()
    """The files and folders that the base's instructions for agents lead to."""
    generated: frozenset[str] = frozenset()
    """What the base's attributes call generated. It is looked up only for a large change."""

    def having(self, *roles: FileRole) -> list[File]:
        return [file for file in self.files if file.role in roles]

    @property
    def docs_only(self) -> bool:
        return all(file.role is FileRole.DOC for file in self.files)


def as_text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")


async def load(mirror: Mirror, project: Project, base: str, candidate: str) -> Patch:
    files = await load_files(mirror, project, base, candidate, Allowance())
    return Patch(base, candidate, files, await find_reached(mirror, base))


async def load_files(
    mirror: Mirror, project: Project, base: str, candidate: str, allowance: Allowance
) -> tuple[File, ...]:
    changes = await mirror.changes(base, candidate)
    contents = await load_contents(mirror, base, candidate, changes, allowance)
    at_once = asyncio.Semaphore(4)

    async def with_hunks(file: File) -> File:
        if file.opaque or file.old_bytes is None or file.new_bytes is None:
            return file
        async with at_once:
            hunks = await _hunks(mirror, f"{base}:{file.old_path}", f"{candidate}:{file.path}")
        return replace(file, hunks=hunks)

    files = await in_background(
        lambda: [file for change in changes for file in _files(change, contents[change], project)]
    )
    return tuple(await together(map(with_hunks, files)))


def _files(change: Change, contents: Contents, project: Project) -> list[File]:
    path, old_path = change.path, change.old_path or change.path
    old, new, opaque, unread = contents

    def role(name: str, before: bytes | None, after: bytes | None) -> FileRole:
        return role_of(name, as_text(before), as_text(after), project)

    now = role(path, old, new)
    hunks = () if opaque and is_placeholder(new) else _whole(new)
    file = File(path, old_path, old, new, now, change.mode, hunks, change.status == "A", opaque)
    if path != old_path and (now is FileRole.CONFIG or role(old_path, old, None) is not now):
        # A move that changes what a file is for is a deletion and an addition.
        was, now = role(old_path, old, None), role(path, None, new)
        return [
            File(old_path, old_path, old, None, was, change.mode, (), opaque=opaque),
            replace(file, old_path=path, old_bytes=None, role=now, is_new=True, unread=unread),
        ]
    only_moved = old == new and PurePosixPath(path).suffix == PurePosixPath(old_path).suffix
    return [file if new is None or only_moved else replace(file, unread=unread)]


def _whole(data: bytes | None) -> tuple[Hunk, ...]:
    return (Hunk(range(0), range(data[:-1].count(b"\n") + 1)),) if data else ()


async def _hunks(mirror: Mirror, old: str, new: str) -> tuple[Hunk, ...]:
    # --text, so that a NUL byte or an attribute cannot hide added lines.
    diff = await mirror.git.raw("diff", "--unified=0", "--text", "--no-textconv", old, new, "--")
    return parse_hunks(diff.decode(errors="replace"))
