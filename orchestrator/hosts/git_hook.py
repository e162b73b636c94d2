"""This module judges the branches that git's pre-push hook is told of."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from orchestrator import api
from worktrees.errors import InputError
from worktrees.git.working_tree import WorkingTree

_UPDATE = re.compile(r".+ ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})")


async def judge_push(
    updates: str, *, check: str | None, no_sandbox: bool
) -> AsyncIterator[tuple[str, api.VerifyResult]]:
    """Tags, deletions, a first push of the trunk and branches with nothing new are passed over."""
    work = await WorkingTree.find(Path.cwd())
    for line in filter(None, updates.splitlines()):
        if not (update := _UPDATE.fullmatch(line)):
            raise InputError(
                "The text on stdin is not what git gives a pre-push hook.",
                "By hand, use `mergewright verify`.",
            )
        commit, ref, theirs = update.groups()
        if not (ref.startswith("refs/heads/") and commit.strip("0")):
            continue
        if (base := await work.fork_point(commit)) == commit:
            base = await work.before_unpushed(commit, theirs)
        if await work.git("diff-tree", "--name-only", base, commit):
            result = await api.verify(
                commit,
                repo=work.root,
                base=base,
                no_review=True,
                check=check,
                no_sandbox=no_sandbox,
            )
            yield ref.removeprefix("refs/heads/"), result
