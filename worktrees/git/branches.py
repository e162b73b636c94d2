"""Only `Branches` writes to the user's repository or a remote. It checks before each write."""

import asyncio
import shlex
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path

from worktrees.errors import InputError, SetupError
from worktrees.git.checkout import Local, users_git
from worktrees.git.command import Git, GitResult, split
from worktrees.git.fast_forward import IN_THE_WAY, fast_forward
from worktrees.git.mirror import Mirror
from worktrees.git.remote import FETCH, Remote
from worktrees.git.user.config import UserConfig
from worktrees.git.user.stand_in import Smudged, standing_in
from worktrees.locks import locked, uninterrupted

LOCK_PATIENCE = 3
"""Seconds. An editor's own git commands hold the index for a moment now and then."""
_REBASING = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class Branches:
    """The branches of the mirror's source, or of `url`.

    `renew` gives the header anew before each use, since a token may expire while tests run.
    """

    def __init__(
        self,
        mirror: Mirror,
        *,
        url: str | None = None,
        auth_header: str | None = None,
        renew: Callable[[], Awaitable[str | None]] | None = None,
    ) -> None:
        self._mirror = mirror
        self._renew = renew
        self._local = None if url else mirror.local
        self._remote = mirror.remote
        self.smudged: Sequence[Smudged] = ()
        """The filtered files that the next move of a checked-out branch writes or replaces."""
        if url or (auth_header and not mirror.local):
            self._remote = Remote(mirror.git, url or mirror.source, auth_header)

    async def tip(self, branch: str) -> str | None:
        """Where the branch is now. That commit is fetched into the mirror."""
        commit = await self._look(await self._ref(branch))
        if commit and not await self._mirror.fetch(self._remote, commit):
            raise SetupError(f"Cannot fetch {branch} from {self._remote.url}.", "Try again.")
        return commit

    async def create(self, branch: str, commit: str) -> bool:
        """True if the branch now points at `commit`, False if it exists elsewhere."""
        ref = await self._ref(branch)
        if found := await self._look(ref):
            return found == commit
        return await self._move(ref, commit, "")

    async def check_advanceable(self, branch: str, *, unsigned: bool = False) -> None:
        """Raise what is known to stop a landing. `unsigned` says that we make its commit."""
        ref = await self._ref(branch)
        if not await self._look(ref):
            raise InputError(
                f"There is no branch {branch} in {self._remote.url}.",
                "Create it, or name another with --into.",
            )
        if not self._local:
            return
        async with locked(self._mirror.path / "branches.flock"):
            folder = await _checkout_of(self._local, ref)
            await _require_unlocked(self._local, folder, ref)
        unsigned = unsigned and not self._mirror.config.signs
        if unsigned and folder and await _wants_signatures(users_git(folder)):
            raise _unsigned(folder, branch)

    async def is_checked_out(self, branch: str) -> bool:
        return bool(self._local and await _checkout_of(self._local, await self._ref(branch)))

    async def advance(self, branch: str, new: str, expected: str) -> bool:
        """Fast-forward from `expected` to `new`. False if the branch is at neither."""
        ref = await self._ref(branch)
        if (found := await self._look(ref)) != expected or found == new:
            return found == new
        if not await self._mirror.is_ancestor(expected, new):
            raise InputError(
                f"Moving {branch} to {new[:12]} would lose commits.", "Merge the branch in first."
            )
        return await self._move(ref, new, expected)

    async def _move(self, ref: str, new: str, expected: str) -> bool:
        if self._local:
            async with locked(self._mirror.path / "branches.flock"):
                reply = await uninterrupted(self._move_local(self._local, ref, new, expected))
        else:
            reply = await self._remote.push(new, ref, expected)
        if not reply.code:
            return True
        if (found := await self._look(ref) or "") != expected:
            return found == new
        if not self._local:
            raise self._remote.failure("push to", reply)
        raise SetupError(
            f"Cannot move {ref.removeprefix('refs/heads/')} safely: {reply.error}",
            "Commit or stash what is in the way, and try again."
            if any(words in reply.error for words in IN_THE_WAY)
            else f"Put that right in {self._local.root}, and try again.",
        )

    async def _move_local(self, local: Local, ref: str, new: str, expected: str) -> GitResult:
        folder = await _checkout_of(local, ref) if expected else None
        await _require_unlocked(local, folder, ref)
        receiver = replace(local.git, rescue=self._mirror.git.rescue)  # It reads the mirror.
        sent = await receiver.attempt(*FETCH, "--no-tags", "--", str(self._mirror.path), new)
        if sent.code:
            return sent
        if not folder:
            return await local.git.attempt("update-ref", "-m", "mergewright", ref, new, expected)
        if await self._look(ref) != expected:
            return GitResult(1, b"", "it has moved")
        # Moving only the ref would leave the files behind, as a staged revert.
        git, branch = users_git(folder), ref.removeprefix("refs/heads/")
        with standing_in(git, await UserConfig.read(git), self.smudged) as filterless:
            reply = await fast_forward(filterless, branch, expected, new)
        if reply.code and "GPG signature" in reply.error and await _wants_signatures(git):
            raise _unsigned(folder, branch)
        return reply

    async def _look(self, ref: str) -> str | None:
        if self._local:
            return (await self._local.git.attempt("show-ref", "--verify", "-s", ref)).text or None
        if self._renew:
            self._remote = Remote(self._mirror.git, self._remote.url, await self._renew())
        return (await self._remote.refs(ref)).get(ref)

    async def _ref(self, branch: str) -> str:
        ref = f"refs/heads/{branch}"
        odd = branch.startswith("-") or branch == "HEAD" or "\0" in branch
        if odd or (await self._mirror.git.attempt("check-ref-format", ref)).code:
            raise InputError(f"{branch!r} is not a valid branch name.", "Choose another.")
        return ref


