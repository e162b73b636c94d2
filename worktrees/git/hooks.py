"""This module finds the hooks that the user's git would run, and where the base keeps them."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from worktrees.git.blobs import MAX_TEXT_BYTES
from worktrees.git.command import split
from worktrees.git.mirror import Mirror
from worktrees.git.objects import Entry
from worktrees.scope import matches

OBEYED = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg")
"""They decide whether a commit is made, and what it says."""
NOT_RUN = ("post-commit", "post-merge", "post-checkout", "pre-push", "reference-transaction")
"""They act on the user's machine or on a remote, which the sandbox cannot reach."""
# The tools that hooks commonly hand over to take their orders from these.
_TOOL_SETTINGS = (
    *(".husky/**", ".pre-commit-config.yaml", "lefthook.y*ml", ".lefthook*", ".gitlint"),
    *("commitlint.config.*", ".commitlintrc*", ".lintstagedrc*", "lint-staged.config.*"),
)
# Such as "$ROOT"/ or $(dirname "$0")/. What follows is looked for in the tree.
_COMPUTED_FOLDER = re.compile(r"""(\$\([^()]*\)|\$\{[^{}]*\}|\$\w+)"?/""")
_WORD = re.compile(r"[\w.-][\w./-]*")
_INTERPRETED = re.compile(
    r"(?:(?<![\w.-])(?:python[\d.]*|node|tsx|bun|ruby|perl|php|(?:ba|z)?sh|source)"
    r"|(?:^|[;&|])[ \t]*\.)[\"']?[ \t]+"
    rf"(?:-(?![mc]\b)[\w-]+[ \t]+)*[\"']?({_WORD.pattern})",
    re.MULTILINE,
)
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|z)?sh\b")


@dataclass(frozen=True)
class Hook:
    name: str
    in_tree: str | None
    """Its path within the checkout, unless it lies outside, or in `.git`."""
    on_host: Path | None
    """The user's own file. None means that the base commit holds it, or that it has no file."""
    commands: tuple[str, ...] = ()
    """Those from git's settings. They run before the file."""
    link: str | None = None
    """The base's link by which git calls `in_tree`."""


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


async def files_of(mirror: Mirror, base: str, tree: str, hooks: Iterable[Hook]) -> set[str]:
    """The paths that `tree` must not decide: the hooks, their folder, settings and scripts."""
    either = {*await mirror.entries(tree), *(entries := await mirror.entries(base))}
    paths = {path for path in either if matches(_TOOL_SETTINGS, path)}
    callers = list((await _texts(mirror, base, paths)).items())
    for hook in hooks:
        callers.append((hook.in_tree or "", await text_of(mirror, base, hook)))
        for path in entries.keys() & {hook.in_tree or "", hook.link or ""}:
            folder = posixpath.dirname(path)
            whole = "hook" in folder  # Otherwise it is one script among the project's own.
            paths |= {p for p in either if p == path or (whole and p.startswith(f"{folder}/"))}
    read = set[str]()
    while found := {path for each in callers for path in _scripts(*each, entries)} - read:
        read |= found
        texts = await _texts(mirror, base, found)
        callers = [(p, t) for p, t in texts.items() if p[-3:] == ".sh" or _SHELL_SCRIPT.match(t)]
    return paths | read


async def _texts(mirror: Mirror, base: str, paths: Iterable[str]) -> dict[str, str]:
    found = await mirror.read_many(base, paths, limit=MAX_TEXT_BYTES)
    return {path: data.decode(errors="replace") for path, data in found.items()}


def _scripts(caller: str, text: str, entries: Mapping[str, Entry]) -> Iterator[str]:
    """The files that a text runs. Those that it only names, as to a linter, stay the change's."""
    text = _COMPUTED_FOLDER.sub("", text)
    interpreted = set(_INTERPRETED.findall(text))
    for word in set(_WORD.findall(text)):
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(caller), word))
        for path in entries.keys() & {re.sub(r"^(\.\.?/)+", "", word), beside}:
            if word in interpreted or entries[path].mode == "100755" or path[-3:] == ".sh":
                yield path


async def _find(mirror: Mirror, base: str, path: Path) -> Hook | None:
    name, real = path.name, Path(os.path.realpath(path))
    link = _in_checkout(mirror, Path(os.path.realpath(path.parent), name))
    if link and (hook := await _in_base(mirror, base, name, link)):
        return hook
    runs = real.is_file() and os.access(real, os.X_OK)
    if not (inside := _in_checkout(mirror, real)):
        # A link that a change put in the tree must not bring a file of the host into the sandbox.
        ours = not link or link in await own_files(mirror, link)
        return Hook(name, None, real) if runs and ours else None
    if hook := await _in_base(mirror, base, name, inside):
        return hook
    return Hook(name, inside, real) if runs and inside in await own_files(mirror, inside) else None


async def _in_base(mirror: Mirror, base: str, name: str, path: str) -> Hook | None:
    entries, link = await mirror.entries(base), None
    if path in entries and entries[path].mode == "120000":
        target = os.fsdecode(await mirror.read(base, path) or b"")
        link, path = path, posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    runs = path in entries and entries[path].mode == "100755"
    return Hook(name, path, None, link=link) if runs else None


def _in_checkout(mirror: Mirror, path: Path) -> str | None:
    root = mirror.checkout
    if root and path.is_relative_to(root) and not path.is_relative_to(root / ".git"):
        return str(path.relative_to(root))
    return None
