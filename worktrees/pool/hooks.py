"""`run_hooks` makes a trial commit in the sandbox, so that the user's hooks can judge it."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from worktrees.git.command import settings_as_variables
from worktrees.git.hooks import Hook, files_of, find_hooks, own_files
from worktrees.pool.inner_git import LARGEST_FILE, SECONDS
from worktrees.pool.pool import Pool
from worktrees.pool.worktree import Worktree

# Hooks get only these of the user's settings, since others may hold tokens.
_SETTINGS = ("hooks.", "gerrit.", "core.whitespace")
_SCRIPT = """\
git read-tree {tree} && git update-index -q --refresh
git update-ref {branch} HEAD && git symbolic-ref HEAD {branch}
git commit --quiet --allow-empty --cleanup=whitespace {message} || exit
git log -1 --format=%B > {out}/said
git diff --exit-code {tree} HEAD || {{ echo pre-commit edited > {out}/refusal; exit 1; }}
"""
_CALL = '{hook} "$@" || {{ echo {name} $? > {out}/refusal; exit 1; }}\n'
_NOT_FOUND = ("126", "127")


@dataclass(frozen=True)
class HookRefusal:
    hook: str
    output: str
    cannot_run: bool = False
    """The fault lies with the sandbox's tools, and no other commit would fare better."""
    edited: bool = False
    """The hook staged edits of its own. `output` ends with them."""


async def run_hooks(
    pool: Pool, tree: str, parents: Sequence[str], message: str, branch: str, env: Mapping[str, str]
) -> str | HookRefusal:
    """The message as the hooks leave it, or their refusal. `env` holds the identity."""
    mirror, merging = pool.mirror, len(parents) > 1
    hooks = await find_hooks(mirror, pool.base)
    # `git commit` concludes the merge here, and calls pre-commit where `git merge` would not.
    for_merges, first = hooks.pop("pre-merge-commit", None), hooks.pop("pre-commit", None)
    if first := for_merges if merging else first:
        hooks["pre-commit"] = first
    if not hooks:
        return message
    files = await mirror.overlay(
        tree, pool.base, await files_of(mirror, pool.base, tree, hooks.values())
    )
    async with pool.lease(parents[0], files) as worktree:
        out = shlex.quote(str(worktree.scratch_inside))
        for called, hook in hooks.items():
            programs = [["sh", "-c", f'{each} "$@"', hook.name] for each in hook.commands]
            if hook.in_tree or hook.on_host:
                programs.append(await _call(pool, worktree, hook))
            wrapper = "#!/bin/sh\n" + "".join(
                _CALL.format(hook=shlex.join(each), name=hook.name, out=out) for each in programs
            )
            worktree.lease.write(f"git/hooks/{called}", wrapper.encode(), 0o777)
        worktree.lease.write("git/MERGE_MSG" if merging else "scratch/message", message.encode())
        if merging:
            worktree.lease.write("git/MERGE_HEAD", "\n".join([*parents[1:], ""]).encode())
        script = _SCRIPT.format(
            tree=tree,
            branch=shlex.quote(f"refs/heads/{branch}"),
            message="--no-edit" if merging else f"--file={out}/message",
            out=out,
        )
        own = {key: text for key, text in mirror.config.values.items() if key.startswith(_SETTINGS)}
        who = {"user.name": env["GIT_COMMITTER_NAME"], "user.email": env["GIT_COMMITTER_EMAIL"]}
        variables = {**env, **settings_as_variables(own | who)}
        done = await worktree.run(script, timeout=SECONDS, env=variables, limit=4000)
        if not (done.exit_code or done.timed_out):
            return worktree.lease.read("scratch/said", LARGEST_FILE).decode(errors="replace")
        name, status = " or ".join(hook.name for hook in hooks.values()), ""
        with suppress(OSError, ValueError):
            name, status = worktree.lease.read("scratch/refusal", 100).decode().split()
    output = f"It ran past {SECONDS} seconds." if done.timed_out else done.output.strip()
    return HookRefusal(name, output, done.timed_out or status in _NOT_FOUND, status == "edited")


async def _call(pool: Pool, worktree: Worktree, hook: Hook) -> list[str]:
    """One script may serve many hooks through links, and tell them apart by its own name."""
    path = f"./{hook.link}" if hook.link else await _provide(pool, worktree, hook)
    if PurePosixPath(path).name == hook.name:
        return [path]
    place = f"own-hooks/{hook.name}"
    worktree.lease.make_folder(place)
    link = shlex.quote(f"{worktree.lease_inside}/{place}/{hook.name}")
    return ["sh", "-c", f'ln -sf "$0" {link} && exec {link} "$@"', str(worktree.inside / path)]


async def _provide(pool: Pool, worktree: Worktree, hook: Hook) -> str:
    """Copy in what the base does not hold of a hook. Returns its path in the sandbox."""
    if hook.on_host and hook.in_tree and (checkout := pool.mirror.checkout):
        folder = str(PurePosixPath(hook.in_tree).parent)
        for name in [hook.in_tree] if folder == "." else await own_files(pool.mirror, folder):
            worktree.files.discard(name)
            worktree.files.make_folder(PurePosixPath(name).parent)
            worktree.files.copy_in(checkout / name, name)
    if hook.in_tree or not hook.on_host:
        return f"./{hook.in_tree}"
    place, beside = f"own-hooks/{hook.name}", hook.on_host.parent
    worktree.lease.make_folder(place)
    for path in beside.iterdir() if "hooks" in beside.name else [hook.on_host]:
        worktree.lease.copy_in(path, f"{place}/{path.name}")
    return f"{worktree.lease_inside}/{place}/{hook.on_host.name}"
