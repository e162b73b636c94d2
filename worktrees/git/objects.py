"""`Objects` reads and writes git commits and trees, without a checkout."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from worktrees.errors import GitError
from worktrees.git.blobs import MAX_TEXT_BYTES, Blobs
from worktrees.git.command import Git, join, split
from worktrees.git.user.signing import sign
from worktrees.locks import locked

FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
Identity = tuple[str, str]
"""A name and an address."""
_IDENTITY = ("Mergewright", "mergewright@localhost")
_DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv")
PIN_REFS = "refs/mergewright/"
_CUT = f"\\ The rest of this diff is left out: it is over {MAX_TEXT_BYTES:,} bytes.\n"


class Change(BaseModel, frozen=True):
    """One changed file. `mode` is the new one, or the old one of a deleted file."""

    status: Literal["A", "M", "D", "R", "T"]
    path: str
    old_path: str | None = None
    added: int = 0
    removed: int = 0
    binary: bool = False
    mode: str = "100644"


class Entry(NamedTuple):
    mode: str
    kind: str
    id: str


class Objects(Blobs):
    """A bare repository of ours. A `rev` is a commit or a tree."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._listed: dict[bool, tuple[str, Mapping[str, Entry]]] = {}
        self._trees: dict[str, str] = {}

    async def has(self, rev: str) -> bool:
        return not (await self.git.attempt("cat-file", "-e", "--end-of-options", rev)).code

    async def entries(self, rev: str, *, folders: bool = False) -> Mapping[str, Entry]:
        """Every file, or every folder. Submodules count as both."""
        if (last := self._listed.get(folders)) and last[0] == rev:
            return last[1]
        flags = "-rzd" if folders else "-rz"
        lines = split(await self.git.raw("ls-tree", flags, "--end-of-options", rev))
        pairs = (line.split("\t", 1) for line in lines)
        entries = {path: Entry(*info.split()) for info, path in pairs}
        if FULL_ID.fullmatch(rev):  # Any other name may come to mean something else.
            self._listed[folders] = (rev, entries)
        return entries

    async def files(self, rev: str) -> list[str]:
        return [path for path, entry in (await self.entries(rev)).items() if entry.kind == "blob"]

    async def changes(self, old: str, new: str) -> list[Change]:
        """A file over `MAX_TEXT_BYTES` counts as binary."""
        command = *_DIFF, await self._renames(old, new), "-z", "--raw", "--numstat"
        output = await self.git.raw(*command, "--end-of-options", old, new)
        fields = iter(split(output))
        described, counted = [], []
        for item in fields:
            if item.startswith(":"):
                old_mode, mode, _, _, status = item[1:].split()
                old_path = next(fields) if status[0] == "R" else None
                mode = old_mode if status == "D" else mode
                described.append(
                    {"status": status[0], "old_path": old_path, "path": next(fields), "mode": mode}
                )
                continue
            added, removed, path = item.split("\t", 2)
            if not path:  # A rename's two paths follow.
                next(fields), next(fields)
            counted.append(
                {"binary": True} if added == "-" else {"added": added, "removed": removed}
            )
        return [Change.model_validate({**a, **b}) for a, b in zip(described, counted, strict=True)]

    async def diff(self, old: str, new: str, paths: Sequence[str] = (), context: int = 3) -> str:
        """A file over `MAX_TEXT_BYTES` is only named, and the whole is cut at that length."""
        command = *_DIFF, await self._renames(old, new), "--patch", f"--unified={context}"
        patch = await self.git.first(
            MAX_TEXT_BYTES + 1, *command, "--end-of-options", old, new, "--", *paths
        )
        if len(patch) > MAX_TEXT_BYTES:
            patch = patch[: patch.rfind(b"\n") + 1] + _CUT.encode()
        return patch.decode(errors="replace")

    async def tree_of(self, rev: str) -> str:
        if rev in self._trees:
            return self._trees[rev]
        tree = await self.git("rev-parse", "--verify", "--end-of-options", f"{rev}^{{tree}}")
        if FULL_ID.fullmatch(rev):
            self._trees[rev] = self._trees[tree] = tree
        return tree

    async def merge_base(self, a: str, b: str) -> str | None:
        return await self._ask("merge-base", "--end-of-options", a, b)

    async def is_ancestor(self, a: str, b: str) -> bool:
        return await self._ask("merge-base", "--is-ancestor", "--end-of-options", a, b) is not None

    async def commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        *,
        author: Identity | None = None,
        when: float | None = None,
        authored: str | None = None,
        committer: Identity | None = None,
        signed: bool = False,
    ) -> str:
        """The same inputs give the same id, if `when` is among them and it is not `signed`."""
        env = identity_variables(author or _IDENTITY, committer or author or _IDENTITY)
        if when is not None:
            env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{int(when)} +0000")
        if authored:
            env["GIT_AUTHOR_DATE"] = authored
        arguments = [*(word for parent in parents for word in ("-p", parent)), tree]
        text = (message.replace("\0", "").rstrip("\n") + "\n").encode(errors="replace")
        if signed:
            return await sign(self.personal_git, self.path / "objects", arguments, text, env)
        return await self.git("commit-tree", *arguments, stdin=text, env=env)

    @property
    def personal_git(self) -> Git:
        """Git that reads the user's own configuration."""
        return Git(self.path, env={"GIT_DIR": str(self.path)}, personal=True)

    async def overlay(self, rev: str, donor: str, paths: Iterable[str]) -> str:
        """The tree of `rev` with these files as `donor` has them, or lacks them."""
        entries = await self.entries(donor)
        return await self._edit(rev, {path: entries.get(path) for path in paths})

    async def replace(self, rev: str, files: Mapping[str, bytes | None]) -> str:
        """The tree of `rev` with these contents. None removes a file."""
        entries = await self.entries(rev)
        edits: dict[str, Entry | None] = dict.fromkeys(files)
        contents = {path: content for path, content in files.items() if content is not None}
        for path, blob in zip(contents, await self.store(contents.values()), strict=True):
            old = entries.get(path)
            edits[path] = Entry(old.mode if old and old.kind == "blob" else "100644", "blob", blob)
        return await self._edit(rev, edits)

    async def pin(self, name: str, rev: str) -> None:
        async with locked(self.path / "pins.flock"):
            await self._update_pins({PIN_REFS + name: rev})

    async def unpin(self, prefix: str) -> None:
        """Remove the pin of this name, and those below it."""
        async with locked(self.path / "pins.flock"):
            refs = await self.git("for-each-ref", "--format=%(refname)", PIN_REFS + prefix)
            (self.path / "packed-refs.lock").unlink(missing_ok=True)
            await self._update_pins(dict.fromkeys(refs.splitlines()))

    async def unpin_each(self, names: Iterable[str]) -> None:
        async with locked(self.path / "pins.flock"):
            (self.path / "packed-refs.lock").unlink(missing_ok=True)
            await self._update_pins(dict.fromkeys(PIN_REFS + name for name in names))

    async def pack(self, rev: str, have: Sequence[str]) -> bytes:
        """The objects of `rev` that `have` lack."""
        # Git leaves a commit's files out only when it walks past that commit, so name trees too.
        known = [f"^{item}{suffix}" for item in have for suffix in ("", "^{tree}")]
        wanted = await self.git.raw(
            "rev-list", "--objects", "--no-object-names", "--stdin", stdin=_lines([rev, *known])
        )
        return await self.git.raw("pack-objects", "--quiet", "--stdout", stdin=wanted)

    async def unpack(self, data: bytes) -> None:
        await self.git("unpack-objects", "-q", stdin=data)

    async def _renames(self, old: str, new: str) -> str:
        """Git loads files whole to see how alike they are, so large ones must match exactly."""
        command = *_DIFF, "--find-renames=100%", "--diff-filter=AD", "-z", "--name-status"
        fields = split(await self.git.raw(*command, "--end-of-options", old, new))
        listed = list(zip(fields[::2], fields[1::2], strict=True))
        for rev, wanted in ((old, "D"), (new, "A")):
            blobs = await self.find(rev, [path for status, path in listed if status == wanted])
            if all(blob.size <= MAX_TEXT_BYTES for blob in blobs.values()):
                return "--find-renames"
        return "--find-renames=100%"

    async def _update_pins(self, refs: Mapping[str, str | None]) -> None:
        for ref in refs:
            if ".." not in ref:  # We hold the lock, so one of git's own is a dead process's.
                (self.path / f"{ref}.lock").unlink(missing_ok=True)
        orders = (
            f"update {ref}\0{rev}\0" if rev else f"delete {ref}\0" for ref, rev in refs.items()
        )
        await self.git("update-ref", "-z", "--stdin", stdin=join(orders))

    async def _edit(self, rev: str, edits: Mapping[str, Entry | None]) -> str:
        tree = await self.tree_of(rev)
        lines = [f"0 {'0' * len(tree)}\t{path}" for path, entry in edits.items() if not entry]
        lines += [f"{entry.mode} {entry.id}\t{path}" for path, entry in edits.items() if entry]
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            await self.git("read-tree", tree, env=env)
            await self.git(
                "update-index", "--replace", "-z", "--index-info", stdin=join(lines), env=env
            )
            return await self.git("write-tree", env=env)

    async def _ask(self, *args: str) -> str | None:
        reply = await self.git.attempt(*args)
        if reply.code not in (0, 1):
            raise GitError(f"git {args[0]} failed: {reply.error}")
        return None if reply.code else reply.text


def identity_variables(author: Identity, committer: Identity) -> dict[str, str]:
    env: dict[str, str] = {}
    for who, (name, email) in (("AUTHOR", author), ("COMMITTER", committer)):
        env |= {f"GIT_{who}_NAME": name.strip() or _IDENTITY[0], f"GIT_{who}_EMAIL": email}
    return env


def _lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()
