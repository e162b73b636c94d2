"""`CommitRewriter` makes a ref's commits again on another parent: as one, or one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.changes.committer import Committer
from worktrees.git.command import split
from worktrees.git.merge import Merged
from worktrees.git.mirror import Mirror
from worktrees.git.objects import Identity
from worktrees.pool.merge_drivers import merge_with_drivers

_FIELDS = ("%H", "%P", "%an", "%ae", "%ad", "%B")


class Conflict(Exception):
    """Its arguments are the paths that git cannot merge."""


@dataclass(frozen=True)
class Original:
    id: str
    parent: str
    """Empty for a root commit."""
    author: Identity
    authored: str
    message: str


def tree_of(merged: Merged) -> str:
    if merged.conflicts:
        raise Conflict(*merged.conflicts)
    return merged.tree


async def with_trailers(mirror: Mirror, message: str, trailers: Sequence[str]) -> str:
    if not trailers:
        return message
    flags = [f"--trailer={each}" for each in trailers]
    command = "interpret-trailers", "--no-divider", "--if-exists=addIfDifferent", *flags
    return await mirror.git(*command, stdin=f"{message.rstrip()}\n".encode(errors="replace"))


@dataclass(frozen=True)
class CommitRewriter:
    """`landed` are the commits whose changes `head` holds, though it does not descend from them.

    Each method returns `head` itself if the ref adds nothing to it.
    """

    committer: Committer
    head: str
    landed: Sequence[str] = ()

    @property
    def _mirror(self) -> Mirror:
        return self.committer.pool.mirror

    async def squash(self, commit: str, trailers: Sequence[str]) -> str:
        """As `squash` in `git rebase -i`: the first commit's author, and every message."""
        mirror, ours = self._mirror, self.head
        before = await mirror.tree_of(ours)
        if self.landed:  # Or a ref would conflict with the earlier one that it builds on.
            ours = await mirror.commit(before, [*dict.fromkeys([ours, *self.landed])], "Target")
        tree = tree_of(await merge_with_drivers(self.committer.pool, ours, commit))
        if tree == before:
            return self.head
        own = await self._own(commit, "--no-merges") or await self._own(commit)
        first, *others = dict.fromkeys(each.author for each in own)
        credits = [f"Co-authored-by: {name} <{email}>" for name, email in others]
        message = "\n\n".join(each.message.strip() for each in own)
        message = await with_trailers(mirror, message, [*credits, *trailers])
        return await self.committer.commit(
            tree,
            [self.head],
            message,
            alternatives=[f"chore: {message}"],
            author=first,
            authored=own[0].authored,
        )

    async def rebase(self, commit: str, trailers: Sequence[str]) -> str:
        """As `git rebase`: merges go, as do commits that the target has or that become empty."""
        mirror, head = self._mirror, self.head
        # Git runs neither pre-commit nor commit-msg for a pick, but does for a new message.
        options = self.committer.options.model_copy(update={"hooks": False})
        picker, last = replace(self.committer, options=options), None
        for each in await self._own(commit, "--no-merges", "--cherry-pick"):
            if each.parent == head:
                head, last = each.id, (each, head)
                continue
            tree = tree_of(await self.pick(each.id, each.parent, head))
            if tree != await mirror.tree_of(head) or await self._began_empty(each):
                last = each, head
                head = await picker.commit(
                    tree, [head], each.message, author=each.author, authored=each.authored
                )
        if not (last and trailers):
            return head
        each, parent = last
        message = await with_trailers(mirror, each.message, trailers)
        return await self.committer.commit(
            await mirror.tree_of(head),
            [parent],
            message,
            author=each.author,
            authored=each.authored,
        )

    async def pick(self, commit: str, parent: str, onto: str) -> Merged:
        """What `git cherry-pick` gives."""
        mirror = self._mirror
        if not parent:
            parent = await mirror.commit(await mirror.git("mktree", stdin=b""), [], "Nothing")
            commit = await mirror.commit(await mirror.tree_of(commit), [parent], "Root")
        # Giving both sides one parent makes it the base. `merge-tree --merge-base` needs git 2.40.
        sibling = await mirror.commit(await mirror.tree_of(onto), [parent], "Target")
        return await merge_with_drivers(self.committer.pool, sibling, commit)

    async def _began_empty(self, commit: Original) -> bool:
        tree = self._mirror.tree_of
        return bool(commit.parent) and await tree(commit.id) == await tree(commit.parent)

    async def _own(self, commit: str, *options: str) -> list[Original]:
        """The commits that the ref adds, oldest first."""
        output = await self._mirror.git.raw(
            *("log", "-z", "--reverse", "--topo-order", "--right-only", "--date=raw", *options),
            f"--format={'%x00'.join(_FIELDS)}",
            f"{self.head}...{commit}",
            *(f"^{each}" for each in self.landed),
        )
        rows = zip(*[iter(split(output))] * len(_FIELDS), strict=True)
        return [
            Original(own, parents.partition(" ")[0], (name, email), f"@{date}", message)
            for own, parents, name, email, date, message in rows
        ]
