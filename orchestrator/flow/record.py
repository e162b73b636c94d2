"""The record holds a run that this process owns: stages change it in memory, then store it."""

import asyncio

from orchestrator.dispatch.services import Services
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind, RunEvent
from orchestrator.records.publisher import Publisher
from orchestrator.records.run import Activity, Job, Run, State


class RunRecord:
    """Contracts work on one record side by side, so each makes all of a change to it between two
    awaits. Whatever is stored is then a state from which the run can carry on.
    """

    def __init__(self, services: Services, run: Run) -> None:
        self._services = services
        self._saving = asyncio.Lock()
        self.run = run
        self.progress = run.progress
        self.publisher: Publisher | None = None
        self.interruption: asyncio.Future[Ending | None] = asyncio.Future()

    async def save(self, text: str = "", contract: str = "-") -> None:
        """Store the run. Raises ReplacedError if it is ours no more. A `text` is logged with no
        kind, so prefer `log`."""
        store = self._services.store
        async with self._saving:
            await store.runs.save(self.run, store.owners.me)
        if text:
            await self._add(RunEvent(text=text, contract=contract))

    async def log(
        self,
        kind: EventKind,
        text: str,
        job: Job | None = None,
        *,
        status: str | None = None,
    ) -> None:
        """Store the run, and tell of what changed in it, or in the latest hop of `job`."""
        contract, hop = (job.contract.id, len(job.hops)) if job else ("-", None)
        state = self.run.state if kind in (EventKind.ENTERED, EventKind.STOPPED) else None
        await self.save()
        await self._add(
            RunEvent(kind=kind, text=text, contract=contract, hop=hop, state=state, status=status)
        )

    async def _add(self, event: RunEvent) -> None:
        await self._services.store.runs.add_event(self.run.id, event)
        for listener in self._services.listeners:
            listener(self.run, event)

    async def enter(self, state: State) -> None:
        if self.run.state != state:
            self.run.move(state)
            await self.log(EventKind.ENTERED, state.value)
            if self.publisher:
                await self.publisher.announce(self.run)

    async def warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self.run.warnings:
                self.run.warnings.append(warning)
                await self.log(EventKind.WARNED, f"warning: {warning}")

    def show(self, action: str, contract: str = "-") -> None:
        self.progress.doing[contract] = Activity(action=action)

    def interrupt(self, ending: Ending | None) -> None:
        """End the run from outside its flow. None only releases it: it has another owner now."""
        if not self.interruption.done():
            self.interruption.set_result(ending)
