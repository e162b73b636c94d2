"""This module reads an issue from wherever the command line says that it is."""

import os
import re
import sys
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn
from urllib.parse import unquote

from orchestrator.api.opening import TextOrPath
from orchestrator.bot.forges import Forges
from orchestrator.forge.locate import parse_issue
from orchestrator.records.pictures import IMAGE_SUFFIX, MAX_SOURCE_BYTES, with_pictures
from orchestrator.records.request import MAX_ISSUE_CHARACTERS, Issue
from worktrees.errors import InputError
from worktrees.git.mirror import Mirror

_LIKE_A_FILE = re.compile(r"\S+\.(md|txt|rst|markdown)", re.IGNORECASE)
_MAX_BYTES = 4 * MAX_ISSUE_CHARACTERS + 8


async def read_issue(argument: TextOrPath, forges: Forges, mirror: Mirror) -> Issue:
    """A path object is always a file. What a string is depends on how it looks."""
    if not isinstance(argument, str):
        return await _from_file(os.fspath(argument))
    if argument == "-":
        return await with_pictures(_from_stream(sys.stdin.buffer, "Standard input"), _no_picture)
    if parse_issue(argument):
        return await forges.read_issue(argument, mirror)
    if _names_a_file(Path(argument)) or _LIKE_A_FILE.fullmatch(argument):
        return await _from_file(argument)
    return await with_pictures(Issue.from_text(argument), _no_picture)


async def _from_file(name: str) -> Issue:
    if not _names_a_file(Path(name)):
        raise InputError(
            f"There is no file {name}.", "Correct the path, or describe the issue in words."
        )
    with Path(name).open("rb") as stream:
        issue = _from_stream(stream, name)
    folder = Path(name).parent
    words = (word.rstrip(".") for word in re.findall(r"[\w./-]+", issue.text))
    named = [word for word in words if IMAGE_SUFFIX.search(word) and _names_a_file(folder / word)]
    return await with_pictures(issue, partial(_picture_in, folder), named)


async def _picture_in(folder: Path, link: str) -> bytes:
    """An issue's file may be a stranger's, so it cannot name what lies elsewhere on the machine."""
    if re.match(r"\w+:|//", link):
        raise InputError("Only an issue that is read from the forge has its links fetched.")
    try:
        path = (folder / unquote(link)).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise InputError("It is outside the folder of the issue's file.")
        if not path.is_file():
            raise InputError("There is no such file.")
        with path.open("rb") as stream:
            return stream.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError, RuntimeError):
        raise InputError("It cannot be read.") from None


async def _no_picture(_: str) -> NoReturn:
    raise InputError("Pictures are read only for an issue in a file or on the forge.")


def _names_a_file(path: Path) -> bool:
    """Pipes count, so that `<(gh issue view 1)` works."""
    try:
        return path.exists() and not path.is_dir()
    except OSError:  # Most issues are too long to be a file's name.
        return False


def _from_stream(stream: BinaryIO, name: str) -> Issue:
    data = stream.read(_MAX_BYTES)
    try:
        # A cut in mid-character must be reported as what it is: an issue that is too long.
        text = data.decode("utf-8-sig", "strict" if len(data) < _MAX_BYTES else "replace")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None
    return Issue.from_text(text)
