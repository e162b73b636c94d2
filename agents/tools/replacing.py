"""`replace_text` edits a file's bytes, so that every byte outside the edit stays as it was."""

import difflib
import re
from collections import Counter
from itertools import islice

from agents.tools.files import lines_of, numbered
from agents.tools.tool import ToolError

_LINE_END = re.compile(rb"\r?\n")
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


def replace_text(
    content: bytes, old: str, new: str, *, everywhere: bool
) -> tuple[bytes, list[int]]:
    """Returns the new content, and the lines, from 0, where the first matches began."""
    if not new.isascii() and content.decode(errors="ignore").encode() != content:
        raise ToolError(
            "This file is not UTF-8, so new_text must be ASCII. Use an escape sequence, or a "
            "script that writes the file's own encoding."
        )
    pattern = re.compile(_LINE_END.pattern.join(map(re.escape, _LINE_END.split(old.encode()))))
    places = [content.count(b"\n", 0, m.start()) for m in islice(pattern.finditer(content), 20)]
    if not places:
        raise ToolError(
            f"old_text is not in the file, which is unchanged. {_nearest(content, old)}"
        )
    if len(places) > 1 and not everywhere:
        lines = ", ".join(str(place + 1) for place in places)
        raise ToolError(
            f"old_text occurs more than once (lines {lines}), so the file is unchanged. "
            "Add neighbouring lines to tell them apart, or set replace_all."
        )
    usual = _LINE_END.search(content)

    def rewrite(match: re.Match[bytes]) -> bytes:
        ending = usual and (_LINE_END.search(content, match.start()) or usual)
        return _with_endings(match[0], new.encode(), ending[0] if ending else b"\n")

    return pattern.sub(rewrite, content), places


def _with_endings(old: bytes, new: bytes, ending: bytes) -> bytes:
    """New lines take the ending of their place. Lines that stay keep theirs, in a mixed file."""
    kept: dict[bytes, list[bytes]] = {}
    for line in reversed(_LINE.findall(old)):
        kept.setdefault(_LINE_END.sub(ending, line), []).append(line)
    lines = _LINE.findall(_LINE_END.sub(ending, new))
    return b"".join(kept[line].pop() if kept.get(line) else line for line in lines)


def _nearest(content: bytes, old: str) -> str:
    lines, wanted = lines_of(content), lines_of(old.encode())
    start = _best_start([line.strip() for line in lines], [line.strip() for line in wanted])
    if start is None:
        return "Nothing in it is similar: view the file again."
    shown = "\n".join(numbered(lines, start - 2, start + len(wanted) + 2, 6_000))
    return f"Copy it exactly, white space included, without line numbers. Nearest lines:\n{shown}"


def _best_start(lines: list[str], wanted: list[str]) -> int | None:
    """Each line that is found votes for where the text would start."""
    offsets = {line: offset for offset, line in enumerate(wanted) if len(line) > 3}
    votes: Counter[int] = Counter()
    for index, line in enumerate(lines):
        if line in offsets:
            votes[index - offsets[line]] += len(line)
    if votes:
        return votes.most_common(1)[0][0]
    longest = max(wanted, key=len, default="")
    short = [line[:200] for line in lines[:20_000]]
    close = difflib.get_close_matches(longest[:200], short, n=1, cutoff=0.5)
    return short.index(close[0]) - wanted.index(longest) if close else None
