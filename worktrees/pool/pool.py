"""The pool leases clean worktrees, and reuses them: a reset costs a fraction of a checkout."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError

from worktrees.confined import Confined
from worktrees.dependencies import Dependencies, as_pattern, of_checkout
from worktrees.errors import GitError, InstallError, MachineError
from worktrees.files import remove
from worktrees.git.mirror import Mirror
from worktrees.locks import locked, uninterrupted
from worktrees.pool import compiler_cache, inner_git, setup_cache
from worktrees.pool.borrow import borrow
from worktrees.pool.fifos import never_blocked
from worktrees.pool.filters import Filters
from worktrees.pool.submodules import Submodules
from worktrees.pool.tracker import Tracker
from worktrees.pool.worktree import Worktree
from worktrees.project import Project
from worktrees.sandbox.environment import users_stores
from worktrees.sandbox.options import SandboxOptions
from worktrees.sandbox.sandbox import Grant, Sandbox
from worktrees.sandbox.trust import allowed
from worktrees.slot import Slot

_NO_OVERLAYS = (
    "Dependency folders are read-only here: discarding writes to them needs Linux 5.11 and "
    "overlay mounts. A tool that writes into node_modules or .venv may fail."
)
_NO_BUILD = (
    "Compiled modules are copied from your checkout, so tests will not see a change to their "
    "source. To have them compiled again, set `build` in mergewright.toml."
)
_UNSMUDGED = "Tests see its files as git stores them, and no agent's edit to one is committed."


class Pool:
    def __init__(
        self, mirror: Mirror, base: str, project: Project, sandbox: Sandbox, trusted: bool
    ) -> None:
        self.mirror = mirror
        self.base = base
        self.project = project
        self.trusted = trusted
        self.options = sandbox.options
        self._asked = (project, sandbox.options)
        self.mounted = sandbox.bwrap is not None
        self.warnings: list[str] = []
        self._sandbox = sandbox
        self._submodules = Submodules(mirror)
        self._users = Dependencies()
        self._key = ""
        self._tags = b""
        self._compared = base
        """The commit that commands know as the base, by a variable and by the usual refs."""
        self._base_names = b""
        self.filters = Filters(mirror, partial(self._lease, base, base), trusted=trusted)
        self.installed = Dependencies()
        """The packages that commands find."""
        self._progress: Callable[[str], None] | None = None

    @classmethod
    async def open(
        cls,
        mirror: Mirror,
        base: str,
        project: Project,
        options: SandboxOptions,
        *,
        trusted: bool = True,
        progress: Callable[[str], None] | None = None,
        change_to: "Pool | None" = None,
    ) -> "Pool":
        """Probe the sandbox and run `setup` on `base`. trust.py says what `trusted` grants.

        If `base` is a change to another pool's, that one keeps its names and runs the filters.
        """
        given = allowed(project, options, trusted=trusted)
        sandbox = await Sandbox.open(mirror, given.options, covered=given.covered)
        pool = cls(mirror, base, given.project, sandbox, trusted)
        pool.warnings += given.warnings
        pool._asked, pool._progress = (project, options), progress
        if change_to:
            pool._compared, pool.filters = change_to._compared, change_to.filters
        await pool._submodules.discover(base)
        await pool._survey()
        if project.setup or (options.enabled and options.wrapper):
            async with pool.lease(base) as worktree:
                if (done := await worktree.run("true", timeout=300)).exit_code:
                    raise MachineError(
                        f"The sandbox cannot run a command: {done.output.strip()}",
                        "Correct the [sandbox] settings, or pass --no-sandbox.",
                    )
        await pool.filters.smudged(base)
        pool.warnings += [f"{why}\n{_UNSMUDGED}" for why in pool.filters.broken.values()]
        return pool

    async def at(self, commit: str, *, is_change: bool = False) -> "Pool":
        """A pool under the same rules, with the packages that `setup` installs for `commit`."""
        return await Pool.open(
            self.mirror,
            commit,
            *self._asked,
            trusted=self.trusted,
            progress=self._progress,
            change_to=self if is_change else None,
        )

    @asynccontextmanager
    async def lease(
        self, commit: str, tree: str | None = None, *, keep_caches: bool = False
    ) -> AsyncIterator[Worktree]:
        """A worktree with HEAD at `commit` and the files of `tree`, held by nobody else.

        With `keep_caches`, what the compilers cache warms later leases. Ask for it only where
        no agent's code or command will run.
        """
        stored = tree or commit
        shown = await self.filters.smudged(stored)
        async with self._lease(commit, shown, keep_caches and stored == self.base) as worktree:
            worktree.clean = partial(
                self.filters.cleaned, stored=stored, shown=shown, files=worktree.files
            )
            yield worktree

    @asynccontextmanager
    async def _lease(
        self, commit: str, tree: str, keep_caches: bool = False
    ) -> AsyncIterator[Worktree]:
        seed = self.mirror.home / "caches" / self.mirror.name / self._key
        with self._slot() as slot:
            with _disk_errors():
                installed = await self._install(slot)
                worktree = await self._furnish(slot, commit, tree, installed)
                if self.mounted:
                    await compiler_cache.lend(self.mirror, seed, slot, tree)
            yield worktree
            if keep_caches and self.mounted:
                await uninterrupted(asyncio.to_thread(compiler_cache.keep, seed, slot, tree))

    @contextmanager
    def _slot(self) -> Iterator[Slot]:
        with _disk_errors():
            folder = self.mirror.home / "worktrees" / self.mirror.name
            folder.mkdir(parents=True, exist_ok=True)
            folder.parent.chmod(0o700)
            slot, lock = Slot.claim(folder)
        try:
            yield slot
        finally:
            if slot.root.exists():
                os.utime(slot.root)
            lock.release()

    async def _survey(self) -> None:
        project, sandbox = self.project, self._sandbox
        found, ignored = await of_checkout(self.mirror, project)
        self._users = found | Dependencies(stores=users_stores(await self.mirror.files(self.base)))
        self.installed = self._users
        self._tags = await inner_git.list_tags(self.mirror)
        self._base_names = await inner_git.name_base(self.mirror, self._compared)
        if not project.build and any(name.endswith(".so") for name in found.files):
            self.warnings.append(_NO_BUILD)
        files = await setup_cache.fingerprint(self.mirror, self.base, project.setup)
        # What an untrusted base installed or compiled is never given to another commit.
        owner = self.trusted or ["untrusted", self.base]
        self._key = setup_cache.digest(files, owner, sandbox.options.wrapper)
        if sandbox.bwrap:
            commands = [project.setup, project.format, project.build]
            commands += [*project.check, *project.lint, *project.services]
            with _disk_errors():
                await asyncio.to_thread(sandbox.find_tools, commands, found, ignored)
            if not sandbox.bwrap.overlays and (found.folders or project.setup):
                self.warnings.append(_NO_OVERLAYS)

    async def _install(self, slot: Slot) -> Dependencies:
        """What `setup` installs. Environments hold their own path, so that is part of the key."""
        if not self.project.setup:
            return Dependencies()
        key = setup_cache.digest(self._key, str(self._sandbox.tree_inside(slot)))
        folder = self.mirror.home / "setups" / self.mirror.name / key
        async with locked(folder.with_suffix(".lock")):
            if not folder.exists():
                await self._run_setup(slot, folder)
            return setup_cache.load(folder)

    async def _run_setup(self, slot: Slot, folder: Path) -> None:
        if self._progress:
            self._progress(f"running setup on {self.base[:10]}: {self.project.setup}")
        grant = Grant(Dependencies(), self.base, online=True, trusted=self.trusted)
        tracker = await self._check_out(slot, self.base, self.base, Dependencies())
        seconds = self._sandbox.options.setup_seconds
        worktree = Worktree(slot, self._sandbox, grant, tracker)
        done = await worktree.run(self.project.setup, timeout=seconds, limit=4000)
        if done.exit_code or done.timed_out:
            how = f"ran past {seconds:g} s" if done.timed_out else f"exited {done.exit_code}"
            raise InstallError(
                f"The setup command `{self.project.setup}` {how}:\n{done.output.strip()}\n",
                "Correct `setup` in mergewright.toml. It starts from a clean checkout, and gets "
                "a registry's token only through sandbox.setup_variables.",
            )
        tools = self._sandbox.tools_in_tree()
        names = [
            name
            for name in await tracker.untracked()
            if not any(Path(tool).is_relative_to(name) for tool in tools)
        ]
        await uninterrupted(
            asyncio.to_thread(setup_cache.store, folder, slot.tree, names, slot.lease / "home")
        )

    async def _furnish(self, slot: Slot, commit: str, tree: str, ours: Dependencies) -> Worktree:
        dependencies = self.installed = self._users | ours
        tracker = await self._check_out(slot, commit, tree, dependencies)

        def provide() -> None:
            dependencies.copy_files(slot.tree)
            if self.mounted:
                return
            Dependencies(files=ours.folders).copy_files(slot.tree)
            if checkout := self.mirror.checkout:
                for name, source in self._users.folders.items():
                    borrow(name, source, checkout, slot.tree)

        await uninterrupted(asyncio.to_thread(provide))
        return Worktree(slot, self._sandbox, Grant(dependencies, self._compared), tracker)

    async def _check_out(self, slot: Slot, commit: str, tree: str, deps: Dependencies) -> Tracker:
        names = [*deps.folders, *deps.files, *self._sandbox.tools_in_tree()]
        tracker = Tracker(self.mirror, slot.admin, slot.tree, [as_pattern(name) for name in names])
        for stale in (slot.lease, slot.root):
            await uninterrupted(asyncio.to_thread(_clear, slot, stale))
            try:
                async with never_blocked(Confined(slot.tree)):
                    links = await tracker.reset(commit, tree)
                    await self._submodules.fill(links, slot.tree, slot.admin)
                break
            except (GitError, OSError):  # Whatever the last holder left, start from nothing.
                if stale == slot.root:
                    raise
        inner_git.create(self.mirror, self._sandbox, slot, commit, self._base_names + self._tags)
        if tree != commit:  # So that `git diff` shows the work so far. No command has run yet.
            await tracker.unstage(commit, slot.lease / "git/index")
        return tracker


def _clear(slot: Slot, stale: Path) -> None:
    remove(stale)
    if slot.tree.is_symlink():  # Only where no mount held it in place.
        slot.tree.unlink()
    for folder in (slot.lease / "scratch", slot.lease / "home"):
        folder.mkdir(parents=True)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, CalledProcessError) as error:
        detail = os.fsdecode(error.stderr) if isinstance(error, CalledProcessError) else error
        raise MachineError(
            f"Cannot prepare a worktree: {detail}",
            "Check that the state folder is writable and has room; `mergewright gc` frees some.",
        ) from error
