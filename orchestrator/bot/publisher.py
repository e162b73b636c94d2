"""`ForgePublisher` posts and updates a run's progress comment and its pull request."""

import logging
import time

from agents.outcome import StopReason
from orchestrator.bot import wording
from orchestrator.bot.notify import Notifier
from orchestrator.bot.origin import Origin
from orchestrator.bot.thread.discussion import Discussion, closes
from orchestrator.bot.thread.state import (
    AttemptOutcome,
    IssueAttempt,
    PullHead,
    PushedWork,
    ThreadState,
)
from orchestrator.bot.thread.text import one_line
from orchestrator.bot.thread.trust import Trust
from orchestrator.config.settings import Settings
from orchestrator.forge.errors import ForgeDown, Refused
from orchestrator.forge.protocol import Forge
from orchestrator.forge.values import CheckReport, Comment, Pull
from orchestrator.records.publisher import PushTarget
from orchestrator.records.run import ACTIVE, Run, State
from worktrees.errors import SetupError

log = logging.getLogger(__name__)

_NOT_THE_ISSUES_FAULT = (StopReason.SETUP, StopReason.BUG)
_WORTH_ANOTHER_TRY = (StopReason.OUT_OF_HOPS, StopReason.NO_PROGRESS)


def outcome(run: Run) -> AttemptOutcome:
    if run.state in ACTIVE:
        return "running"
    reason = run.stop and run.stop.reason
    if reason in _NOT_THE_ISSUES_FAULT and (run.candidate or run.met_outage):
        return "delayed"
    if reason in _NOT_THE_ISSUES_FAULT and not run.progress.spend.llm_calls:
        return "unstarted"
    return "failed" if run.state == State.FAILED or reason in _WORTH_ANOTHER_TRY else "settled"


def is_unpublished(run: Run) -> bool:
    """Whether it stopped for no fault of its own, with a change in hand that was paid for."""
    return outcome(run) == "delayed" and run.candidate is not None


class ForgePublisher:
    def __init__(
        self, forge: Forge, origin: Origin, settings: Settings, notifier: Notifier
    ) -> None:
        self._forge = forge
        self._origin = origin
        self._settings = settings
        self._notifier = notifier

    async def remote(self) -> PushTarget:
        return PushTarget(self._forge.repository.clone_url, await self._forge.git_header())

    async def withdrawn(self, run: Run) -> str | None:
        forge, origin = self._forge, self._origin
        if origin.thread is None:
            return None
        talk = await Discussion.read(forge, origin.thread)
        if not talk.thread.open:
            return f"The {'pull request' if talk.thread.is_pull else 'issue'} was closed."
        later = [c for c in talk.history if isinstance(c, Comment) and c.id > origin.last_comment]
        if stop := await Trust(forge, self._settings.bot).last_stop(later):
            return f"Stopped by {stop.author.login}."
        if run.request.into:
            return None
        for pull in await forge.open_pulls():
            mine = pull.branch.endswith(run.id) and not pull.fork
            if not mine and origin.thread in closes(pull.body, origin.repository):
                return f"{pull.url} already fixes the issue."
        if run.pull_request and not await self._open_pull_of(run):
            return "Its pull request was closed."
        return None

    async def publish(self, run: Run, *, draft: bool) -> str | None:
        forge, origin = self._forge, self._origin
        pull = await self._open_pull_of(run)
        if run.request.into:
            await self.report(run)  # From now on, orders are about the new head.
        else:
            link = f"#{origin.thread}" if origin.thread else run.request.issue.url
            body = wording.pull_body(run, self._settings.bot.name, link, origin.template, draft)
            if pull:
                await forge.edit_pull(pull, body)
            else:
                title = wording.pull_title(run)
                pull = await forge.open_pull(run.branch or "", origin.base, title, body, draft)
            if pull.draft and not draft:
                await forge.mark_ready(pull)
        # A follow-up proves only its own commit, so the rest of a person's branch is judged anew.
        if pull and run.commit and (pull.author.login == forge.me or not run.request.into):
            # A follow-up does not answer what its draft was held for.
            await self._mark(run, pull, run.commit, held=pull.draft if run.request.into else draft)
        return pull.url if pull else None

    async def _mark(self, run: Run, pull: Pull, commit: str, *, held: bool) -> None:
        proven = "Proven" if run.judgement.proof.fail_to_pass else "Accepted, but unproven"
        report = CheckReport(
            state="pending" if held else "success",
            title="Needs a person" if held else proven,
            advisory=self._settings.bot.advisory,
        )
        try:
            await self._forge.report(commit, report)
        except Refused as refusal:
            log.warning("The pull request has no check. %s", refusal)
        if not held and run.candidate and run.candidate.approved and not run.request.into:
            talk = await Discussion.read(self._forge, pull.number)
            approved = talk.ledger.model_copy(update={"approved": commit})
            await talk.write(approved, f"A person approved {commit}.")

    async def _open_pull_of(self, run: Run) -> Pull | None:
        pulls = await self._forge.open_pulls()
        return next((each for each in pulls if each.branch == run.branch and not each.fork), None)

    async def announce(self, run: Run) -> None:
        try:
            await self.report(run)
        except SetupError as error:
            # A missing scope is worth stopping for only while that wastes nothing.
            unspent = run.state == State.PLANNING and not run.progress.spend.llm_calls
            if unspent and not isinstance(error, ForgeDown):
                raise
            log.warning("The progress comment of run %s is out of date. %s", run.id, error)
        if run.state == State.ESCALATED:
            issue = run.request.issue
            await self._notifier.send(
                f"Mergewright needs a person: {one_line(issue.title)}",
                f"{one_line(run.reason or '', 1000)}\n{run.pull_request or issue.url or run.id}",
            )

    async def report(self, run: Run) -> None:
        """Bring the progress comment, and the state stored in it, up to date."""
        if self._origin.thread is None:
            return
        talk = await Discussion.read(self._forge, self._origin.thread)
        ledger = self._noting(run, talk.ledger)
        failures = sum(each.failed for each in ledger.since_change(self._origin.version))
        parked = not talk.thread.is_pull and failures >= self._settings.sweep.max_attempts
        await talk.write(ledger, wording.progress(run, self._settings.bot.name, failures, parked))

    def _noting(self, run: Run, ledger: ThreadState) -> ThreadState:
        limits, now = run.request.target.limits, int(run.ended or time.time())
        running = run.state in ACTIVE
        attempt = IssueAttempt(
            run=run.id,
            orders=self._origin.orders,
            version=self._origin.version,
            outcome=outcome(run),
            at=now,
            cost=limits.max_cost if running else round(run.progress.spend.cost, 4),
            expires=now + limits.deadline + 2 * limits.check_timeout if running else 0,
            pushed=self._pushed(run),
        )
        pushed = run.request.into and run.branch
        if pushed and run.commit and run.commit != (ledger.head and ledger.head.commit):
            ledger = ledger.model_copy(update={"head": PullHead(commit=run.commit, since=now)})
        return ledger.with_attempt(attempt)

    def _pushed(self, run: Run) -> PushedWork | None:
        commit = run.candidate.delivered if run.candidate and is_unpublished(run) else None
        if not (commit and run.branch) or commit != run.pushed or run.pull_request:
            return None
        return PushedWork(branch=run.branch, commit=commit, base=self._origin.base)
