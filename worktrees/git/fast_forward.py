"""`fast_forward` moves a branch that the user has checked out, with its files or not at all."""

import shlex
from contextlib import suppress
from pathlib import Path

from worktrees.errors import GitError, MachineError, SetupError
from worktrees.files import is_file_or_link
from worktrees.git.command import Git, GitResult, join, split

IN_THE_WAY = ("would be overwritten", "would be removed", "would lose untracked", "not uptodate")
"""How git refuses a merge before it writes anything."""
_NAMED = 20
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}
_ROOM = "If the disk is full, free some room; otherwise put right what git reports."


async def fast_forward(git: Git, branch: str, old: str, new: str) -> GitResult:
    """Git undoes nothing when a write fails, so this restores the files and then raises."""
    fields = split(
        await git.raw("diff-tree", "-r", "-z", "--name-status", "--no-renames", old, new)
    )
    paths = dict(zip(fields[1::2], fields[::2], strict=True))
    added = {path for path, status in paths.items() if status == "A"}
    theirs = await _edited(git, set(paths), added)
    try:
        # The branch's own options are blanked, since --squash would move nothing and succeed.
        reply = await git.attempt(
            *("-c", f"branch.{branch}.mergeOptions=", "merge", "--quiet"),
            *("--ff-only", "--no-autostash", "--no-overwrite-ignore", new),
        )
    except SetupError as error:
        reply = GitResult(1, b"", error.cause)
    if not reply.code or any(words in reply.error for words in IN_THE_WAY):
        return reply
    if await git("rev-parse", "HEAD") != old:
        return reply
    ours = set(paths) - theirs
    if not (written := await _edited(git, ours, added)):
        return reply
    with suppress(GitError, SetupError, OSError):
        await _restore(git, written, added)
    cause = (
        f"Cannot write the files of {branch} in {git.folder}, so it has not moved: {reply.error}"
    )
    if not (damaged := sorted(await _edited(git, ours, added))):
        raise MachineError(f"{cause}\nYour files are as they were.", f"{_ROOM} Then try again.")
    named = damaged[:_NAMED]
    more = f", and {len(damaged) - _NAMED} more in `git status`" if damaged[_NAMED:] else ""
    command = ["git", "-C", str(git.folder), "restore", "--staged", "--worktree", "--", *named]
    raise MachineError(
        f"{cause}\nThese files are now missing or cut short: {', '.join(named)}{more}.",
        f"Do not commit them. {_ROOM} Then `{shlex.join(command)}` brings them back.",
    )


async def _edited(git: Git, paths: set[str], added: set[str]) -> set[str]:
    """Those paths that differ from HEAD, ignored or not."""
    status = ("status", "--porcelain", "-z", "-uno", "--no-renames", "--ignore-submodules=all")
    tracked = {line[3:] for line in split(await git.raw(*status))}
    return paths & tracked | {path for path in paths & added if is_file_or_link(git.folder, path)}


async def _restore(git: Git, paths: set[str], added: set[str]) -> None:
    # Removing comes first, to make the room that writing needs.
    for name in paths:
        if is_file_or_link(git.folder, name):
            (git.folder / name).unlink()
    for name in paths & added:
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (git.folder / parent).rmdir()
    staged = split(await git.raw("diff-index", "--cached", "-z", "--name-only", "HEAD"))
    if staged_by_git := paths.intersection(staged):
        listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
        await git("reset", "--quiet", *listed, stdin=join(staged_by_git), env=_LITERAL)
    # This needs no room for a second index. One file that fails must not stop the rest.
    waiting = sorted(paths - added)
    while waiting:
        with suppress(SetupError):
            await git.attempt("checkout-index", "-z", "--stdin", stdin=join(waiting))
        waiting = [name for name in waiting if not is_file_or_link(git.folder, name)][1:]
