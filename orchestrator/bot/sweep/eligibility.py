"""These rules decide, before any model call, whether an issue may be worked on unattended."""

from dataclasses import dataclass

from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.trust import TamperedError, Trust
from orchestrator.config.bot import SweepOptions
from orchestrator.forge.values import Thread, ThreadEvent
from orchestrator.records.request import Issue


class SkipError(Exception):
    """The issue is skipped, and the message says why."""


@dataclass(frozen=True)
class Eligible:
    issue: Issue
    orders: tuple[str, ...]
    failures: int


def require_free(thread: Thread) -> None:
    if not thread.open:
        raise SkipError("closed")
    if thread.assignees:  # Our own account too: it may also be a person's.
        raise SkipError(f"assigned to {', '.join(thread.assignees)}")


async def assess(
    talk: Discussion, trust: Trust, options: SweepOptions, *, task: bool = False
) -> Eligible:
    """A `task` is an issue of our own filing, which needs no label."""
    require_free(talk.thread)
    label = talk.labelling(options.label)
    if not task and not label:
        raise SkipError(f"nobody is known to have labelled it {options.label}")
    if not task and label and not await trust.trusts(label.author):
        raise SkipError(f"labelled by {label.author.login}, who may not give orders")
    _require_no_pull(talk, label)
    if stop := await trust.last_stop(talk.since(label)):
        raise SkipError(f"stopped by {stop.author.login}; label it again to go on")
    if live := [each for each in talk.ledger.attempts if each.live]:
        raise SkipError(f"run {live[-1].run} is working on it")
    try:
        reading = await trust.read(talk, label)
    except TamperedError:
        raise SkipError("edited by a stranger since it was labelled; label it again") from None
    attempts = talk.ledger.since_change(reading.version if label else "")
    failures = sum(each.failed for each in attempts)
    if failures >= options.max_attempts:
        raise SkipError(f"parked after {failures} failed attempts, until someone changes it")
    if attempts and attempts[-1].outcome == "settled":
        raise SkipError(f"run {attempts[-1].run} has reported; it waits for a person")
    return Eligible(reading.issue, (f"label:{label.id}",) if label else (), failures)


def _require_no_pull(talk: Discussion, order: ThreadEvent | None) -> None:
    for pull in talk.pulls:
        if pull.closed is None:
            raise SkipError(f"has the open pull request #{pull.number}")
        if not order or pull.closed >= order.at:
            end = "merged" if pull.merged else "closed unmerged"
            raise SkipError(f"its pull request #{pull.number} was {end}")
