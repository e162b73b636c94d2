"""The driver executes a run that this process owns until it stops, and stores why it stopped."""

import asyncio
from contextlib import AsyncExitStack, suppress

from agents.knowledge.gathering import gather
from agents.outcome import Stop, StopReason
from orchestrator.bugs import report_bug
from orchestrator.changes.committer import check_signing
from orchestrator.changes.merge_queue import check_target
from orchestrator.changes.users_git import message_convention, not_obeyed
from orchestrator.concurrency import first
from orchestrator.config.settings import config_folder
from orchestrator.dispatch.launcher import Launcher
from orchestrator.dispatch.services import Services
from orchestrator.dispatch.workspace import Snapshots
from orchestrator.flow.concluding import conclude, is_delivered, look_for_delivery
from orchestrator.flow.context import Context, HaltError
from orchestrator.flow.delivery import offer_draft
from orchestrator.flow.record import RunRecord
from orchestrator.flow.supervisor import RunSupervisor
from orchestrator.flow.work.attempts import worker_id
from orchestrator.flow.workflow import advance
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind
from orchestrator.records.publisher import Publishers
from orchestrator.records.run import JobState, State
from orchestrator.store.database import StoreError
from orchestrator.store.lessons import LessonStore
from orchestrator.store.runs import ReplacedError
from worktrees.errors import GitError, OutageError, SetupError
from worktrees.git.branches import Branches
from worktrees.git.merge import merge
from worktrees.git.mirror import Change, Mirror


