"""A sweep works on the best issues in turn, until it reaches a cap."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from orchestrator.bot.publisher import is_unpublished, outcome
from orchestrator.bot.starter import CapReachedError, Starter
from orchestrator.bot.sweep.backlog import Backlog, RankedIssue
from orchestrator.bot.sweep.eligibility import SkipError, assess
from orchestrator.bot.sweep.pushed_work import offer_pushed
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.text import counted, one_line
from orchestrator.bot.thread.trust import Trust
from orchestrator.records.run import ACTIVE, Run
from worktrees.errors import SetupError

DRY_RUN_REQUESTS = 50
RUNNERS_UP = 10
"""How many issues past the limit a dry run reads too."""


@dataclass
class Sweep:
    starter: Starter
    tell: Callable[[str], None]
    """Called with the cost estimate, and with each skipped issue and the reason."""
    finished: Callable[[Run], None]
    runs: list[Run] = field(default_factory=list)

    async def preview(self) -> list[RankedIssue]:
        """The whole ranking, with a reason on each that a sweep would not take on now."""
        starter, settings = self.starter, self.starter.runtime.settings
        options, costs = settings.sweep, await starter.day_costs()
        backlog = await Backlog.open(starter.forge, settings)
        with starter.forge.rationed(DRY_RUN_REQUESTS):
            ranking = [each async for each in backlog.ranked(options.limit + RUNNERS_UP)]
        room, why = min(
            (options.limit, f"past the limit of {options.limit}"),
            (
                options.max_open_prs - sum(map(starter.is_ours, backlog.pulls)),
                "too many open pull requests",
            ),
            key=lambda cap: cap[0],
        )
        if sum(costs.values()) + starter.run_cap > options.max_daily_cost:
            room, why = 0, "the daily budget is spent"
        free = [index for index, entry in enumerate(ranking) if not entry.skip]
        for index in free[max(room, 0) :]:
            ranking[index] = replace(ranking[index], skip=why)
        self.tell(await self._estimate(sum(not each.skip for each in ranking), costs))
        return ranking

    async def run(self) -> None:
        starter, settings = self.starter, self.starter.runtime.settings
        notifier = starter.forges.notifier
        backlog = await Backlog.open(starter.forge, settings)
        unfinished = await starter.unfinished()
        count = len(unfinished) + sum(not each.skip for each in backlog.prospects)
        self.tell(await self._estimate(min(count, settings.sweep.limit), await starter.day_costs()))
        try:
            for run in unfinished:
                await starter.runtime.prepare_agents()
                self._record(await starter.finish(run.id))
            ending = await self._work(backlog)
        except CapReachedError as cap:
            ending = str(cap)
        except SetupError as error:
            if not self.runs and not await starter.unfinished():
                raise
            ending = f"{error} The next sweep carries on."
        spent = sum(run.progress.spend.cost for run in self.runs)
        summary = f"{counted(len(self.runs), 'run')}, ${spent:.2f}. {ending}"
        self.tell(summary)
        if self.runs:
            title = f"Mergewright swept {starter.forge.repository.name}"
            await notifier.send(title, "\n".join([*map(_digest_line, self.runs), summary]))

    async def unpublished(self) -> list[str]:
        """The runs whose paid work has not reached the forge."""
        runs = {run.id: run for run in [*self.runs, *await self.starter.unfinished()]}
        return [run.id for run in runs.values() if is_unpublished(run)]

    async def _work(self, backlog: Backlog) -> str:
        """Work through the issues, and return why the sweep ended."""
        options = self.starter.runtime.settings.sweep
        async for entry in backlog.ranked():
            if any(map(is_unpublished, self.runs)):
                return "Finished work could not be published, so no more was started."
            if len(self.runs) >= options.limit:
                return f"The limit of {options.limit} is reached."
            last = [outcome(run) for run in self.runs[-options.max_failures :]]
            if len(last) == options.max_failures and "settled" not in last:
                return f"{options.max_failures} runs in a row failed, so the sweep has stopped."
            try:
                await self._take(entry)
            except SkipError as skip:
                self.tell(f"Skipped {_name(entry)}: {skip}.")
        return "Nothing else is waiting."

    async def _take(self, entry: RankedIssue) -> None:
        starter, settings, thread = self.starter, self.starter.runtime.settings, entry.thread
        if entry.skip:
            raise SkipError(entry.skip)
        if thread and any(run.request.issue.url == thread.url for run in self.runs):
            raise SkipError("this sweep has worked on it")
        if thread is None and entry.task:
            await starter.require_caps(starter.run_cap, needs_room=True)
            thread = await entry.task.file(starter.forge)
        assert thread
        # Earlier runs took their time, so the issue is read again.
        talk = await Discussion.read(starter.forge, thread.number)
        trust = Trust(starter.forge, settings.bot)
        eligible = await assess(talk, trust, settings.sweep, task=bool(entry.task))
        if url := await offer_pushed(starter, talk):
            self.tell(f"Opened {url} for {_name(entry)}, from the branch of an earlier run.")
        else:
            self._record(
                await starter.start(talk, eligible.issue, eligible.orders, needs_room=True)
            )

    def _record(self, run: Run) -> None:
        if run.state in ACTIVE:
            self.tell(f"Run {run.id} is live in another process.")
        else:
            self.runs.append(run)
            self.finished(run)

    async def _estimate(self, count: int, day: dict[str, float]) -> str:
        """From this store's runs, and from the last day's on any machine."""
        starter = self.starter
        costs = day | {run.id: run.progress.spend.cost for run in await starter.stored_runs()}
        left = max(starter.runtime.settings.sweep.max_daily_cost - sum(day.values()), 0)
        ceiling = min(count * starter.run_cap, left)
        most = f"Up to {counted(count, 'issue')}, for at most ${ceiling:.2f}."
        if not (past := [cost for cost in costs.values() if cost]):
            return f"{most} There are no past runs to estimate from."
        estimate = min(count * statistics.fmean(past), left)
        return f"{most} Estimate: ${estimate:.2f}, at the mean of {counted(len(past), 'past run')}."


def _name(entry: RankedIssue) -> str:
    return f"#{entry.thread.number}" if entry.thread else entry.title


def _digest_line(run: Run) -> str:
    issue = run.request.issue
    return f"{run.state}: {one_line(issue.title)} {run.pull_request or issue.url}"
