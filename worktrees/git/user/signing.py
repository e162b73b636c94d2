"""`sign` has the user's own git sign a commit. It is their one program that runs on the host."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from worktrees.errors import MachineError
from worktrees.git.command import Git

PATIENCE = 120
"""Seconds for a passphrase, or for a touch of a hardware key."""
_REMEDY = (
    "Nothing unsigned was committed. See that `git commit -S` works there without a terminal: a "
    "key with a passphrase must be loaded in ssh-agent or gpg-agent. Or set commit.gpgsign to "
    "false in that repository."
)


async def sign(
    git: Git, objects: Path, arguments: Sequence[str], message: bytes, env: Mapping[str, str]
) -> str:
    """`git commit-tree -S` under the settings of a personal `git`, with our `objects` folder."""
    # The message is in UTF-8, whatever the user's editor writes.
    command = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S", *arguments)
    try:
        async with asyncio.timeout(PATIENCE):
            reply = await git.attempt(
                *command, stdin=message, env={**env, "GIT_OBJECT_DIRECTORY": str(objects)}
            )
    except TimeoutError:
        cause = f"commit.gpgsign is set, and no signature came in {PATIENCE} seconds."
        raise MachineError(cause, _REMEDY) from None
    if reply.code:
        raise MachineError(f"commit.gpgsign is set, but git cannot sign: {reply.error}\n", _REMEDY)
    return reply.text
