"""`Submodules` checks out a worktree's submodules, from objects kept in the same mirror."""

import asyncio
import hashlib
import os
from pathlib import Path

from worktrees.errors import SetupError
from worktrees.files import remove
from worktrees.git.command import split
from worktrees.git.mirror import Mirror
from worktrees.git.remote import Remote, beside, is_url, without_credentials
from worktrees.pool.tracker import Tracker


class Submodules:
    """Only the base commit may say where a submodule comes from."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._remotes: dict[str, Remote] = {}

    async def discover(self, commit: str, prefix: str = "", parent: str = "") -> None:
        urls = await self._urls(commit)
        if not urls:
            return
        entries = await self._mirror.entries(commit, folders=True)
        for path, url in urls.items():
            if path in entries and entries[path].kind == "commit":
                if remote := self._remote(prefix + path, url, parent or self._mirror.source):
                    self._remotes[prefix + path] = remote
                await self._fetch(prefix + path, entries[path].id)
                await self.discover(
                    entries[path].id, f"{prefix}{path}/", remote.url if remote else ""
                )

    async def fill(self, links: dict[str, str], tree: Path, admin: Path, prefix: str = "") -> None:
        for name, commit in links.items():
            path = prefix + name
            if path not in self._remotes:  # Git too leaves an undeclared one empty.
                await asyncio.to_thread(remove, tree / path)
                (tree / path).mkdir()
                continue
            await self._fetch(path, commit)
            own = admin / "modules" / hashlib.sha256(os.fsencode(path)).hexdigest()
            nested = await Tracker(self._mirror, own, tree / path).reset(commit, commit)
            await self.fill(nested, tree, admin, f"{path}/")

    async def _fetch(self, path: str, commit: str) -> None:
        remote = self._remotes.get(path)
        if not (remote and await self._mirror.fetch(remote, commit)):
            place = f" from {remote.url}" if remote else ""
            raise SetupError(
                f"Cannot get commit {commit[:12]} of the submodule {path}{place}.",
                "Run `git submodule update --init --recursive` in your checkout."
                if self._mirror.checkout
                else "Check that its URL in .gitmodules is readable and has that commit.",
            )

    def _remote(self, path: str, url: str, parent: str) -> Remote | None:
        if checkout := self._mirror.checkout:
            filled = (checkout / path / ".git").exists()
            return self._mirror.reach(str(checkout / path)) if filled else None
        if url.startswith(("./", "../")):
            return self._mirror.reach(beside(parent, url))
        # A remote repository must not name a path on this machine.
        far = is_url(url) and not url.lower().startswith("file:")
        return self._mirror.reach(without_credentials(url)) if far else None

    async def _urls(self, commit: str) -> dict[str, str]:
        listed = await self._mirror.git.attempt(
            "config", "-z", f"--blob={commit}:.gitmodules", "-l"
        )
        values = dict(item.partition("\n")[::2] for item in split(listed.out))
        return {
            path: values.get(key.removesuffix("path") + "url", "")
            for key, path in values.items()
            if key.startswith("submodule.") and key.endswith(".path")
        }
