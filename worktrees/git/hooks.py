"""This module finds the hooks that the user's git would run, and where the base keeps them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from worktrees.git.command import split
from worktrees.git.mirror import Mirror

OBEYED = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg")
"""They decide whether a commit is made, and what it says."""
NOT_RUN = ("post-commit", "post-merge", "post-checkout", "pre-push", "reference-transaction")
"""They act on the user's machine or on a remote, which the sandbox cannot reach."""


@dataclass(frozen=True)
class Hook:
    name: str
    in_tree: str | None
    """Its path within the checkout, unless it lies outside, or in `.git`."""
    on_host: Path | None
    """The user's own file. None means that the base commit holds it, or that it has no file."""
    commands: tuple[str, ...] = ()
    """Those from git's settings. They run before the file."""


async def find_hooks(mirror: Mirror, base: str, names: tuple[str, ...] = OBEYED) -> dict[str, Hook]:
    """A hook that git tracks counts only as `base` has it: the checkout may hold a change."""
    hooks = await _files(mirror, base, names)
    for name in names:
        if commands := mirror.config.hook_commands(name):
            hooks[name] = replace(hooks.get(name, Hook(name, None, None)), commands=commands)
    return hooks


async def _files(mirror: Mirror, base: str, names: tuple[str, ...]) -> dict[str, Hook]:
    config = mirror.config
    given = config.values.get("core.hookspath")
    if given and not mirror.checkout and not given.startswith(("/", "~")):
        held = [
            await _in_base(mirror, base, name, os.path.normpath(f"{given}/{name}"))
            for name in names
        ]
        return {hook.name: hook for hook in held if hook}
    folder = (
        config.path("core.hookspath")
        if given
        else config.git_folder and config.git_folder / "hooks"
    )
    found = [await _find(mirror, base, folder / name) for name in names] if folder else []
    return {hook.name: hook for hook in found if hook}


async def own_files(mirror: Mirror, folder: str) -> list[str]:
    """The files in a folder of the checkout that git does not track, such as husky's `_/h`."""
    if mirror.local is None:
        return []
    listed = ("ls-files", "-z", "--others", "--", f":(literal){folder}")
    return [name for name in split(await mirror.local.git.raw(*listed)) if name[-1] != "/"]


async def text_of(mirror: Mirror, base: str, hook: Hook) -> str:
    data = None
    if hook.on_host:
        data = hook.on_host.read_bytes()
    elif hook.in_tree:
        data = await mirror.read(base, hook.in_tree)
    return "\n".join([*hook.commands, (data or b"").decode(errors="replace")])


async def _find(mirror: Mirror, base: str, path: Path) -> Hook | None:
    name, real = path.name, Path(os.path.realpath(path))
    runs = real.is_file() and os.access(real, os.X_OK)
    if not (inside := _in_checkout(mirror, real)):
        # A link that a change put in the tree must not bring a file of the host into the sandbox.
        link = _in_checkout(mirror, Path(os.path.realpath(path.parent), name))
        ours = not link or link in await own_files(mirror, link)
        return Hook(name, None, real) if runs and ours else None
    if hook := await _in_base(mirror, base, name, inside):
        return hook
    return Hook(name, inside, real) if runs and inside in await own_files(mirror, inside) else None


async def _in_base(mirror: Mirror, base: str, name: str, path: str) -> Hook | None:
    entry = (await mirror.entries(base)).get(path)
    return Hook(name, path, None) if entry and entry.mode == "100755" else None


def _in_checkout(mirror: Mirror, path: Path) -> str | None:
    root = mirror.checkout
    if root and path.is_relative_to(root) and not path.is_relative_to(root / ".git"):
        return str(path.relative_to(root))
    return None
