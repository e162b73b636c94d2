"""`SourceCopy` creates our bare copy of a repository, fetches into it, and has it repaired.

It is fetched, never cloned by hard links, so it holds only commits that someone asked for: the
user's stashes stay out of reach of commands, which can read its objects.
"""

import asyncio
import hashlib
import re
from dataclasses import replace
from pathlib import Path

from worktrees.errors import InputError, MachineError
from worktrees.files import remove
from worktrees.git.checkout import Local
from worktrees.git.command import NEWER_GIT, Git, GitResult
from worktrees.git.objects import Objects
from worktrees.git.remote import Remote, without_credentials
from worktrees.git.repair import SIGNS, repair
from worktrees.locks import locked

_OLDEST_GIT = (2, 38)


class SourceCopy(Objects):
    def __init__(self, source: str, home: Path, local: Local | None, header: str | None) -> None:
        self.source = without_credentials(source)
        self.home = home
        label = re.sub(r"[^A-Za-z0-9]+", "-", Path(self.source).stem)[:30].strip("-") or "repo"
        digest = hashlib.sha256(self.source.encode(errors="replace")).hexdigest()
        self.name = f"{label}-{digest[:12]}"
        super().__init__(home / "mirrors" / self.name)
        self.git = replace(self.git, rescue=self._rescue)
        self.local = local
        self.remote = Remote(self.git, source, header)
        self._lock = home / "mirrors" / f"{self.name}.lock"
        self._opening = (source, header)

    def reach(self, url: str) -> Remote:
        """Another repository. It gets our credentials only if it is on the source's host."""
        source, header = self._opening
        host = "/".join(self.source.split("/")[:3]) + "/"
        if self.local or not url.startswith(host):
            return Remote(self.git, url)
        return Remote(self.git, "/".join([*source.split("/")[:3], url[len(host) :]]), header)

    async def fetch(self, remote: Remote, commit: str, *, tags: bool = False) -> bool:
        """Bring in one commit and its history. False if the remote does not give it."""
        ref = f"refs/fetched/{commit}"
        if self._holds(ref) and not await self._can_deepen(remote):
            return True
        async with locked(self._lock):
            self._clear_dead_locks()
            options = () if tags else ("--no-tags",)
            deepen = ("--unshallow",) if await self._can_deepen(remote) else ()
            await remote.fetch(f"+{commit}:{ref}", options=options + deepen)
        return self._holds(ref) or await self.has(ref)

    def _holds(self, ref: str) -> bool:
        """A crash can leave a ref's file empty."""
        try:
            return bool((self.path / ref).read_bytes().strip(b"\0"))
        except FileNotFoundError:
            return False

    def _exists(self) -> bool:
        """Taking a lock makes the folder itself anew."""
        return (self.path / "objects").is_dir()

    def _require_present(self) -> None:
        if not self._exists():
            raise MachineError(
                f"The state folder {self.home}, or the mirror in it, was deleted while in use.",
                "The work kept there went with it. Give the command that began the work again.",
            )

    async def _rescue(self, reply: GitResult) -> bool:
        self._require_present()
        if not SIGNS.search(reply.error):
            return False
        async with locked(self.path / "repair.flock"):
            await repair(replace(self.git, rescue=None), lambda git: Remote(git, *self._opening))
        return True

    async def _can_deepen(self, remote: Remote) -> bool:
        ours = self.path / "shallow"
        if not (self.local and remote is self.remote and ours.exists()):
            return False
        theirs = self.local.root / await self.local.git("rev-parse", "--git-path", "shallow")
        return not theirs.exists() or theirs.read_bytes() != ours.read_bytes()

    async def _create(self) -> None:
        git = Git(self.path.parent)
        version = await git("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
            raise MachineError(f"{version} is too old.", NEWER_GIT)
        object_format = self.local.object_format if self.local else await self._remote_format()
        draft = self.path.with_suffix(".draft")
        for remains in (draft, self.path):
            await asyncio.to_thread(remove, remains)
        await git(
            *("init", "--bare", "--template=", f"--object-format={object_format}", str(draft)),
            env={"GIT_DEFAULT_REF_FORMAT": "files"},
        )
        draft.rename(self.path)

    async def _remote_format(self) -> str:
        source, header = self._opening
        # A GIT_DIR that is no repository keeps git from finding one above the state folder.
        git = Git(self.path.parent, env=self.git.env)
        refs = await Remote(git, source, header).refs("HEAD", "refs/heads/*")
        ids = [value for name, value in refs.items() if not name.startswith("->")]
        if not ids:
            raise InputError(f"{self.source} has no commits.", "Push a first commit to it.")
        return "sha256" if len(ids[0]) == 64 else "sha1"

    async def _refresh(self) -> None:
        async with locked(self._lock):
            self._clear_dead_locks()
            reply = await self.remote.fetch(
                "+refs/heads/*:refs/source/*", "+refs/tags/*:refs/tags/*", options=("--prune",)
            )
        if reply.code:
            raise self.remote.failure("fetch", reply)

    def _clear_dead_locks(self) -> None:
        """Only fetches write these, and each holds our lock."""
        for pattern in (
            "shallow.lock",
            "refs/fetched/*.lock",
            "refs/source/**/*.lock",
            "refs/tags/**/*.lock",
        ):
            for path in self.path.glob(pattern):
                path.unlink(missing_ok=True)
