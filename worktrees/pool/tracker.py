"""The tracker syncs a worktree with git trees, and trusts nothing that a command could write."""

import asyncio
import os
import stat
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from worktrees.confined import Confined
from worktrees.errors import GitError
from worktrees.files import is_file_or_link, make_accessible, remove
from worktrees.git.command import Git, join, split
from worktrees.git.mirror import Mirror
from worktrees.git.objects import Entry
from worktrees.pool.conversions import ATTRIBUTES
from worktrees.pool.untouched import converted, untouched

CACHES = (
    *("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/"),
    *(".tox/", ".nox/", ".venv/", "*.egg-info/", ".coverage", ".coverage.*", "node_modules/"),
    *(".eslintcache", ".nyc_output/", ".gradle/", ".DS_Store"),
)
_STATUS = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all")
_LINK = "160000"  # The mode of a submodule.
_FEW = 200  # Git compares each file of the index with each path that it is to restore.


class Tracker:
    """`admin` is a linked worktree's git folder that the mirror does not list. Creating one
    therefore touches no shared state, and a dead process leaves nothing to prune."""

    def __init__(self, mirror: Mirror, admin: Path, tree: Path, hidden: Sequence[str] = ()) -> None:
        self._mirror = mirror
        self._admin = admin
        self._tree = tree
        self._hidden = [*CACHES, *hidden]
        self._hidden_spec = GitIgnoreSpec.from_lines(self._hidden)
        self._converted = admin / "converted"
        """Lists the files whose bytes may differ from a checkout's, although git sees no change."""
        self._last = ""
        self._start: tuple[str, ...] = ()
        self._any_may_convert = mirror.config.is_on("core.autocrlf")
        self.git = Git(
            tree,
            env={"GIT_DIR": str(admin), "GIT_WORK_TREE": str(tree), "GIT_LITERAL_PATHSPECS": "1"},
            settings={
                **mirror.rules.settings(mirror.path),
                "core.excludesFile": str(admin / "exclude"),
                "core.bare": "false",
            },
            rescue=mirror.git.rescue,
        )

    async def reset(self, commit: str, tree: str) -> dict[str, str]:
        """Leave exactly the files of `tree`. Returns its submodules, which are left as found."""
        self._start = (tree,) if tree == commit else (tree, commit)
        for folder in (self._admin, self._tree):
            folder.mkdir(parents=True, exist_ok=True)
        (self._admin / "commondir").write_bytes(bytes(self._mirror.path) + b"\n")
        (self._admin / "HEAD").write_text(f"{commit}\n")
        rules = self._mirror.rules
        (self._admin / "exclude").write_bytes(rules.ignores + os.fsencode("\n".join(self._hidden)))
        stamp = self._admin / "conversions"
        if (stamp.read_text() if stamp.exists() else "") != rules.conversions:
            (self._admin / "index").unlink(missing_ok=True)  # So every file is written again.
            stamp.write_text(rules.conversions)
        (self._admin / "index.lock").unlink(missing_ok=True)
        listing = asyncio.ensure_future(self._mirror.entries(tree, folders=True))
        try:
            await self._check_out(tree, await self._clean(tree))
            await self._rewrite_converted(tree)
        finally:
            entries = await listing
        links = {path: entry.id for path, entry in entries.items() if entry.kind == "commit"}
        await asyncio.to_thread(self._scrub, [".", *entries])
        return links

    async def snapshot(self) -> str:
        (self._admin / "index.lock").unlink(missing_ok=True)
        try:
            return await self._snapshot()
        except GitError:
            await asyncio.to_thread(make_accessible, self._tree)
            return await self._snapshot()

    async def untracked(self) -> list[str]:
        """Every topmost path that is not in the index, ignored or not."""
        listed = split(await self.git.raw("ls-files", "-z", "--others", "--directory"))
        return [name.rstrip("/") for name in listed]

    async def unstage(self, commit: str, index: Path) -> None:
        """Make a copy of our index hold `commit`, keeping what it knows of unchanged files."""
        if differences := await self._differences("--cached", commit):
            lines = (f"{mode} {blob}\t{path}" for path, (mode, _, blob, *_) in differences.items())
            await self.git(
                *("update-index", "--replace", "-z", "--index-info"),
                stdin=join(lines),
                env={"GIT_INDEX_FILE": str(index)},
            )

    async def _clean(self, tree: str) -> dict[str, list[str]] | None:
        """Remove what is untracked, and meanwhile find what else differs, if there is an index."""
        cleaning = asyncio.ensure_future(self.git("clean", "-ffdx"))
        try:
            if not (self._admin / "index").exists():
                return None
            differences = await self._differences(tree)
        finally:
            removed = await cleaning
        # A stray .gitattributes can make a changed file look as it was.
        return await self._differences(tree) if ".gitattributes" in removed else differences

    async def _check_out(self, tree: str, differences: dict[str, list[str]] | None) -> None:
        """Touch only what differs, where that is little: `read-tree` rebuilds the whole index."""
        index = self._admin / "index"
        if differences is not None:
            if any(path.endswith(".gitattributes") for path in differences):
                index.unlink()  # A file that did not change may now need other line endings.
                await self.git("clean", "-ffdxq")
            elif not differences:
                return
            elif len(differences) <= _FEW and not any(_LINK in d for d in differences.values()):
                options = (
                    "--staged",
                    "--worktree",
                    "--pathspec-from-file=-",
                    "--pathspec-file-nul",
                )
                await self.git("restore", f"--source={tree}", *options, stdin=join(differences))
                return
        await self.git("read-tree", "--reset", "-u", tree)

    async def _rewrite_converted(self, tree: str) -> None:
        """Otherwise a test could pass on CRLF bytes, while the blob that lands has none."""
        if not self._converted.exists():
            return
        if paths := await self._mirror.find(tree, split(self._converted.read_bytes())):
            files = Confined(self._tree)
            await asyncio.to_thread(lambda: list(map(files.discard, paths)))
            await self.git("checkout-index", "-f", "-u", "-z", "--stdin", stdin=join(paths))
        self._converted.unlink()

    async def _differences(self, *args: str) -> dict[str, list[str]]:
        """For each path: the modes in the tree and here, then the ids, then a status."""
        fields = split(await self.git.raw("diff-index", "-z", "--ignore-submodules=dirty", *args))
        return {
            path: info[1:].split() for info, path in zip(fields[::2], fields[1::2], strict=True)
        }

    async def _snapshot(self) -> str:
        changed = await self._changed()
        if not changed and self._last:
            return self._last
        self._last = ""
        while nested := [path for path in changed if path.endswith("/")]:
            await self._open_up(nested)
            changed = await self._changed()
            if set(nested) & set(changed):  # Git refuses such a name, as it does ".GIT/".
                changed = [path for path in changed if not path.endswith("/")]
        present = await asyncio.to_thread(
            lambda: {p for p in changed if is_file_or_link(self._tree, p)}
        )
        if gone := set(changed) - present:
            await self.git("update-index", "--force-remove", "-z", "--stdin", stdin=join(gone))
        if present := present - await self._keep_untouched(changed, present):
            await self.git(
                "update-index", "--add", "--replace", "-z", "--stdin", stdin=join(present)
            )
        self._last = await self.git("write-tree")
        return self._last

    async def _keep_untouched(self, changed: list[str], present: set[str]) -> set[str]:
        """Give files whose bytes are as they began their old blobs, unconverted. Returns them."""
        self._any_may_convert |= any(path.endswith(ATTRIBUTES) for path in changed)
        doubtful = present
        if present and not self._any_may_convert:
            doubtful = await converted(self.git, present)
        if doubtful:
            with self._converted.open("ab") as listed:
                listed.write(join(doubtful))
        kept: dict[str, Entry] = {}
        for rev in self._start:
            if rest := doubtful - kept.keys():
                kept |= await untouched(self._mirror, rev, Confined(self._tree), rest, self._admin)
        if kept:
            lines = (f"{entry.mode} {entry.id}\t{path}" for path, entry in kept.items())
            await self.git(
                "update-index", "--add", "--replace", "-z", "--index-info", stdin=join(lines)
            )
        return set(kept)

    async def _changed(self) -> list[str]:
        # `git add` would run git inside nested repositories, under their own configuration.
        reply = await self.git.attempt(*_STATUS)
        if reply.code or "Permission denied" in reply.error:
            await asyncio.to_thread(make_accessible, self._tree)
            lines = split(await self.git.raw(*_STATUS))
        else:
            lines = split(reply.out)
        return [
            line[3:]
            for line in lines
            if line[1] != " " and not (line[1] == "?" and self._hidden_spec.match_file(line[3:]))
        ]

    async def _open_up(self, folders: list[str]) -> None:
        """Git treats a nested repository as plain files once the index has an entry within it."""
        blob = await self.git("hash-object", "-w", "--stdin", stdin=b"")
        lines = (f"100644 {blob}\t{folder}.mergewright-placeholder" for folder in folders)
        await self.git(
            "update-index", "--add", "--replace", "-z", "--index-info", stdin=join(lines)
        )

    def _scrub(self, folders: list[str]) -> None:
        """Undo what git overlooks: in a tracked folder a `.git`, FIFO or socket, and its mode."""
        usual = self._admin.stat().st_mode
        stamp = self._admin / "scrubbed"
        since = stamp.stat().st_mtime_ns if stamp.exists() else 0
        for name in folders:
            folder = f"{self._tree}/{name}"
            status = os.lstat(folder)
            mode = status.st_mode
            if not stat.S_ISDIR(mode):
                raise GitError(f"{folder} is not a folder.")
            if mode != usual:
                Path(folder).chmod(stat.S_IMODE(usual))
            if os.path.lexists(f"{folder}/.git"):
                remove(Path(folder, ".git"))
            if status.st_ctime_ns >= since:  # A new entry moves this time, which cannot be set.
                _remove_special_files(folder)
        stamp.touch()


def _remove_special_files(folder: str) -> None:
    with os.scandir(folder) as found:
        for entry in found:
            if not (entry.is_symlink() or entry.is_file() or entry.is_dir()):
                Path(entry).unlink()
