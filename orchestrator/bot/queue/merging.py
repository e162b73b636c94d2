"""This module has the forge merge a batch that has passed, and checks where the base ends."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestrator.bot.forges import branches_of
from orchestrator.bot.queue import wording
from orchestrator.bot.queue.entry import UNREADABLE, BatchStep, PassedBatch
from orchestrator.bot.queue.queued_pull import PASSING_TROUBLE, QueuedPull
from orchestrator.bot.starter import Starter
from orchestrator.forge.errors import Refused
from worktrees.errors import InputError, SetupError
from worktrees.git.mirror import Mirror

log = logging.getLogger(__name__)


@dataclass
class BatchMerge:
    """It can be cut off anywhere and begun again, since it reads from the forge what is done."""

    starter: Starter
    keeper: QueuedPull
    batch: PassedBatch
    queued: Mapping[int, QueuedPull]
    _merged: dict[int, str] = field(default_factory=dict)
    _refused: dict[int, SetupError] = field(default_factory=dict)

    async def run(self) -> bool:
        """False if the base was left on a tree that nobody has tested."""
        mirror, steps = await self.starter.mirror(), list(self.batch.steps)
        while steps and (commit := await self._merged_already(steps[0])):
            self._merged[steps.pop(0).number] = commit
        hitch = await self._merge_all(mirror, steps)
        alarm = await self._check_end(mirror, hitch) if self._merged else None
        await self._answer(alarm)
        return alarm is None

    async def _merged_already(self, step: BatchStep) -> str | None:
        pull = await self.starter.forge.pull(step.number)
        return pull.merged_as if pull.head == step.head else None

    async def _merge_all(self, mirror: Mirror, steps: list[BatchStep]) -> str | None:
        """What stopped it, if anything. It does not begin unless all can be merged."""
        forge, base = self.starter.forge, self.keeper.entry.base
        branches = await branches_of(forge, mirror)
        for step in steps[1:]:
            if hitch := await self._hitch(step, self.queued.get(step.number)):
                return hitch
        for step in steps:
            each = self.queued.get(step.number)
            each = each and await each.again()
            if (hitch := await self._hitch(step, each)) or not each:
                return hitch
            tip = await branches.tip(base)
            if not tip or await mirror.tree_of(tip) != step.before:
                return f"{base} was not as expected before #{step.number}."
            try:
                self._merged[step.number] = await forge.merge(each.pull, self.batch.style, tip)
            except Refused as refusal:
                if await forge.tip(base) == tip:  # Otherwise it is tested again, on the new base.
                    self._refused[step.number] = refusal
                return f"#{step.number} was refused. {refusal.cause}"
        return None

    async def _hitch(self, step: BatchStep, each: QueuedPull | None) -> str | None:
        if not each or each.entry.head != step.head:
            return f"#{step.number} has left the queue."
        try:
            readiness = await each.readiness()
            if readiness.doubt:
                raise InputError(readiness.doubt)
        except PASSING_TROUBLE:
            raise
        except SetupError as error:
            self._refused[step.number] = error
            return f"#{step.number} could not be merged. {error.cause}"
        if readiness.waits:
            return f"#{step.number} now waits for {readiness.waits[0]}."
        if readiness.has_queue or readiness.styles != (self.batch.style,):
            return "The repository's way to merge has changed."
        return None

    async def _check_end(self, mirror: Mirror, hitch: str | None) -> str | None:
        """The alarm, which also goes to the log, the notifier and the base's commit."""
        starter, end = self.starter, [*self._merged.values()][-1]
        branches = await branches_of(starter.forge, mirror)
        await branches.tip(self.keeper.entry.base)  # This fetches it.
        if (await mirror.git.attempt("rev-parse", f"{end}^{{tree}}")).text == self.batch.tree:
            return None
        alarm = wording.untested(self.keeper.entry.base, end, hitch)
        log.error("%s", alarm)
        await starter.forge.set_status(end, "failure", wording.UNTESTED)
        title = f"Mergewright: {wording.UNTESTED} in {starter.forge.repository.name}"
        await starter.forges.notifier.send(title, alarm)
        return alarm

    async def _answer(self, alarm: str | None) -> None:
        """The keeper is the last step, so a crash here finds the batch again."""
        silent = not self.starter.forge.starts_workflows
        for step in self.batch.steps:
            if not (each := self.queued.get(step.number)):
                continue
            if commit := self._merged.get(step.number):
                await each.close(
                    wording.merged(each.pull, commit, self.batch, alarm, silent=silent)
                )
            elif error := self._refused.get(step.number):
                await each.close(wording.not_carried_out(error))
            elif each.entry != UNREADABLE:  # The next survey ends that one, and says why.
                await each.say(wording.QUEUED, batch=None)
