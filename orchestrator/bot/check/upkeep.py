"""This module sees that no head of a pull request is left without a verdict."""

from orchestrator.bot import wording
from orchestrator.bot.check.gate_only import check_pull
from orchestrator.bot.check.report import VERIFYING
from orchestrator.bot.starter import Starter
from orchestrator.forge.values import Pull
from orchestrator.gate.findings import Decision


async def keep_checked(starter: Starter, pull: Pull) -> None:
    if any(run.commit == pull.head for run in await starter.unfinished()):
        return  # The run that pushed it is about to report.
    if await starter.forge.reported(pull.head) in (None, VERIFYING):
        await check_pull(starter, pull)


async def note_approval(starter: Starter, pull: Pull, who: str, title: str | None) -> None:
    """`title` is what the check said before. Approval lifts a hold, and never a veto."""
    if title == wording.VERDICTS[Decision.REJECTED]:
        return
    if starter.is_ours(pull) or title == wording.VERDICTS[Decision.NEEDS_HUMAN]:
        await starter.forge.set_status(pull.head, "success", f"Approved by {who}")
