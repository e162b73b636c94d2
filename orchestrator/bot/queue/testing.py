"""This module picks the next batch, and has the merge queue's rules say which of it may land."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.bot.forges import branches_of
from orchestrator.bot.grants import is_trusted
from orchestrator.bot.queue import wording
from orchestrator.bot.queue.entry import BatchStep, PassedBatch
from orchestrator.bot.queue.queued_pull import PASSING_TROUBLE, QueuedPull
from orchestrator.bot.starter import Starter
from orchestrator.changes.landing import Landing, MergeMethod
from orchestrator.changes.merge_queue import MAX_ROUNDS, MergeQueue, check_target
from orchestrator.forge.values import MergeStyle, Readiness
from worktrees.errors import InputError, SetupError
from worktrees.git.mirror import Mirror

_METHODS: dict[MergeStyle, MergeMethod] = {
    "merge": MergeMethod.MERGE,
    "squash": MergeMethod.SQUASH,
    "rebase": MergeMethod.REBASE,
    "rebase-merge": MergeMethod.REBASE,
    "fast-forward-only": MergeMethod.MERGE,
}


@dataclass(frozen=True)
class BatchTest:
    starter: Starter
    members: dict[str, QueuedPull]
    """By the name that the merge queue knows each by, first ordered first."""
    readiness: Readiness
    trusted: bool

    async def run(self) -> None:
        """Ends with each member refused, in the forge's queue, or part of a passed batch."""
        for each in self.members.values():
            text = wording.testing([member.pull for member in self.members.values()], each.pull)
            await each.say(text, tries=each.entry.tries + 1)
        try:
            mirror, landing = await self._judge()
        except PASSING_TROUBLE:
            for each in self.members.values():
                await each.say(wording.QUEUED, tries=each.entry.tries - 1)
            raise
        except SetupError as error:
            for each in self.members.values():
                await each.close(wording.not_carried_out(error))
            return
        steps = [
            BatchStep(number=pull.number, head=pull.head, before=await mirror.tree_of(onto))
            for name, onto in landing.onto.items()
            for pull in [self.members[name].pull]
        ]
        for refusal in landing.rejected:
            text = wording.refused(refusal, self.starter.runtime.settings.bot.name)
            await self.members[refusal.ref].close(text)
        if not steps:
            await self._close_needless(mirror, landing)
        elif self.readiness.has_queue:
            await self._hand_over(landing)
        else:
            batch = PassedBatch(
                style=self.readiness.styles[0],
                steps=tuple(steps),
                tree=await mirror.tree_of(landing.commit),
                tests_run=landing.tests_run,
                warnings=tuple(landing.warnings),
            )
            await self.members[[*landing.onto][-1]].say(wording.MERGING, batch=batch)

    async def _judge(self) -> tuple[Mirror, Landing]:
        starter, members = self.starter, self.members
        first = next(iter(members.values())).pull
        mirror, target = await starter.target_at(first.base, first.head, trusted=self.trusted)
        since = target.base
        for each in members.values():
            await starter.fetch(mirror, each.pull)
            old = each.entry.since
            if await starter.try_fetch(mirror, old) and not await mirror.is_ancestor(old, since):
                since = old
        branches = await branches_of(starter.forge, mirror)
        await check_target(branches, first.base, target.project)
        approved = [name for name, m in members.items() if m.talk.ledger.approved == m.pull.head]
        # The forge makes the commits that land, and no hook of ours has a say in those.
        options = starter.runtime.settings.commit.model_copy(update={"hooks": False})
        method = _METHODS[self.readiness.styles[0]]
        if method is not MergeMethod.MERGE:
            await self._defer_stacked(mirror, target.base)
        async with starter.runtime.repositories.open(mirror, target) as repository:
            queue = MergeQueue(
                repository, branches, first.base, options, approved, method=method, moves=False
            )
            heads = {name: each.pull.head for name, each in members.items()}
            return mirror, await queue.land(heads, since=since)

    async def _defer_stacked(self, mirror: Mirror, base: str) -> None:
        """Once a forge has rewritten the commits that two share, it may refuse the second."""
        taken: set[str] = set()
        for name, each in list(self.members.items()):
            own = (await mirror.git("rev-list", f"{base}..{each.pull.head}")).split()
            if not taken.isdisjoint(own):
                await self.members.pop(name).say(wording.QUEUED, tries=each.entry.tries - 1)
            taken.update(own)

    async def _close_needless(self, mirror: Mirror, landing: Landing) -> None:
        forge = self.starter.forge
        for each in map(self.members.__getitem__, landing.merged):
            pull = each.pull
            if not forge.notices_merges and await mirror.is_ancestor(pull.head, landing.commit):
                await forge.mark_merged(pull, landing.commit)
            await each.close(wording.needless(pull))

    async def _hand_over(self, landing: Landing) -> None:
        for name in landing.onto:
            each = await self.members[name].again()
            if not (each and await each.survey()):
                continue
            try:
                await self.starter.forge.join_queue(each.pull)
            except PASSING_TROUBLE:
                raise
            except SetupError as error:
                await each.close(wording.not_carried_out(error))
            else:
                await each.say(wording.JOINED, joined=True)


async def next_batch(starter: Starter, queue: Sequence[QueuedPull]) -> BatchTest | None:
    """The first that is ready, and those behind it that can be tested along with it."""
    options, seen = starter.runtime.settings.bot, set[int]()
    batch: BatchTest | None = None
    for each in queue:
        readiness, pull = await each.survey(), each.pull
        if not each.ended:
            if pull.number in seen:
                await each.close(wording.REPEATED)
                continue
            seen.add(pull.number)
        if not readiness:
            continue
        if each.entry.tries >= MAX_ROUNDS:
            cause = f"It was tested {MAX_ROUNDS} times, and each time something came in between."
            await each.close(wording.not_carried_out(InputError(cause, "Repeat the order.")))
            continue
        # An untrusted change must get nothing that is granted to the others.
        trusted = await is_trusted(starter.forge, options, pull)
        batch = batch or BatchTest(starter, {}, readiness, trusted)
        room = 1 if batch.readiness.alone else options.max_batch
        alike = all(other.pull.base == pull.base for other in batch.members.values())
        if alike and trusted == batch.trusted and len(batch.members) < room:
            batch.members[f"#{pull.number}"] = each
        else:
            await each.say(wording.QUEUED)
    return batch
