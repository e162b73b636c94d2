"""The bot's `verify` command posts the check, one summary and a few notes on the diff."""

import logging
import time
from contextlib import AsyncExitStack

from orchestrator.bot import wording
from orchestrator.bot.check import report
from orchestrator.bot.forges import with_attachments
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.state import MARK, IssueAttempt, PullHead, ThreadState
from orchestrator.bot.thread.text import inert, visible
from orchestrator.changes.verify import Verification, gate_ref
from orchestrator.dispatch.review_ref import review_ref
from orchestrator.forge.errors import ForgeDown, Refused
from orchestrator.forge.values import Note, Pull
from orchestrator.gate.findings import Weight
from orchestrator.records.request import Issue, Target
from worktrees.errors import SetupError
from worktrees.git.hunk_headers import parse_hunks
from worktrees.git.mirror import Mirror

log = logging.getLogger(__name__)

MAX_NOTES = 5


async def prepare(starter: Starter, pull: Pull) -> tuple[Mirror, Target]:
    """The base branch's rules, and a mirror that holds the head."""
    return await starter.target_of(pull)


async def verify(
    starter: Starter, talk: Discussion, pull: Pull, order: str | None, review: bool
) -> None:
    """`review` adds the verifier, and so costs money."""
    forge, head, cost, notes = starter.forge, talk.ledger.head, 0.0, list[Note]()
    if not head or head.commit != pull.head:
        head = PullHead(commit=pull.head, since=int(time.time()) if pull.fork else 0)
    advisory, remark = starter.runtime.settings.bot.advisory, ""
    await forge.report(pull.head, report.started(advisory=advisory))
    async with AsyncExitStack() as until_posted:
        try:
            mirror, target = await prepare(starter, pull)
            verification, remark = await _judge(starter, mirror, target, pull, review, until_posted)
        except (ForgeDown, Refused):
            raise
        except SetupError as error:
            result = report.unverified(pull.head, error, advisory=advisory)
        else:
            approved, cost = talk.ledger.approved == pull.head, verification.cost
            result = report.judged(pull.head, verification, approved=approved, advisory=advisory)
            notes = await _notes(mirror, target.base, pull, verification)
        await forge.report(pull.head, result)
        log.info("%s: %s", pull.url, text := result.summary + remark)
        talk = await talk.again()
        await talk.write(_noting(talk.ledger, head, order, cost), text)
    if notes:  # Last, so that a refusal cannot keep the cost from being recorded.
        await forge.review(pull, f"{MARK}notes -->\nFindings at {pull.head}.", notes)


async def _judge(
    starter: Starter,
    mirror: Mirror,
    target: Target,
    pull: Pull,
    review: bool,
    until_posted: AsyncExitStack,
) -> tuple[Verification, str]:
    runtime = starter.runtime
    async with runtime.repositories.open(mirror, target) as repository:
        gated = await gate_ref(repository, target.base, pull.head, expect=None)
        if not review:
            return gated, f"\n\nSay `@{runtime.settings.bot.name} verify` to add a model's review."
        issue = Issue.from_text(visible(f"{pull.title}\n\n{pull.body}") or "Untitled")
        try:
            await runtime.prepare_agents(("verifier",))
            reserving = starter.reserving(pull.url, target.limits.max_cost)
            await until_posted.enter_async_context(reserving)
        except ForgeDown:
            raise
        except SetupError as error:
            return gated, f"\n\nNo model has reviewed it. {inert(error.cause)}"
        issue = await with_attachments(starter.forge, issue)
        losses = "".join(f"\n\n{inert(loss)}" for loss in issue.lost_pictures)
        return await review_ref(runtime.services, repository, target, gated, issue), losses


def _noting(ledger: ThreadState, head: PullHead, order: str | None, cost: float) -> ThreadState:
    ledger = ledger.model_copy(update={"head": head})
    if not (order or cost):
        return ledger
    name, orders = f"verify {order or head.commit[:12]}", (order,) if order else ()
    spent = IssueAttempt(run=name, orders=orders, outcome="settled", at=int(time.time()), cost=cost)
    return ledger.with_attempt(spent)


async def _notes(mirror: Mirror, base: str, pull: Pull, verification: Verification) -> list[Note]:
    """GitHub refuses a whole review if one of its notes is off the diff."""
    fork, notes = await mirror.merge_base(base, pull.head) or base, list[Note]()
    for finding in verification.judgement.weighing(Weight.VETO, Weight.HOLD, Weight.QUESTION):
        if not finding.file or len(notes) == MAX_NOTES:
            continue
        diff = await mirror.diff(fork, pull.head, [finding.file], context=0)
        added = [index + 1 for hunk in parse_hunks(diff) for index in hunk.new]
        if added:
            line = min(added, key=lambda each: abs(each - (finding.line or 0)))
            notes.append(Note(path=finding.file, line=line, body=wording.note(finding)))
    return notes
