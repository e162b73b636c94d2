"""`parse_diff` parses a git diff into files and numbered lines."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from worktrees.git.hunk_headers import parse_hunks

_TOLD = ("new file", "deleted file", "old mode", "new mode", "rename from", "Binary files")


class Line(NamedTuple):
    kind: Literal["added", "removed", "context", "note"]
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class FileDiff:
    path: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def parse_diff(patch: str) -> list[FileDiff]:
    sections = re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]
    return [_file(section.removesuffix("\n").split("\n")) for section in sections]


def _file(lines: list[str]) -> FileDiff:
    # Without a rename, the first line is one path twice: `a/PATH b/PATH`.
    file = FileDiff(lines[0][len(lines[0]) // 2 + 1 :].strip('"').removeprefix("b/"))
    old = new = -1
    for line in lines[1:]:
        text = line.removesuffix("\r")
        if hunks := parse_hunks(text):
            old, new = hunks[0].old.start + 1, hunks[0].new.start + 1
            file.lines.append(Line("note", text))
        elif old < 0:
            if text.startswith("rename to "):
                file.path = text.removeprefix("rename to ")
            elif text.startswith(_TOLD):
                file.lines.append(Line("note", text))
        elif text.startswith("+"):
            file.lines.append(Line("added", text, new=new))
            new += 1
        elif text.startswith("-"):
            file.lines.append(Line("removed", text, old=old))
            old += 1
        elif text.startswith(" "):
            file.lines.append(Line("context", text, old, new))
            old, new = old + 1, new + 1
        else:
            file.lines.append(Line("note", text))
    return file
