"""What all the runs of one process share."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from agents.models.model import Model
from agents.tools.tool import Tool
from orchestrator.changes.repositories import Repositories
from orchestrator.config.settings import Settings
from orchestrator.records.run import Run
from orchestrator.store.runs import RunEvent
from orchestrator.store.store import Store
from orchestrator.supervision import Background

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

    @cached_property
    def agent_slots(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.settings.jobs)

    def tools_for(self, role: str) -> list[Tool]:
        return self.mcp.for_role(role) if self.mcp else []
