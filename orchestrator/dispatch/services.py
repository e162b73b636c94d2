"""`Services` holds the objects that all the runs of one process share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from agents.models.model import Model
from agents.tools.tool import Tool
from orchestrator.changes.repositories import OpenRepository, Repositories
from orchestrator.concurrency import running
from orchestrator.config.settings import Settings
from orchestrator.records.events import RunEvent
from orchestrator.records.request import Target
from orchestrator.records.run import Run
from orchestrator.store.store import Store
from orchestrator.supervision import Background
from worktrees.git.mirror import Mirror

if TYPE_CHECKING:
    from agents.tools.mcp_tools import McpTools
    from orchestrator.engine.durable import Engine


@dataclass
class Services:
    settings: Settings
    store: Store
    repositories: Repositories
    model: Model
    closing: AsyncExitStack
    mcp: "McpTools | None" = None
    listeners: list[Callable[[Run, RunEvent], None]] = field(default_factory=list)
    background: Background = field(default_factory=Background)

    @cached_property
    def engine(self) -> "Engine":
        from orchestrator.engine.durable import Engine

        engine = Engine(self.store.database, self.store.owners.me)
        self.closing.push_async_callback(engine.close)
        return engine

    @asynccontextmanager
    async def open_repository(
        self, mirror: Mirror, target: Target
    ) -> AsyncIterator[OpenRepository]:
        """Open a repository for agents. The model's SDK loads while its worktrees are prepared."""
        async with (
            running([self.model.warm_up()]),
            self.repositories.open(mirror, target) as opened,
        ):
            yield opened

    async def load_engine(self) -> "Engine":
        """The SDK loads in a thread, and the engine's imports must not race with it."""
        await self.model.warm_up()
        return self.engine

    @cached_property
    def agent_slots(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.settings.jobs)

    def tools_for(self, role: str) -> list[Tool]:
        return self.mcp.for_role(role) if self.mcp else []
