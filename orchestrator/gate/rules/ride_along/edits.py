"""`CodeEdit` holds both parsed versions of a file, and says which nodes the change brought."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from tree_sitter import Node

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from worktrees.languages.nodes import last_line, line, text
from worktrees.languages.parsed import ParsedFile

T = TypeVar("T")
FOREIGN = re.compile(r"(^|/)(_?vendor(ed)?|third_party|node_modules|dist)/|\.min\.js$|_pb2\.py$")
"""Code that the project's authors did not write."""
AUXILIARY = re.compile(
    r"(^|/)(_?examples?|samples?|demos?|docs?|scripts?|tools?|extras?|bench\w*|perf\w*|fuzz|bin"
    r"|tasks|hack|\.\w+)/|(^|/)(setup\.py|noxfile\.py|build\.rs|[^/]*\.config\.\w+)$"
)
"""Code that serves the project's developers, and is no part of what it offers."""


@dataclass(frozen=True)
class CodeEdit:
    file: File
    old: ParsedFile
    new: ParsedFile

    def touches(self, node: Node) -> bool:
        return any(n in self.file.added for n in range(line(node), last_line(node) + 1))

    def is_product(self, node: Node) -> bool:
        """Whether the node is in source code, and not in a test."""
        return self.file.role is FileRole.SOURCE and line(node) not in self._test_lines

    def found(self, kind: Kind, what: str, node: Node) -> Finding:
        shown = "\n".join(self.file.lines[line(node) - 1 : last_line(node)][:6])
        return kind.found(what, self.file.path, line(node), (shown or text(node))[:600])

    @cached_property
    def _test_lines(self) -> set[int]:
        return {number for test in self.new.tests for number in test.lines}


def code_edits(patch: Patch) -> list[CodeEdit]:
    """A file that is gone has an empty new version. One that cannot be parsed is left out."""
    edits = []
    for file in patch.files:
        if not file.opaque and not FOREIGN.search(file.path):
            old, new = file.old_code, file.new_code
            if old and new and not (old.refusal or new.refusal):
                edits.append(CodeEdit(file, old, new))
    return edits


def brought(
    edits: Sequence[CodeEdit],
    finder: Callable[[ParsedFile], Iterable[T]],
    node: Callable[[T], Node],
    key: Callable[[T], Hashable],
) -> Iterator[tuple[CodeEdit, T]]:
    """What `finder` sees on added lines, less what only moved within a file or between two."""
    after = [(edit, item) for edit in edits for item in finder(edit.new)]
    if not any(edit.touches(node(item)) for edit, item in after):
        return
    before = Counter(key(item) for edit in edits for item in finder(edit.old))
    for edit, item in sorted(after, key=lambda pair: pair[0].touches(node(pair[1]))):
        before[key(item)] -= 1
        if before[key(item)] < 0 and edit.touches(node(item)):
            yield edit, item
