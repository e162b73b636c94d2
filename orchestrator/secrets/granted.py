"""This module finds the secrets in the variables and ignored files that commands are granted."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from worktrees.scope import matches

SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|AUTHORIZATION|_PAT)$", re.IGNORECASE)
MAX_BYTES = 256 * 1024
"""Of all of one checkout's ignored files together. The smallest are read first."""

_LIST_IGNORED = ("git", "ls-files", "-z", "-o", "--ignored", "--exclude-standard", "--directory")
_ASSIGNMENT = re.compile(r"""^\W*(?:export\s+)?([\w./:@-]+?)["']?\s*(?:=|:\s)\s*(.*)""")
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1).)*+)\1(\s*:)?""")
_COMMONPLACE = re.compile(
    r"(https?://)?(localhost|127\.0\.0\.1)(:\d+)?/?|development|production|postgres(ql)?"
    r"|disabled|mergewright",
    re.IGNORECASE,
)


def is_secret(name: str, value: str, checkout: str = "") -> bool:
    """To hide a host's, a folder's or the project's own name would only break links and advice."""
    if SECRET_NAME.search(name):
        return True
    place = value.startswith("/") and os.access(value, os.F_OK)
    return not (place or _COMMONPLACE.fullmatch(value) or value == Path(checkout).name)


def in_files(checkout: str, globs: tuple[str, ...]) -> Iterator[str]:
    room = MAX_BYTES
    for size, path in sorted(_files(Path(checkout), globs)):
        if (room := room - size) < 0:
            return
        with suppress(OSError):
            if b"\0" not in (data := path.read_bytes()):
                for line in data.decode("utf-8-sig", errors="replace").splitlines():
                    yield from _values(line.strip(), checkout)


def _values(line: str, checkout: str) -> Iterator[str]:
    assigned = _ASSIGNMENT.match(line)
    if not assigned and line.startswith("#"):
        return
    name, value = assigned.groups() if assigned else ("", line)
    quoted = [text for _, text, is_key in _QUOTED.findall(value) if not is_key]
    bare = [] if value.startswith(("'", '"')) else [value, value.partition(" #")[0].strip()]
    yield from (each for each in (*quoted, *bare) if is_secret(name, each, checkout))


def _files(root: Path, globs: tuple[str, ...]) -> set[tuple[int, Path]]:
    """Each with its size. A repository that is a URL, or is gone, has none."""
    found: set[tuple[int, Path]] = set()
    with suppress(OSError):
        listed = subprocess.run(_LIST_IGNORED, cwd=root, capture_output=True).stdout
        ignored = [name for name in os.fsdecode(listed).split("\0") if name]
        names = [name for name in ignored if matches(globs, name)]
        # Git lists an ignored folder and not its contents, so look for literal names within one.
        folders = tuple(name for name in ignored if name.endswith("/"))
        literal = (glob.removeprefix("./").strip("/") for glob in globs if ".." not in glob)
        for name in (*names, *(each for each in literal if each.startswith(folders))):
            paths = (root / name, *(root / name).rglob("*"))
            found |= {(path.stat().st_size, path) for path in paths if path.is_file()}
    return found