class Driver:
    def __init__(
        self, services: Services, record: RunRecord, publishers: Publishers | None
    ) -> None:
        self._services = services
        self._record = record
        self._run = record.run
        self._supervisor = RunSupervisor(services, record)
        self._publishers = publishers
        self._held = AsyncExitStack()
        self._mirror: Mirror | None = None
        self._context: Context | None = None

    async def drive(self) -> None:
        """Cancelling this leaves the run as it stands, for another process to take up."""
        async with self._held:
            try:
                await self._supervisor.recall(self._run.id)
                interruption = self._record.interruption
                if interruption.done():
                    ending = interruption.result()
                    # A run can be cancelled from a machine that cannot reach its repository.
                    with suppress(SetupError, GitError):
                        self._mirror = await self._open_mirror()
                else:
                    ending = await first([self._work(), asyncio.shield(interruption)])
            except (StoreError, ReplacedError):
                raise
            except SetupError as error:
                outage = isinstance(error, OutageError)
                ending = Ending(Stop(reason=StopReason.SETUP, detail=str(error), outage=outage))
            except (GitError, OSError) as error:
                detail = f"{error}. Check the disk's free space and the repository, then resume."
                ending = Ending.because(StopReason.SETUP, detail)
            except Exception as error:
                # Left active, the run would meet the same fault in every worker that took it up.
                detail = report_bug(error, self._services.settings.home, self._run.id)
                ending = Ending.because(StopReason.BUG, detail)
            if ending is None:
                raise ReplacedError(self._run.id)
            await self._stop(await self._unless_delivered(ending))

    async def _unless_delivered(self, ending: Ending) -> Ending:
        record, cancelled = self._record, ending.state == State.CANCELLED
        if cancelled and self._mirror and not is_delivered(self._run):
            with suppress(SetupError, GitError, OSError):
                await look_for_delivery(record, self._mirror, self._snapshots(self._mirror))
        if ending.state == State.DONE or not is_delivered(self._run):
            return ending
        await record.warn(f"This came after the change was delivered: {ending.stop.detail}")
        return await conclude(record)

    async def _open_mirror(self) -> Mirror:
        request, auth_header = self._run.request, None
        if self._publishers and (publisher := await self._publishers(request)):
            self._record.publisher = publisher
            remote = await publisher.remote()
            if remote.url.removesuffix(".git") == request.target.repo.removesuffix(".git"):
                auth_header = remote.auth_header
        mirror = await self._services.repositories.mirror(request.target.repo, auth_header)
        await mirror.resolve(self._run.base)
        await self._snapshots(mirror).fetch()
        self._run.mirror = str(mirror.path)
        return mirror

    def _snapshots(self, mirror: Mirror) -> Snapshots:
        return Snapshots(self._services.store, mirror, self._run.id)

    async def _work(self) -> Ending:
        run, services, target = self._run, self._services, self._run.request.target
        self._record.show("setting up")
        mirror = self._mirror = await self._open_mirror()
        if run.request.into and not run.request.pr and not is_delivered(run):
            await check_target(Branches(mirror), run.request.into, target.project, unsigned=True)
        options = services.settings.commit
        if not (run.jobs or run.request.diagnose):
            await check_signing(mirror, options)
        repository = await self._held.enter_async_context(services.open_repository(mirror, target))
        learnt = await LessonStore(services.store.memos, target.repo).all()
        knowledge = await gather(
            mirror,
            target.base,
            run.request.issue.text,
            operator_skills=config_folder() / "skills",
            lessons=list(learnt.values()) if services.settings.lessons else [],
        )
        await self._record.warn(*mirror.warnings, *repository.pool.warnings, *knowledge.warnings)
        await self._record.warn(*await not_obeyed(mirror, target.base, options, run.request.into))
        if convention := await message_convention(mirror, target.base, options):
            instructions = f"{knowledge.instructions}\n\n{convention}".strip()
            knowledge = knowledge.model_copy(update={"instructions": instructions})
        launcher = Launcher(
            services, repository, self._snapshots(mirror), self._supervisor, knowledge
        )
        await self._record.warn(*run.request.issue.lost_pictures)
        pictures = await services.store.runs.pictures(run)
        context = self._context = Context(self._record, launcher, pictures=pictures)
        return await first([self._advance(context), self._check_base(context)])

    async def _advance(self, context: Context) -> Ending:
        await self._cross_upgrade(context)
        return await advance(context)

    async def _check_base(self, context: Context) -> Ending:
        """Runs beside the agents, and ends only by raising on a broken environment."""
        if not self._run.request.diagnose:
            context.failing = (await context.gate.baseline(self._run.base)).failing
        return await asyncio.Future()

    async def _cross_upgrade(self, context: Context) -> None:
        """A conversation recorded by other code starts afresh, on the files as it left them."""
        run, edition = self._run, (await self._services.load_engine()).edition
        if run.edition not in ("", edition):
            latest = await context.snapshots.latest()
            for job in run.jobs:
                if job.state == JobState.RUNNING and (tree := latest.get(worker_id(run, job).key)):
                    job.tree, job.commit = tree, await context.commit(tree, job.commit)
        run.edition = edition
        await self._record.save()

    async def _stop(self, ending: Ending) -> None:
        run, record = self._run, self._record
        if record.publisher:
            await record.save()  # Fails if this worker was replaced, which then announces nothing.
        run.stop, run.question = ending.stop, ending.question
        if self._mirror:
            # Each tree is pinned already, so a failure here loses nothing but the summary.
            with suppress(GitError, OSError):
                await self._account_for_work(self._mirror, ending)
        if ending.state == State.ESCALATED:
            run.escalations += 1
            await self._offer_draft()
        run.move(ending.state)
        run.progress.doing.clear()
        if record.publisher:
            await record.publisher.announce(run)
        await record.log(EventKind.STOPPED, f"{ending.state}: {ending.stop.detail}")

    async def _offer_draft(self) -> None:
        if self._context:
            try:
                await offer_draft(self._context)
            except (HaltError, SetupError) as error:
                await self._record.warn(f"No draft pull request was opened. {error}")

    async def _account_for_work(self, mirror: Mirror, ending: Ending) -> None:
        run = self._run
        if ending.state != State.DONE:
            run.commit = await self._partial_work(mirror)
        shown = run.candidate.tree if ending.state == State.DONE and run.candidate else run.commit
        if run.commit and shown:
            await self._snapshots(mirror).keep("work", run.commit, run.base)
            run.diffstat = _diffstat(await mirror.changes(run.base, shown))

    async def _partial_work(self, mirror: Mirror) -> str | None:
        """One commit of all that the workers have written, hops in flight included."""
        run, latest = self._run, await self._snapshots(mirror).latest()

        async def commit(tree: str, *parents: str) -> str:
            message = f"Unproven work of run {run.id}"
            return await mirror.commit(tree, parents, message, when=run.created)

        head = run.base
        for job in run.jobs:
            if not job.commit or run.request.diagnose:
                continue
            in_flight = job.state == JobState.RUNNING and latest.get(worker_id(run, job).key)
            work = await commit(in_flight, job.commit) if in_flight else job.commit
            head = await commit((await merge(mirror, head, work)).tree, head, work)
        tree = await mirror.tree_of(head)
        return None if tree == await mirror.tree_of(run.base) else await commit(tree, run.base)


def _diffstat(changes: list[Change]) -> str:
    return "\n".join(f"{each.path} +{each.added} -{each.removed}" for each in changes)
