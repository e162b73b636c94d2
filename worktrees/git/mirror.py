"""`Mirror` is our private copy of a repository, with refs and rules as the user's git has them."""

import re
from collections.abc import Container
from dataclasses import replace
from pathlib import Path

from worktrees.errors import InputError, MachineError, SetupError
from worktrees.files import as_typed
from worktrees.git.checkout import Local, moved
from worktrees.git.command import Git
from worktrees.git.lfs import lfs_warnings
from worktrees.git.objects import FULL_ID, Change
from worktrees.git.remote import is_url, without_credentials
from worktrees.git.source_copy import SourceCopy
from worktrees.git.user.config import UserConfig
from worktrees.git.user.rules import Rules
from worktrees.git.user.stand_in import without_filters
from worktrees.locks import locked

__all__ = ["Change", "Mirror"]

_NAME_AND_SUFFIX = re.compile(r"^([^~^]*)(.*)$")


class Mirror(SourceCopy):
    def __init__(self, source: str, home: Path, local: Local | None, header: str | None) -> None:
        super().__init__(source, home, local, header)
        self.checkout = local.root if local and not local.bare else None
        self.warnings: list[str] = []
        self.config = UserConfig()
        self.rules = Rules()
        self.named_by: Path | None = None
        """The folder by which the user named a local repository, which may lie within it."""

    @classmethod
    async def open(cls, source: str, home: Path, *, auth_header: str | None = None) -> "Mirror":
        """Create or refresh the mirror of a path or URL. `auth_header` is a whole header line."""
        home = home.resolve()
        if is_url(source) and not Path(source[:255]).exists():
            mirror = cls(source.rstrip("/"), home, None, auth_header)
        else:
            folder = as_typed(source)
            emptied = not any(Path(folder, name).exists() for name in (".git", "HEAD"))
            try:
                local = await Local.find(folder)
            except SetupError:
                if emptied and cls(str(folder), home, None, None).path.exists():
                    raise moved(folder) from None
                raise
            mirror = cls(str(local.root), home, local, None)
            mirror.named_by = folder.resolve()
        try:
            for own in (home, mirror.path.parent):
                own.mkdir(parents=True, exist_ok=True, mode=0o700)
            async with locked(mirror._lock):
                if not mirror._exists():
                    await mirror._create()
            await mirror._adopt_users_rules()
        except OSError as error:
            raise MachineError(
                f"Cannot write to the state folder {home}: {error.strerror}.",
                "Set MERGEWRIGHT_HOME to a folder that you can write to.",
            ) from error
        if not mirror.local:
            await mirror._refresh()
        if head := await mirror._find("HEAD"):
            mirror.warnings += await lfs_warnings(mirror.git, head)
        return mirror

    async def resolve(self, ref: str | None) -> str:
        """The commit that the user means by `ref`, fetched into the mirror.

        A branch wins over a tag of the same name, as with `git checkout`.
        """
        name = "HEAD" if ref is None else ref.strip()
        if name and name.isprintable() and (commit := await self._find(name)):
            return commit
        if ref is None:
            raise InputError(
                f"The current branch of {self.source} has no commits.", "Name a ref with --base."
            )
        raise InputError(
            f"Unknown ref {ref!r} in {self.source}.",
            "Name a branch, tag or commit that exists there; `git fetch` may be needed first.",
        )

    async def default_branch(self) -> str | None:
        if self.local:
            ref = (await self.local.git.attempt("symbolic-ref", "--quiet", "HEAD")).text
        else:
            ref = (await self.remote.refs("HEAD")).get("->HEAD", "")
        return ref.removeprefix("refs/heads/") or None

    async def origin_url(self) -> str | None:
        if not self.local:
            return self.source
        url = (await self.local.git.attempt("config", "--get", "remote.origin.url")).text
        return without_credentials(url) or None

    async def has_uncommitted(self) -> bool:
        """Whether the checkout has edits or new files that git does not ignore."""
        if not (self.local and self.checkout):
            return False
        git = without_filters(self.local.git, self.config)
        return bool(await git("status", "--porcelain", "--ignore-submodules=dirty"))

    @property
    def personal_git(self) -> Git:
        return self.local.git if self.local else super().personal_git

    async def _adopt_users_rules(self) -> None:
        root = self.local.root if self.local else None
        self.config = await UserConfig.read(self.personal_git, root)
        self.rules = Rules.of(self.config)
        self.rules.install(self.path)
        self.git = replace(
            self.git, settings={**self.git.settings, **self.rules.settings(self.path)}
        )

    async def _find(self, ref: str) -> str | None:
        if self.local:
            commit = await self.local.commit_of(await self._spelt_out(self.local, ref))
            if commit and not await self.fetch(self.remote, commit, tags=True):
                raise InputError(
                    f"Cannot copy commit {commit} out of {self.source}.", "Run `git fsck` there."
                )
            # A commit of our own making is known only here.
            return commit or (await self._known(ref) if FULL_ID.fullmatch(ref) else None)
        if FULL_ID.fullmatch(ref):
            if not await self.has(ref):
                await self.fetch(self.remote, ref)
            return await self._known(ref)
        return await self._find_remote(ref)

    async def _spelt_out(self, local: Local, ref: str) -> str:
        name, suffix = _NAME_AND_SUFFIX.findall(ref)[0]
        if name == "HEAD" or FULL_ID.fullmatch(name):
            return ref
        branches = [f"refs/heads/{name}", f"refs/remotes/{name}"]
        refs = await local.refs_among([*branches, f"refs/tags/{name}"])
        branch = self._branch_over_tag(name, branches, refs)
        return branch + suffix if branch else ref

    def _branch_over_tag(self, name: str, branches: list[str], refs: Container[str]) -> str | None:
        branch = next((each for each in branches if each in refs), None)
        if not branch or f"refs/tags/{name}" not in refs:
            return None
        warning = f"{name} is taken to mean the branch. The tag is refs/tags/{name}."
        self.warnings += [] if warning in self.warnings else [warning]
        return branch

    async def _find_remote(self, ref: str) -> str | None:
        name, suffix = _NAME_AND_SUFFIX.findall(ref)[0]
        short = name.removeprefix("origin/")
        branches = ["HEAD"] if short == "HEAD" else [f"refs/heads/{name}", f"refs/heads/{short}"]
        names = [name, f"refs/{name}", *branches, f"refs/tags/{name}"]
        refs = await self.remote.refs(*names)
        self._branch_over_tag(name, branches, refs)
        if found := next((refs[item] for item in names if item in refs), None):
            if not await self.fetch(self.remote, found):
                raise SetupError(f"Cannot fetch {name} from {self.source}.", "Try again.")
            return await self._known(found + suffix)
        return await self._known(ref) if re.fullmatch(r"[0-9a-f]{4,}", name) else None

    async def _known(self, rev: str) -> str | None:
        found = await self.git.attempt("rev-parse", "--verify", "--quiet", f"{rev}^{{commit}}")
        return None if found.code else found.text
