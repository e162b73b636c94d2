"""`WorkingTree` reads the user's uncommitted work, and writes nothing to their repository."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from worktrees.errors import InputError
from worktrees.git.checkout import users_git
from worktrees.git.command import Git, join, split
from worktrees.git.user.config import UserConfig
from worktrees.git.user.stand_in import without_filters

_TRUNKS = (
    *("heads/main", "heads/master"),
    *("remotes/origin/HEAD", "remotes/origin/main", "remotes/origin/master"),
)
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# A split index would leave its shared half in the user's .git.
_APART = {"core.splitIndex": "false", "core.safecrlf": "false"}


class WorkSnapshot(NamedTuple):
    tree: str
    pack: bytes
    """Its objects that the checked-out commit lacks."""
    unfiltered: list[str]
    """The paths that were read from the checkout, so that no clean filter has seen them."""


@dataclass(frozen=True)
class WorkingTree:
    root: Path
    git_folder: Path
    """This checkout's own. A linked worktree shares the rest with others, in `common_folder`."""
    common_folder: Path
    git: Git
    config: UserConfig

    @classmethod
    async def find(cls, folder: Path) -> "WorkingTree":
        asked = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        found = await users_git(folder).attempt("rev-parse", *asked) if folder.is_dir() else None
        if not found or found.code:
            raise InputError(f"{folder} is in no git checkout.", "Run this inside one.")
        root, own, common = map(Path, found.text.split("\n"))
        config = await UserConfig.read(users_git(root))
        return cls(root, own, common, without_filters(users_git(root), config), config)

    async def head(self) -> str:
        found = await self.git.attempt("rev-parse", "--verify", "--quiet", "HEAD")
        if found.code:
            raise InputError(f"The branch in {self.root} has no commits.", "Commit your files.")
        return found.text

    async def fingerprint(self) -> str:
        """Differs after any edit that is not committed. It is empty if there is none."""
        flags = ("-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
        entries = split(await self.git.raw("status", "--porcelain", *flags))
        digest = hashlib.sha256()
        for name in sorted(entry[3:] for entry in entries):
            digest.update(os.fsencode(name) + b"\0")
            with suppress(OSError):
                stat = (self.root / name).lstat()
                digest.update(f"{stat.st_mtime_ns} {stat.st_size} {stat.st_mode}\0".encode())
        return digest.hexdigest() if entries else ""

    async def fork_point(self, commit: str) -> str:
        """The newest commit that it shares with a trunk: itself, if it is on one or none exists."""
        tips = await self._trunks("objectname")
        return (tips and (await self.git.attempt("merge-base", commit, *tips)).text) or commit

    async def other_trunk(self) -> str | None:
        """The trunk's name, if a commit made here would not be on it."""
        branch = (await self.git.attempt("symbolic-ref", "--quiet", "HEAD")).text
        trunks = await self._trunks("refname")
        if branch in trunks or not trunks:
            return None
        return trunks[0].removeprefix("refs/heads/").removeprefix("refs/remotes/")

    async def _trunks(self, field: str) -> list[str]:
        names = [f"refs/{name}" for name in _TRUNKS]
        return (await self.git("for-each-ref", f"--format=%({field})", *names)).split()

    async def before_unpushed(self, commit: str, *known: str) -> str:
        """Its newest first-parent ancestor that a remote or `known` holds, or else itself."""
        walk = ("rev-list", "--first-parent", "--parents", "--ignore-missing", commit, "--not")
        lines = (await self.git(*walk, "--remotes", *known)).splitlines()
        oldest = lines[-1].split() if lines else []
        return oldest[1] if len(oldest) > 1 else commit

    async def snapshot(self, head: str) -> WorkSnapshot:
        """What `git add --all` would give, but for filters, which never run on the host."""
        await self._require_settled()
        with tempfile.TemporaryDirectory() as folder:
            index, objects = Path(folder, "index"), Path(folder, "objects")
            (objects / "info").mkdir(parents=True)
            (objects / "info/alternates").write_bytes(bytes(self.common_folder / "objects"))
            with suppress(FileNotFoundError):  # Git compares the index's own time with each file's.
                shutil.copy2(self.git_folder / "index", index)
            apart = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(objects)}
            git = replace(
                self.git, env={**self.git.env, **apart}, settings={**self.git.settings, **_APART}
            )
            stale = ("diff-files", "-z", "--name-only", "--ignore-submodules=all")
            edited = split(await git.raw(*stale)) if self.config.filters else []
            await git("add", "--update")
            new = split(await git.raw("ls-files", "-z", "--others", "--exclude-standard"))
            files = join(name for name in new if name[-1] != "/")  # A folder is another repository.
            await git(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=files
            )
            tree = await git("write-tree")
            wanted = f"{tree}\n^{head}^{{tree}}\n".encode()
            pack = await git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=wanted)
            return WorkSnapshot(tree, pack, [*edited, *new])

    async def _require_settled(self) -> None:
        for mark, work in _UNDER_WAY.items():
            if (self.git_folder / mark).exists():
                raise InputError(
                    f"A {work} is in progress in {self.root}, so its files are not yet a change.",
                    f"Finish it, or run `git {work} --abort`.",
                )
        if unmerged := split(await self.git.raw("ls-files", "-z", "--unmerged")):
            path = unmerged[0].partition("\t")[2]
            raise InputError(f"{path} has an unresolved conflict.", "Resolve it, and `git add` it.")
