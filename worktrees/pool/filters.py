"""`Filters` runs the user's clean and smudge filters in the sandbox, on the base's own files."""

import os
import shlex
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from typing import Literal

from worktrees.confined import Confined
from worktrees.errors import ProjectError
from worktrees.git import lfs
from worktrees.git.attributes import attribute_values
from worktrees.git.command import settings_as_variables
from worktrees.git.mirror import Mirror
from worktrees.git.objects import Entry
from worktrees.git.user.stand_in import Smudged
from worktrees.pool.conversions import as_added, as_checked_out
from worktrees.pool.inner_git import LARGEST_FILE, SECONDS
from worktrees.pool.worktree import Worktree

_Direction = Literal["clean", "smudge"]
# Line endings are converted on the host, so only the filter is wanted here.
_ONLY_THE_FILTER = "* -text -ident !eol !working-tree-encoding filter=chosen\n"


class Filters:
    """`lease_base` gives a worktree of the base whose files are as git stores them."""

    def __init__(
        self,
        mirror: Mirror,
        lease_base: Callable[[], AbstractAsyncContextManager[Worktree]],
        *,
        trusted: bool,
    ) -> None:
        self._mirror = mirror
        self._lease_base = lease_base
        # A filter may decrypt, and a stranger's test can print what it finds.
        self._drivers = mirror.config.filters if trusted else {}
        self._drivers.pop(lfs.FILTER, None)
        self._results: dict[tuple[_Direction, str, str, str], bytes] = {}
        self.broken: dict[str, str] = {}
        """Why each filter that cannot smudge here failed. Its files stay as they are stored."""

    async def smudged(self, tree: str) -> str:
        """The tree with its files as a checkout shows them."""
        shown = await self._smudge(tree)
        return await self._mirror.replace(tree, shown) if shown else tree

    async def cleaned(self, snapshot: str, *, stored: str, shown: str, files: Confined) -> str:
        """The tree that `git add` would make. The worktree began as `shown`, made from `stored`."""
        if not self._drivers:
            return snapshot
        before, now = await self._mirror.entries(shown), await self._mirror.entries(snapshot)
        edited = [path for path, entry in now.items() if before.get(path) != entry]
        tree, failures = await self.clean(snapshot, edited, files)
        for why, paths in failures.items():
            raise ProjectError(
                f"{paths[0]} cannot be committed as git would commit it. {why}\n",
                "Nothing unfiltered was committed. Make the filter work in the sandbox "
                "(docs/git.md), or make this change yourself.",
            )
        if shown == stored:
            return tree
        original = await self._mirror.entries(stored)
        kept = [p for p, entry in now.items() if before.get(p) == entry != original.get(p)]
        return await self._mirror.overlay(tree, stored, kept)

    async def clean(
        self, tree: str, paths: Collection[str], files: Confined
    ) -> tuple[str, dict[str, list[str]]]:
        """The tree with these files cleaned, and for each failure the files that are not.

        They are read from `files` again, since the tree's copies may have other line endings.
        """
        cleaned, failures = dict[str, bytes](), dict[str, list[str]]()
        for name, group in (await self._by_driver(tree, paths)).items():
            if name in self.broken:
                failures[self.broken[name]] = group
                continue
            unconverted = await self._mirror.replace(tree, _still_there(files, group))
            try:
                cleaned |= await self._run("clean", name, unconverted, group)
            except ProjectError as error:
                failures[error.cause] = group
        if cleaned:
            tree = await self._mirror.replace(tree, await as_added(self._mirror, tree, cleaned))
        return tree, failures

    async def for_checkout(self, old: str, new: str) -> tuple[list[Smudged], list[str]]:
        """What moving a checkout needs: both versions of each filtered file that differs.

        The second list names the new files that could not be smudged.
        """
        mirror, files, left = self._mirror, list[Smudged](), list[str]()
        if not (mirror.checkout and mirror.config.filters):
            return files, left
        before, after = await mirror.entries(old), await mirror.entries(new)
        for rev, entries in ((old, before), (new, after)):
            differing = [path for path in entries if before.get(path) != after.get(path)]
            names = await attribute_values(mirror, rev, "filter", differing)
            paths = [
                path
                for path, name in names.items()
                if name in mirror.config.filters and _is_file(entries, path)
            ]
            smudged = await self._smudge(rev, paths)
            for path, stored in (await as_checked_out(mirror, rev, paths)).items():
                large = names[path] == lfs.FILTER
                pointer = stored.replace(b"\r\n", b"\n")
                shown = lfs.contents(mirror.config, pointer) if large else smudged.get(path)
                if shown is not None:
                    files.append(Smudged(path, stored, shown))
                elif rev == new and (
                    names[path] not in self._drivers or names[path] in self.broken
                ):
                    left.append(path)
        return files, left

    async def _smudge(self, tree: str, paths: Collection[str] | None = None) -> dict[str, bytes]:
        shown: dict[str, bytes] = {}
        for name, group in (await self._by_driver(tree, paths)).items():
            if name in self.broken:
                continue
            converted = await as_checked_out(self._mirror, tree, group)
            given = await self._mirror.replace(tree, converted)
            try:
                shown |= await self._run("smudge", name, given, group)
            except ProjectError as error:
                self.broken[name] = error.cause
        return shown

    async def _by_driver(self, tree: str, paths: Collection[str] | None) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        if self._drivers:
            entries = await self._mirror.entries(tree)
            for path, name in (await attribute_values(self._mirror, tree, "filter", paths)).items():
                if name in self._drivers and _is_file(entries, path):
                    groups.setdefault(name, []).append(path)
        return groups

    async def _run(
        self, direction: _Direction, name: str, tree: str, paths: list[str]
    ) -> dict[str, bytes]:
        driver = self._drivers[name]
        if not (driver.get(direction) or driver.get("process")):
            return {}
        entries = await self._mirror.entries(tree)
        keys = {path: (direction, name, path, entries[path].id) for path in paths}
        if waiting := {path: key[3] for path, key in keys.items() if key not in self._results}:
            async with self._lease_base() as worktree:
                results = await _convert(worktree, direction, name, driver, waiting)
            self._results |= {keys[path]: content for path, content in results.items()}
        return {path: self._results[key] for path, key in keys.items()}