async def _wants_signatures(git: Git) -> bool:
    return (await git.attempt("config", "--type=bool", "merge.verifySignatures")).text == "true"


def _unsigned(folder: Path, branch: str) -> SetupError:
    allow = shlex.join(["git", "-C", str(folder), "config", "merge.verifySignatures", "false"])
    return InputError(
        f"merge.verifySignatures is set in {folder}, so {branch} takes only commits with a "
        "trusted signature, and this one would have none.",
        f"Set commit.gpgsign with a key that git trusts, or allow it with `{allow}`.",
    )


async def _require_unlocked(local: Local, checkout: Path | None, ref: str) -> None:
    names = [ref, "index", "HEAD", "ORIG_HEAD"] if checkout else [ref]
    git = users_git(checkout) if checkout else local.git
    asked = [word for name in names for word in ("--git-path", name)]
    found = await git("rev-parse", "--path-format=absolute", *asked)
    give_up = time.monotonic() + LOCK_PATIENCE
    for lock in (Path(f"{line}.lock") for line in found.split("\n")):
        while lock.exists():
            if time.monotonic() >= give_up:
                raise InputError(
                    f"Git's lock file {lock} keeps {ref.removeprefix('refs/heads/')} from moving.",
                    "Let any git command there finish. If none is running, one has crashed: "
                    "delete that file, and try again.",
                )
            await asyncio.sleep(0.05)


async def _checkout_of(local: Local, ref: str) -> Path | None:
    """The working copy that has the branch checked out. SetupError if git is busy with it."""
    branch = ref.removeprefix("refs/heads/")
    common = local.root / await local.git("rev-parse", "--git-common-dir")
    for folder in (common, *common.glob("worktrees/*")):
        marks = [folder / name for name in _REBASING if (folder / name).exists()]
        if any(mark.read_text(errors="replace").strip() in (ref, branch) for mark in marks):
            raise InputError(
                f"{branch} is in the middle of a rebase or bisect.", "Finish or abort that first."
            )
        if (folder / "MERGE_HEAD").exists() and (folder / "HEAD").read_text() == f"ref: {ref}\n":
            raise InputError(f"{branch} is in the middle of a merge.", "Finish or abort it first.")
    if not local.bare and (await local.git.attempt("symbolic-ref", "--quiet", "HEAD")).text == ref:
        return local.root  # Git lists a linked worktree that has been moved at its old place.
    path = None
    for line in split(await local.git.raw("worktree", "list", "--porcelain", "-z")):
        if line.startswith("worktree "):
            path = Path(line.removeprefix("worktree "))
        elif line == f"branch {ref}" and path and path.is_dir():
            return local.root if path == common.resolve() else path
    return None
