"""`Starter` starts runs for sweeps and bot commands on one repository, within its caps."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

from orchestrator.bot.forges import Forges, branches_of, origin_for, with_attachments
from orchestrator.bot.grants import at_head, is_trusted
from orchestrator.bot.origin import Origin
from orchestrator.bot.publisher import outcome
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.state import thread_states
from orchestrator.config.repository import ignored_files_of
from orchestrator.forge.errors import ForgeDown
from orchestrator.forge.protocol import Forge
from orchestrator.forge.values import Pull
from orchestrator.records.request import Issue, Request, Target
from orchestrator.records.run import ACTIVE, Run
from orchestrator.runtime import control
from orchestrator.runtime.runtime import Runtime
from orchestrator.secrets.known import known
from worktrees.errors import InputError, MachineError, SetupError
from worktrees.git.mirror import Mirror
from worktrees.git.remote import Remote, is_url, without_credentials

DAY = 86400
MAX_DELIVERY_TRIES = 5


class CapReachedError(MachineError):
    """Nothing is wrong, but no more may be taken on for now."""


@dataclass
class Starter:
    runtime: Runtime
    forges: Forges
    forge: Forge
    repo: str
    check: str | None
    spending: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held from reading what was spent until a new claim on the budget is posted."""
    _reserved: dict[str, float] = field(default_factory=dict, init=False)

    @classmethod
    async def open(cls, runtime: Runtime, forges: Forges, repo: str, check: str | None) -> Self:
        forge = await forges.connect(await remote_of(runtime, repo))
        if not is_url(repo):  # A sweep prints and files tasks before it has any target.
            mirror = await runtime.repositories.mirror(repo)
            known.add_files(mirror.source, ignored_files_of(mirror))
        return cls(runtime, forges, forge, repo, check)

    @property
    def run_cap(self) -> float:
        """The most that any run may cost. A repository may ask for less."""
        settings = self.runtime.settings
        return min(settings.max_cost, settings.sweep.max_daily_cost)

    def is_ours(self, pull: Pull) -> bool:
        own = pull.author.login == self.forge.me and not pull.fork
        return own and pull.branch.startswith("mergewright")

    async def mirror(self) -> Mirror:
        async with self._fetching():
            header = await self.forges.auth_header(self.repo)
            return await self.runtime.repositories.mirror(self.repo, header)

    async def target(
        self, branch: str | None = None, *, trusted: bool = True
    ) -> tuple[Mirror, Target]:
        """A branch as it is on the forge now, whatever the checkout holds, with its rules."""
        branch = branch or self.forge.repository.default_branch
        mirror = await self.mirror()
        async with self._fetching():
            tip = await (await branches_of(self.forge, mirror)).tip(branch)
            if tip and (mirror.path / "shallow").exists():  # Merging needs the history.
                await (await self._remote(mirror)).fetch(tip, options=("--unshallow", "--no-tags"))
        if tip is None:
            raise InputError(f"{self.forge.repository.name} has no branch {branch}.", "Push it.")
        target = await self.runtime.repositories.target(
            mirror, tip, check=self.check, trusted=trusted
        )
        cost = min(target.limits.max_cost, self.run_cap)
        limits = target.limits.model_copy(update={"max_cost": cost})
        return mirror, target.model_copy(update={"base_branch": branch, "limits": limits})

    async def target_of(self, pull: Pull) -> tuple[Mirror, Target]:
        """The base branch's rules, the grants that the pull request earns, and its head fetched."""
        trusted = await is_trusted(self.forge, self.runtime.settings.bot, pull)
        return await self.target_at(pull.base, pull.head, trusted=trusted)

    async def target_at(self, base: str, head: str, *, trusted: bool) -> tuple[Mirror, Target]:
        if not (trusted or self.runtime.settings.sandbox.enabled):
            raise MachineError(
                "A fork's or a stranger's code runs only in the sandbox.",
                "Run without --no-sandbox.",
            )
        mirror, target = await self.target(base, trusted=trusted)
        await self._fetch(mirror, head)
        return mirror, target

    async def fetch(self, mirror: Mirror, pull: Pull) -> None:
        await self._fetch(mirror, pull.head)

    async def try_fetch(self, mirror: Mirror, commit: str) -> bool:
        return await mirror.fetch(await self._remote(mirror), commit)

    async def _fetch(self, mirror: Mirror, commit: str) -> None:
        if not await self.try_fetch(mirror, commit):
            raise ForgeDown(self.forge.repository.clone_url, f"cannot fetch {commit}")

    async def _remote(self, mirror: Mirror) -> Remote:
        return Remote(mirror.git, self.forge.repository.clone_url, await self.forge.git_header())

    @asynccontextmanager
    async def _fetching(self) -> AsyncIterator[None]:
        """Git does not tell an outage from a refusal, and only waiting loses nothing."""
        try:
            yield
        except SetupError as error:
            raise ForgeDown(self.forge.repository.clone_url, error.cause) from error

    async def stored_runs(self, since: float | None = None) -> list[Run]:
        """The latest that this store holds of the repository."""
        runs, name = (
            await self.runtime.store.runs.latest(200, since=since),
            self.forge.repository.name,
        )
        return [run for run in runs if (at := Origin.of(run.request)) and at.repository == name]

    async def day_costs(self) -> dict[str, float]:
        """By run, over the last 24 hours. Our comments tell of other machines' runs, and the store
        of those whose comment is gone."""
        since = time.time() - DAY
        costs = {run.id: run.progress.spend.cost for run in await self.stored_runs(since)}
        comments = await self.forge.comments(datetime.fromtimestamp(since, UTC))
        for _, ledger in thread_states(comments, self.forge.me):
            costs |= {each.run: each.cost for each in ledger.attempts if each.at >= since}
        return costs

    async def require_budget(self, cost: float) -> None:
        cap = self.runtime.settings.sweep.max_daily_cost
        reserved = sum(self._reserved.values())  # First: one may end while the forge is read.
        spent = reserved + sum((await self.day_costs()).values())
        if spent + cost > cap:
            raise CapReachedError(
                f"${spent:.2f} of the daily ${cap:.2f} is spent, and this may cost ${cost:.2f}.",
                "Wait, or raise `sweep.max_daily_cost`.",
            )

    @asynccontextmanager
    async def reserving(self, name: str, cost: float) -> AsyncIterator[None]:
        """Keep that much of the day's budget aside, until what was really spent is posted."""
        async with self.spending:
            await self.require_budget(cost)
            self._reserved[name] = cost
        try:
            yield
        finally:
            del self._reserved[name]

    async def _require_room(self) -> None:
        cap = self.runtime.settings.sweep.max_open_prs
        count = sum(map(self.is_ours, await self.forge.open_pulls()))
        coming = [run for run in await self.unfinished() if outcome(run) in ("running", "delayed")]
        count += sum(not (run.request.into or run.pull_request) for run in coming)
        if count >= cap:
            raise CapReachedError(
                f"{count} of our pull requests are open or on their way.",
                "Merge or close some, or raise `sweep.max_open_prs`.",
            )

    async def start(
        self,
        talk: Discussion,
        issue: Issue,
        orders: tuple[str, ...],
        *,
        onto: Pull | None = None,
        needs_room: bool = False,
    ) -> Run:
        """Run to the next stop: for a new pull request, or for a commit `onto` an open one."""
        await self.runtime.prepare_agents()
        await self.forge.check_push()
        if not onto:
            await self.forge.check_open_pull()
        mirror, target = await (self.target_of(onto) if onto else self.target())
        origin = await origin_for(self.forge, mirror, target)
        origin = origin.within(talk, await self.forges.version(talk), orders)
        if onto:
            name = self.runtime.settings.bot.name
            target = await at_head(mirror, target, onto, talk.ledger, name)
        into = onto.branch if onto else None
        issue = await with_attachments(self.forge, issue)
        request = Request(issue=issue, target=target, pr=True, into=into)
        # Whoever reads the same thread arrives at the same id, and so at one run and one branch.
        seed = (talk.thread.url, orders, [each.run for each in talk.ledger.attempts])
        run_id = hashlib.sha256(repr(seed).encode()).hexdigest()[:8]
        run = Run(id=run_id, request=origin.on(request), base=target.base)
        await self.require_caps(target.limits.max_cost, needs_room)
        # A missing sandbox or a broken `setup` is no fault of this issue's, so it posts nothing.
        async with self.runtime.repositories.open(mirror, target):
            async with self.spending:
                await self.require_caps(target.limits.max_cost, needs_room)
                await self._report(run)  # A token that may not comment is found out before any run.
                await self.track(run)
                await self.runtime.submit(run.request, run_id)
            return await self.finish(run_id)

    async def require_caps(self, cost: float, needs_room: bool) -> None:
        if needs_room:
            await self._require_room()
        await self.require_budget(cost)

    @property
    def _topic(self) -> str:
        return f"unfinished {self.forge.repository.clone_url}"

    async def track(self, run: Run) -> None:
        await self.runtime.store.memos.claim(self._topic, run.id, "0")

    async def unfinished(self, thread: int | None = None) -> list[Run]:
        """The runs that were started here, and whose end is not yet posted on the forge."""
        store, runs = self.runtime.store, []
        tracked = await store.memos.all(self._topic)
        for run in await store.runs.each(tracked):
            if thread is None or ((origin := Origin.of(run.request)) and origin.thread == thread):
                runs.append(run)
        return runs

    async def finish(self, run_id: str) -> Run:
        """Carry a run on, unless another process has it, and see that its end is reported."""
        runtime, memos = self.runtime, self.runtime.store.memos
        if outcome(await runtime.store.runs.get(run_id)) == "delayed":
            await control.resume(runtime, run_id)
        run = await runtime.drive(run_id)
        if run.state in ACTIVE:
            return run
        await self._report(run)
        # Only tries made while the forge answers are counted, so no outage uses them up.
        tries = int(await memos.get(self._topic, run_id) or 0) + 1
        if outcome(run) == "delayed" and tries < MAX_DELIVERY_TRIES:
            await memos.put(self._topic, run_id, str(tries))
        else:
            await memos.delete(self._topic, run_id)
        return run

    async def _report(self, run: Run) -> None:
        if publisher := await self.forges.publisher(run.request):
            await publisher.report(run)


async def remote_of(runtime: Runtime, repo: str) -> str | None:
    if is_url(repo):
        return without_credentials(repo)
    return await (await runtime.repositories.mirror(repo)).origin_url()