def _is_file(entries: Mapping[str, Entry], path: str) -> bool:
    return path in entries and entries[path].mode.startswith("100")


def _still_there(files: Confined, paths: list[str]) -> dict[str, bytes]:
    found = {}
    for path in paths:
        with suppress(OSError):
            found[path] = files.read(path, LARGEST_FILE)
    return found


async def _convert(
    worktree: Worktree,
    direction: _Direction,
    name: str,
    driver: Mapping[str, str],
    blobs: Mapping[str, str],
) -> dict[str, bytes]:
    """Git itself calls the filter, so `%f` and the process protocol work as they always do."""
    lines = ["set -e -o pipefail"]
    for number, (path, blob) in enumerate(blobs.items()):
        named = shlex.quote(f"--path={path}")
        target = shlex.quote(f"{worktree.scratch_inside}/{number}")
        if direction == "smudge":
            lines.append(f"git cat-file --filters {named} {blob} > {target}")
        else:
            lines.append(f"id=$(git cat-file blob {blob} | git hash-object -w --stdin {named})")
            lines.append(f'git cat-file blob "$id" > {target}')
    worktree.lease.write("git/info/attributes", os.fsencode(_ONLY_THE_FILTER))
    settings = {f"filter.chosen.{key}": value for key, value in driver.items()}
    # Git would otherwise pass a file through unfiltered if the sandbox lacked the program.
    env = settings_as_variables(settings | {"filter.chosen.required": "true"})
    done = await worktree.run("\n".join(lines), timeout=SECONDS, env=env, limit=1000)
    if done.exit_code or done.timed_out:
        said = done.output.replace("chosen", name).strip() or "It did not finish."
        raise ProjectError(f"The {direction} filter `{name}` fails in the sandbox:\n{said}")
    return {path: worktree.lease.read(f"scratch/{n}", LARGEST_FILE) for n, path in enumerate(blobs)}
