"""The runtime claims runs for this process, executes them, and applies control requests."""

import asyncio
import itertools
import math
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from agents.models.client import ModelClient
from agents.models.credentials import check_credentials
from agents.models.model import Model
from agents.models.options import ROLES, RoleName
from agents.outcome import StopReason
from orchestrator.changes.repositories import Repositories
from orchestrator.config.settings import Settings
from orchestrator.dispatch.services import Services
from orchestrator.flow.driver import Driver
from orchestrator.flow.record import RunRecord
from orchestrator.flow.work.attempts import worker_for
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind
from orchestrator.records.publisher import Publishers
from orchestrator.records.request import Request
from orchestrator.records.run import ACTIVE, Amendment, Progress, Run
from orchestrator.store.database import StoreError
from orchestrator.store.owners import PARTING_SECONDS
from orchestrator.store.runs import ReplacedError
from orchestrator.store.store import Store
from orchestrator.supervision import Background
from worktrees.errors import InputError

WATCH_SECONDS = 0.3
CANCELLED = Ending.because(StopReason.USER, "Cancelled by the user.")


class Runtime:
    def __init__(self, services: Services, publishers: Publishers | None) -> None:
        self.services = services
        self.settings, self.store, self.repositories = (
            services.settings,
            services.store,
            services.repositories,
        )
        self.publishers = publishers
        self.records: dict[str, RunRecord] = {}
        """The runs that are being driven here and now."""
        self._taken: set[str] = set()
        """Those, and any that are being edited, claimed or released."""
        self._reserved: set[str] = set()
        """Runs that this process owns, and has yet to drive."""
        self._applying = asyncio.Lock()
        self._ticks = itertools.count()
        self._written: dict[str, Progress] = {}

    @classmethod
    @asynccontextmanager
    async def open(
        cls, settings: Settings, *, publishers: Publishers | None = None, model: Model | None = None
    ) -> AsyncIterator["Runtime"]:
        async with AsyncExitStack() as closing:
            store = closing.enter_context(Store(settings))
            background = Background()
            await closing.enter_async_context(store.owners.present(background))
            if model is None:
                model = client = ModelClient(settings.models)
                closing.push_async_callback(client.close)
            repositories = Repositories(settings)
            services = Services(
                settings, store, repositories, model, closing, background=background
            )
            runtime = cls(services, publishers)
            async with background.repeating("listener", runtime._listen, WATCH_SECONDS):
                yield runtime

    def check_model(self, roles: tuple[RoleName, ...] = ROLES, model: str | None = None) -> None:
        """Check the credentials that these roles need. `model` is the flag of that name."""
        if isinstance(self.services.model, ModelClient):
            check_credentials(self.settings.models, self.settings.models.needed(roles, model))

    async def prepare_agents(
        self, roles: tuple[RoleName, ...] = ROLES, model: str | None = None
    ) -> None:
        """Find out, before any spending, whether the model and the MCP servers can be had."""
        services = self.services
        self.check_model(roles, model)
        if self.settings.mcp and services.mcp is None:
            from agents.tools.mcp_tools import connect

            services.mcp = await services.closing.enter_async_context(connect(self.settings.mcp))

    async def submit(self, request: Request, run_id: str | None = None) -> Run:
        """Store a new run, reserved for this process until it exits. Submitting an id again gives
        the run that has it. An id is eight lower-case letters or digits."""
        worker_for(request)
        run = Run(id=run_id or secrets.token_hex(4), request=request, base=request.target.base)
        await self.store.runs.add(run, self.store.owners.me)
        stored = await self.store.runs.get(run.id)
        if stored.created == run.created:
            self._reserved.add(run.id)
        return stored

    @asynccontextmanager
    async def editing(self, name: str) -> AsyncIterator[Run]:
        """Change a run that no process is driving. If that leaves it active, it stays reserved."""
        run_id = (await self.store.runs.get(name)).id
        if not await self._take(run_id):
            raise InputError(
                f"Run {run_id} is live in another process.",
                f"Watch it with `mergewright show {run_id} --follow`, or cancel it first.",
            )
        try:
            run = await self.store.runs.get(run_id)
            yield run
            await self.store.runs.save(run, self.store.owners.me)
            if run.state in ACTIVE:
                self._reserved.add(run_id)
        finally:
            await self._let_go(run_id)

    async def drive(self, run_id: str, ending: Ending | None = None) -> Run:
        """Carry a run to its next stop, or straight to `ending`. One that is live elsewhere is
        returned as it stands."""
        if not await self._take(run_id):
            return await self.store.runs.get(run_id)
        try:
            run = await self.store.runs.get(run_id)
            if run.state in ACTIVE:
                record = self.records[run_id] = RunRecord(self.services, run)
                await self._apply_requests()
                if ending:
                    record.interrupt(ending)
                await Driver(self.services, record, self.publishers).drive()
            return run
        except ReplacedError:
            return await self.store.runs.get(run_id)
        finally:
            self.records.pop(run_id, None)
            await self._let_go(run_id)

    async def wait(self, run: Run, *, every: float = 1.0, timeout: float | None = None) -> Run:
        """Drive a run to its next stop. If another process holds it, wait for that one to end it,
        or to die. Only after `timeout` seconds of such waiting is it returned still active."""
        give_up = math.inf if timeout is None else time.monotonic() + timeout
        while run.state in ACTIVE and (run := await self.drive(run.id)).state in ACTIVE:
            if time.monotonic() > give_up:
                break
            await asyncio.sleep(every)
        return run

    async def hand_on(self, run_id: str) -> None:
        """Leave a reserved run to the workers."""
        if run_id not in self._taken:
            self._reserved.discard(run_id)
            await self.store.release(run_id)

    async def _take(self, run_id: str) -> bool:
        if run_id in self._taken:
            return False
        self._taken.add(run_id)
        self._reserved.discard(run_id)
        claimed = False
        try:
            claimed = await self.store.claim(run_id)
        finally:
            if not claimed:
                self._taken.remove(run_id)
        return claimed

    async def _let_go(self, run_id: str) -> None:
        try:
            with suppress(StoreError, TimeoutError):
                if run_id not in self._reserved:
                    await asyncio.wait_for(self.store.release(run_id), PARTING_SECONDS)
        finally:
            self._taken.remove(run_id)

    async def _listen(self) -> None:
        await self._apply_requests()
        if next(self._ticks) % 3 == 0:
            self._written = await self._write_progress(self._written)

    async def _apply_requests(self) -> None:
        async with self._applying:
            for order in await self.store.runs.orders({*self.records, *self._reserved}):
                if order.kind == "cancel" and order.run in self._reserved:
                    await self.hand_on(order.run)  # The process that cancels the run then ends it.
                record = self.records.get(order.run)
                if record is None or record.run.state not in ACTIVE:
                    continue
                if order.kind == "cancel":
                    record.interrupt(CANCELLED)
                    continue  # It stays stored until the run stops, in case this process dies.
                with suppress(ReplacedError):
                    if all(each.text != order.text for each in record.run.amendments):
                        record.run.amendments.append(Amendment(text=order.text))
                    await record.log(EventKind.AMENDED, f"goal amended: {order.text}")
                    await self.store.runs.drop_order(order)

    async def _write_progress(self, written: dict[str, Progress]) -> dict[str, Progress]:
        """Also lets go of any run that was taken over while this process stood still."""
        records, me = dict(self.records), self.store.owners.me
        owners = await self.store.runs.owners(records)
        now = {name: record.progress.model_copy(deep=True) for name, record in records.items()}
        for run_id, record in records.items():
            if self.records.get(run_id) is not record:
                continue
            if owners.get(run_id) != me:
                record.interrupt(None)
            elif now[run_id] != written.get(run_id):
                await self.store.runs.save_progress(record.run, me)
        return now
