"""A change, with both versions of each file that it touches."""

import ast
import asyncio
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from orchestrator.gate.reading.roles import Role, role_of
from orchestrator.gate.reading.syntax import Token, parse_python, same_code, tokenize
from worktrees.checks.layout import split_inline_tests
from worktrees.mirror import Change, Mirror
from worktrees.project import Project

GITLINK = "160000"
SYMLINK = "120000"
_PROGRAM = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|php|cs|c|cc|cpp|ex)$")
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Hunk(NamedTuple):
    """The lines that were replaced and those that replace them, counted from 0."""

    old: range
    new: range


@dataclass(frozen=True)
class File:
    path: str
    old_path: str
    old_bytes: bytes | None
    new_bytes: bytes | None
    role: Role
    mode: str
    hunks: tuple[Hunk, ...]
    is_new: bool = False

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
    def old_tree(self) -> ast.Module | None:
        return parse_python(self.old_path, self.old)

    @cached_property
    def new_tree(self) -> ast.Module | None:
        return parse_python(self.path, self.new)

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
        tokens = tokenize(self.path, self.new)
        if self.role is not Role.SOURCE or not self.new_parts[1]:
            return tokens
        source = set(self.new_parts[0].split("\n"))
        kept = {n for n, line in enumerate(self.new.split("\n"), 1) if line in source}
        return [token for token in tokens if token.line in kept]

    @property
    def paths(self) -> set[str]:
        return {self.path, self.old_path}

    @property
    def is_program(self) -> bool:
        return bool(_PROGRAM.search(self.path))

    @property
    def on_test_side(self) -> bool:
        return self.role in (Role.TEST, Role.SUPPORT, Role.CONFIG)

    @property
    def inline_tests_changed(self) -> bool:
        return self.role is Role.SOURCE and self.old_parts[1] != self.new_parts[1]

    @cached_property
    def code_changed(self) -> bool:
        """Whether the source differs in more than comments."""
        if self.old_path != self.path or None in (self.old_bytes, self.new_bytes):
            return True
        return self.old == self.new or not same_code(
            self.path, self.old_parts[0], self.new_parts[0]
        )

    def _split(self, text: str) -> tuple[str, str]:
        if self.role is Role.TEST:
            return "", text
        return split_inline_tests(self.path, text) or (text, "")


@dataclass(frozen=True)
class Patch:
    base: str
    candidate: str
    files: tuple[File, ...]

    def having(self, *roles: Role) -> list[File]:
        return [file for file in self.files if file.role in roles]

    @property
    def docs_only(self) -> bool:
        return all(file.role is Role.DOC for file in self.files)


def as_text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")


async def load(mirror: Mirror, project: Project, base: str, candidate: str) -> Patch:
    changes = await mirror.changes(base, candidate)
    blobs = [change for change in changes if change.mode != GITLINK]
    old, new = await asyncio.gather(
        mirror.read_many(base, [c.old_path or c.path for c in blobs if c.status != "A"]),
        mirror.read_many(candidate, [c.path for c in blobs if c.status != "D"]),
    )
    processes = asyncio.Semaphore(4)

    def role(path: str, old_path: str) -> Role:
        return role_of(path, as_text(old.get(old_path)), as_text(new.get(path)), project)

    async def read(change: Change) -> list[File]:
        path, old_path = change.path, change.old_path or change.path
        before, after = old.get(old_path), new.get(path)
        now = await asyncio.to_thread(role, path, old_path)
        if path != old_path and (now is Role.CONFIG or role(old_path, old_path) is not now):
            # A move that changes what a file is for is a deletion and an addition.
            return [
                File(old_path, old_path, before, None, role(old_path, old_path), change.mode, ()),
                File(path, path, None, after, role(path, path), change.mode, _whole(after), True),
            ]
        hunks = _whole(after)
        if before is not None and after is not None:
            async with processes:
                hunks = await _hunks(mirror, f"{base}:{old_path}", f"{candidate}:{path}")
        return [File(path, old_path, before, after, now, change.mode, hunks, change.status == "A")]

    groups = await asyncio.gather(*map(read, changes))
    return Patch(base, candidate, tuple(file for group in groups for file in group))


def _whole(data: bytes | None) -> tuple[Hunk, ...]:
    return (Hunk(range(0), range(data[:-1].count(b"\n") + 1)),) if data else ()


async def _hunks(mirror: Mirror, old: str, new: str) -> tuple[Hunk, ...]:
    # --text, so that a NUL byte or an attribute cannot hide added lines.
    diff = await mirror.git.raw("diff", "--unified=0", "--text", "--no-textconv", old, new, "--")
    return tuple(Hunk(_span(a, b), _span(c, d)) for a, b, c, d in _HUNK.findall(diff))


def _span(start: bytes, count: bytes) -> range:
    length = int(count or 1)
    first = int(start) - 1 if length else int(start)
    return range(first, first + length)
