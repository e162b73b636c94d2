"""This module searches a whole version of a project for the users of a name."""

from collections.abc import Collection
from pathlib import PurePosixPath

from orchestrator.gate.reading.docs_only import is_doc
from orchestrator.gate.reading.patch import as_text
from worktrees.errors import GitError
from worktrees.git.command import split
from worktrees.git.mirror import Mirror
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.parsing import MAX_PARSED
from worktrees.languages.tokens import words
from worktrees.languages.values import Readers

MAX_READERS = 300
"""Files. In a project with more, any docstring or annotation may be read."""


class Mentions:
    def __init__(self, mirror: Mirror, commit: str) -> None:
        self._mirror = mirror
        self._commit = commit
        self._words: dict[str, frozenset[str] | None] = {"": frozenset()}

    async def has(self, names: Collection[str], *, whole: bool = True) -> bool:
        """Whether any file other than documentation holds one of these."""
        return not all(is_doc(PurePosixPath(path)) for path in await self.files(names, whole=whole))

    async def files(self, names: Collection[str], *, whole: bool = True) -> list[str]:
        patterns = (word for name in names for word in ("-e", name))
        return await self._search("-F", *["-w"] * whole, *patterns)

    async def readers(self, file: ParsedFile) -> Readers | None:
        """Who may read docstrings and annotations in this language. None if we cannot tell."""
        docs = await self._words_around(file.doc_readers, file.path)
        annotations = await self._words_around(file.annotation_readers, file.path)
        return None if docs is None or annotations is None else Readers(docs, annotations)

    async def _words_around(self, pattern: str, like: str) -> frozenset[str] | None:
        if pattern not in self._words:
            suffix = PurePosixPath(like).suffix.removesuffix("i")  # A stub's readers are modules.
            paths = [p for p in await self._search("-E", "-e", pattern) if p.endswith(suffix)]
            texts = await self._mirror.read_many(
                self._commit, paths[:MAX_READERS], limit=MAX_PARSED
            )
            found = frozenset(word for data in texts.values() for word in words(as_text(data)))
            self._words[pattern] = found if len(texts) == len(paths) else None
        return self._words[pattern]

    async def _search(self, *arguments: str) -> list[str]:
        result = await self._mirror.git.attempt("grep", "-lz", *arguments, self._commit, "--")
        if result.code > 1:
            raise GitError(f"git grep failed: {result.error}")
        return [entry.partition(":")[2] for entry in split(result.out)]
