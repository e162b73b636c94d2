"""`Stacker` puts queued refs on top of their target, by merging or by replaying them."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.changes.committer import CommitRefusedError, Committer
from orchestrator.changes.landing import Landing, Refusal, RefusalKind
from orchestrator.changes.repositories import OpenRepository
from worktrees.git.mirror import Mirror
from worktrees.pool.merge_drivers import merge_with_drivers


@dataclass(frozen=True)
class Link:
    """A ref merged on top of those before it."""

    ref: str
    commit: str


@dataclass(frozen=True)
class Stacker:
    """Its commits are in the mirror alone, and untested."""

    repository: OpenRepository
    committer: Committer
    into: str

    async def stack(self, head: str, refs: Mapping[str, str]) -> tuple[list[Link], list[Refusal]]:
        mirror, chain, refusals = self.repository.mirror, [], []
        for ref, commit in refs.items():
            if await mirror.is_ancestor(head, commit):
                head = commit
            elif not await mirror.is_ancestor(commit, head):
                merged = await merge_with_drivers(self.repository.pool, head, commit)
                if merged.conflicts:
                    reason = f"It conflicts in {', '.join(merged.conflicts[:10])}. "
                    reason += f"Merge {self.into} into it, resolve that, and queue it again."
                    refusals.append(Refusal(ref=ref, reason=reason, outcome=RefusalKind.CONFLICT))
                    continue
                what = f"{ref} into {self.into}"
                try:
                    head = await self.committer.commit(
                        merged.tree,
                        [head, commit],
                        f"Merge {what}",
                        alternatives=[f"chore: merge {what}"],
                    )
                except CommitRefusedError as error:
                    kind = RefusalKind.COMMIT_REFUSED
                    refusals.append(Refusal(ref=ref, reason=str(error), outcome=kind))
                    continue
            chain.append(Link(ref, head))
        return chain, refusals

    async def own_changes(
        self, landing: Landing, refs: Mapping[str, str], since: str, replay: bool
    ) -> dict[str, str]:
        """The refs that bring in nothing but themselves, though the target was rewritten."""
        mirror, tip, own = self.repository.mirror, landing.commit, {}
        if await mirror.is_ancestor(since, tip):
            return dict(refs)
        for ref, commit in refs.items():
            start = await mirror.merge_base(since, commit)
            if start is None or await mirror.is_ancestor(start, tip):
                own[ref] = commit
            elif replay and (again := await self._replay(commit, tip)):
                own[ref] = again
            else:
                reason = f"It builds on {start[:10]}, which is not in {self.into}. "
                reason += f"Move the change alone onto {self.into}, and queue it again."
                kind = RefusalKind.TARGET_REWRITTEN
                landing.rejected.append(Refusal(ref=ref, reason=reason, outcome=kind))
        return own

    async def _replay(self, commit: str, onto: str) -> str | None:
        """The commit made again, or `onto` if that has the change. None if the two conflict."""
        mirror, pool = self.repository.mirror, self.repository.pool
        merged = await merge_with_drivers(pool, await _as_sibling(mirror, onto, commit), commit)
        if merged.conflicts:
            return None
        if merged.tree == await mirror.tree_of(onto):
            return onto
        message = await mirror.git("log", "-1", "--format=%B", commit)
        return await self.committer.commit(merged.tree, [onto], message)


async def _as_sibling(mirror: Mirror, onto: str, commit: str) -> str:
    """A commit with the files of `onto`, whose merge with `commit` is a cherry-pick."""
    # Giving both sides one parent makes it the base. `merge-tree --merge-base` needs git 2.40.
    parent = await mirror.git("rev-parse", f"{commit}^")
    return await mirror.commit(await mirror.tree_of(onto), [parent], "Target")
