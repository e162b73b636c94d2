"""`Stacker` puts queued refs on top of their target, by merging, squashing or rebasing them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orchestrator.changes.committer import CommitRefusedError, Committer
from orchestrator.changes.landing import Acceptance, Landing, MergeMethod, Refusal, RefusalKind
from orchestrator.changes.repositories import OpenRepository
from orchestrator.changes.rewriting import CommitRewriter, Conflict, tree_of, with_trailers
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
    method: MergeMethod

    async def stack(
        self,
        head: str,
        refs: Mapping[str, str],
        landed: Sequence[str],
        accepted: Mapping[str, Acceptance],
    ) -> tuple[list[Link], list[Refusal]]:
        """`landed` are the commits of the refs that `head` has gained already."""
        chain, refusals = list[Link](), []
        for ref, commit in refs.items():
            trailers = [accepted[ref].trailer] if ref in accepted else []
            rewriter = CommitRewriter(
                self.committer, head, [*landed, *(refs[k.ref] for k in chain)]
            )
            try:
                match self.method:
                    case MergeMethod.MERGE:
                        head = await self._merge(head, ref, commit, trailers)
                    case MergeMethod.SQUASH:
                        head = await rewriter.squash(commit, trailers)
                    case MergeMethod.REBASE:
                        head = await rewriter.rebase(commit, trailers)
            except Conflict as conflict:
                rebasing = self.method is MergeMethod.REBASE
                step = f"Rebase it onto {self.into}" if rebasing else f"Merge {self.into} into it"
                reason = f"It conflicts in {', '.join(conflict.args[:10])}. "
                reason += f"{step}, resolve that, and queue it again."
                refusals.append(Refusal(ref=ref, reason=reason, outcome=RefusalKind.CONFLICT))
            except CommitRefusedError as error:
                kind = RefusalKind.COMMIT_REFUSED
                refusals.append(Refusal(ref=ref, reason=str(error), outcome=kind))
            else:
                chain.append(Link(ref, head))
        return chain, refusals

    async def _merge(self, head: str, ref: str, commit: str, trailers: Sequence[str]) -> str:
        mirror = self.repository.mirror
        # A fast-forward has no message in which to say what was accepted.
        if not trailers and await mirror.is_ancestor(head, commit):
            return commit
        if await mirror.is_ancestor(commit, head):
            return head
        tree = tree_of(await merge_with_drivers(self.repository.pool, head, commit))
        what = await with_trailers(mirror, f"{ref} into {self.into}", trailers)
        return await self.committer.commit(
            tree, [head, commit], f"Merge {what}", alternatives=[f"chore: merge {what}"]
        )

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
        mirror = self.repository.mirror
        parent = await mirror.git("rev-parse", f"{commit}^")
        merged = await CommitRewriter(self.committer, onto).pick(commit, parent, onto)
        if merged.conflicts:
            return None
        if merged.tree == await mirror.tree_of(onto):
            return onto
        message = await mirror.git("log", "-1", "--format=%B", commit)
        return await self.committer.commit(merged.tree, [onto], message)
