"""The mirror holds the pointer files of Git LFS and not their contents, so users are warned."""

import re
from pathlib import Path

from worktrees.git.command import Git
from worktrees.git.user.config import UserConfig

FILTER = "lfs"
LARGEST_POINTER = 1024
_POINTER = re.compile(rb"version https://\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n")


def is_pointer(content: bytes) -> bool:
    """An empty file stands for itself."""
    return not content or bool(_POINTER.fullmatch(content))


def contents(config: UserConfig, stored: bytes) -> Path | bytes | None:
    """What a checkout shows for a stored file. None if the user's store lacks it."""
    if not (found := _POINTER.fullmatch(stored)):
        return stored
    if config.git_folder is None:
        return None
    name, store = found[1].decode(), config.git_folder / config.values.get("lfs.storage", "lfs")
    path = store / "objects" / name[:2] / name[2:4] / name
    return path if path.is_file() else None


async def lfs_warnings(git: Git, commit: str) -> list[str]:
    found = await git.attempt(
        *("grep", "--quiet", "-E", "^[^#]*filter=lfs", commit, "--", ":(glob)**/.gitattributes"),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    if found.code:
        return []
    return [
        "This repository uses Git LFS. Worktrees hold the pointer files, not their "
        "contents, so tests that read those files will fail."
    ]
