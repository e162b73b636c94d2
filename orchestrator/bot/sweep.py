"""One sweep: the best issues in turn, until a cap is reached."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from orchestrator.bot.conversation import Conversation
from orchestrator.bot.desk import CapReachedError, Desk
from orchestrator.bot.eligibility import SkipError, assess
from orchestrator.bot.ledger import Attempt
from orchestrator.bot.publisher import outcome
from orchestrator.bot.survey import Prospect, Survey
from orchestrator.bot.text import one_line
from orchestrator.bot.trust import Trust
from orchestrator.forge.errors import ForgeDown
from orchestrator.state import ACTIVE, Run

DRY_RUN_REQUESTS = 50


@dataclass
class Sweep:
    desk: Desk
    tell: Callable[[str], None]
    """Hears of the estimate, and of what is skipped and why."""
    finished: Callable[[Run], None]
    runs: list[Run] = field(default_factory=list)

    async def preview(self) -> list[Prospect]:
        """The whole ranking, with a reason on each that a sweep would not take on now."""
        desk, settings = self.desk, self.desk.runtime.settings
        options, recent = settings.sweep, await desk.recent_attempts()
        survey = await Survey.open(desk.forge, settings)
        with desk.forge.rationed(DRY_RUN_REQUESTS):
            ranking = [prospect async for prospect in survey.ranked()]
        room, why = min(
            (options.limit, f"past the limit of {options.limit}"),
            (
                options.max_open_prs - sum(map(desk.is_ours, survey.pulls)),
                "too many open pull requests",
            ),
            key=lambda cap: cap[0],
        )
        if sum(each.cost for each in recent) + self._run_cap > options.max_daily_cost:
            room, why = 0, "the daily budget is spent"
        free = [index for index, prospect in enumerate(ranking) if not prospect.skip]
        for index in free[max(room, 0) :]:
            ranking[index] = replace(ranking[index], skip=why)
        self.tell(await self._estimate(sum(not each.skip for each in ranking), recent))
        return ranking

    async def run(self) -> None:
        desk, settings = self.desk, self.desk.runtime.settings
        notifier = desk.forges.notifier
        for run in await desk.unfinished():
            await desk.runtime.prepare_agents()
            self._record(await desk.finish(run.id))
        survey = await Survey.open(desk.forge, settings)
        count = min(settings.sweep.limit, sum(not each.skip for each in survey.prospects))
        self.tell(await self._estimate(count, await desk.recent_attempts()))
        try:
            ending = await self._work(survey)
        except CapReachedError as cap:
            ending = str(cap)
        except ForgeDown as outage:
            if not self.runs and not await desk.unfinished():
                raise
            ending = f"{outage.cause} The next sweep carries on."
        summary = (
            f"{len(self.runs)} runs, ${sum(r.progress.spend.cost for r in self.runs):.2f}. {ending}"
        )
        self.tell(summary)
        if self.runs:
            title = f"Mergewright swept {desk.forge.repository.name}"
            await notifier.send(title, "\n".join([*map(_digest_line, self.runs), summary]))

    async def _work(self, survey: Survey) -> str:
        """Says why it ended."""
        options = self.desk.runtime.settings.sweep
        async for prospect in survey.ranked():
            if len(self.runs) >= options.limit:
                return f"The limit of {options.limit} is reached."
            last = [outcome(run) for run in self.runs[-options.max_failures :]]
            if last.count("failed") + last.count("delayed") == options.max_failures:
                return f"{options.max_failures} runs in a row failed, so the sweep has stopped."
            try:
                self._record(await self._take(prospect))
            except SkipError as skip:
                self.tell(f"Skipped {_name(prospect)}: {skip}.")
        return "Nothing else is waiting."

    async def _take(self, prospect: Prospect) -> Run:
        desk, settings, thread = self.desk, self.desk.runtime.settings, prospect.thread
        if prospect.skip:
            raise SkipError(prospect.skip)
        if thread and any(run.request.issue.url == thread.url for run in self.runs):
            raise SkipError("this sweep has worked on it")
        if thread is None and prospect.task:
            await desk.require_room()
            await desk.require_budget(self._run_cap)
            thread = await prospect.task.file(desk.forge)
        assert thread
        # Earlier runs took their time, so the issue is read again.
        talk = await Conversation.read(desk.forge, thread.number)
        trust = Trust(desk.forge, settings.bot.name)
        eligible = await assess(talk, trust, settings.sweep, task=bool(prospect.task))
        return await desk.start(talk, eligible.issue, eligible.orders, needs_room=True)

    def _record(self, run: Run) -> None:
        if run.state in ACTIVE:
            self.tell(f"Run {run.id} is live in another process.")
        else:
            self.runs.append(run)
            self.finished(run)

    @property
    def _run_cap(self) -> float:
        settings = self.desk.runtime.settings
        return min(settings.max_cost, settings.sweep.max_daily_cost)

    async def _estimate(self, count: int, recent: list[Attempt]) -> str:
        """From this machine's runs, and from the last day's on any machine."""
        settings, prefix = self.desk.runtime.settings, f"/{self.desk.forge.repository.name}/"
        costs = {each.run: each.cost for each in recent if each.outcome != "running"}
        for run in await self.desk.runtime.store.runs.latest(200):
            if run.state not in ACTIVE and prefix in (run.request.issue.url or ""):
                costs[run.id] = run.progress.spend.cost
        left = max(settings.sweep.max_daily_cost - sum(each.cost for each in recent), 0)
        most = f"Up to {count} issues, for at most ${min(count * self._run_cap, left):.2f}."
        if not costs:
            return f"{most} There are no past runs to estimate from."
        mean = statistics.fmean(costs.values())
        return f"{most} Estimate: ${count * mean:.2f}, at the mean of {len(costs)} past runs."


def _name(prospect: Prospect) -> str:
    return f"#{prospect.thread.number}" if prospect.thread else prospect.title


def _digest_line(run: Run) -> str:
    issue = run.request.issue
    return f"{run.state}: {one_line(issue.title)} {run.pull_request or issue.url}"
