"""This module asks git which files a commit's attributes call generated."""

import tempfile
from collections.abc import Iterable

from worktrees.git.command import join, split
from worktrees.git.mirror import Mirror

_MARKS = ("linguist-generated", "gitlab-generated")


async def find_generated(mirror: Mirror, base: str, paths: Iterable[str]) -> frozenset[str]:
    """Only the base's attributes count, so that a change cannot excuse its own files."""
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        await mirror.git("read-tree", base, env=env)
        asked = "check-attr", "--cached", "-z", "--stdin", *_MARKS
        fields = split(await mirror.git.raw(*asked, stdin=join(paths), env=env))
    answers = zip(fields[::3], fields[2::3], strict=False)
    return frozenset(path for path, value in answers if value in ("set", "true"))
