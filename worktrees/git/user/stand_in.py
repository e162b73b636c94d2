"""Where the host's git works in the user's checkout, their filters are off or stood in for.

A filter may call a script that the change being landed has just rewritten.
"""

import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from worktrees.git.command import Git
from worktrees.git.user import filter_process
from worktrees.git.user.config import UserConfig


@dataclass(frozen=True)
class Smudged:
    """One version of a filtered file: as git gives it to the filter, and as a checkout shows it."""

    path: str
    stored: bytes
    shown: bytes | Path


def without_filters(git: Git, config: UserConfig, process: str = "") -> Git:
    """A `process`, even an empty one, takes the place of `clean` and `smudge`."""
    settings = dict(git.settings)
    for name in config.filters:
        settings |= {f"filter.{name}.process": process, f"filter.{name}.required": "false"}
    return replace(git, settings=settings)


@contextmanager
def standing_in(git: Git, config: UserConfig, files: Iterable[Smudged]) -> Iterator[Git]:
    """Git whose filters convert these files, in both directions, and leave others as they are."""
    if not (config.filters and (files := list(files))):
        yield without_filters(git, config)
        return
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shown = file.shown if isinstance(file.shown, bytes) else file.shown.read_bytes()
            pairs = (b"smudge", file.stored, shown), (b"clean", shown, file.stored)
            for command, given, answer in pairs:
                name = filter_process.key(command, bytes(Path(file.path)), given)
                Path(folder, name).write_bytes(answer)
        process = shlex.join([sys.executable, "-I", "-S", filter_process.__file__, folder])
        yield without_filters(git, config, process)
