"""What all the runs of one process share."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from agents.model import Model
from agents.tool import Tool
from orchestrator.background import Background
from orchestrator.config.settings import Settings
from orchestrator.sites import Sites
from orchestrator.state import Run
from orchestrator.store.runs import Event
from orchestrator.store.store import Store

if TYPE_CHECKING:
    from agents.mcp_tools import McpTools
    from orchestrator.durable import Engine


@dataclass
class Services:
    settings: Settings
    store: Store
    sites: Sites
    model: Model
    closing: AsyncExitStack
    mcp: "McpTools | None" = None
    listeners: list[Callable[[Run, Event], None]] = field(default_factory=list)
    background: Background = field(default_factory=Background)

    @cached_property
    def engine(self) -> "Engine":
        from orchestrator.durable import Engine

        engine = Engine(self.store.database, self.store.owners.me)
        self.closing.push_async_callback(engine.close)
        return engine

    @cached_property
    def agent_slots(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(self.settings.jobs)

    def tools_for(self, role: str) -> list[Tool]:
        return self.mcp.for_role(role) if self.mcp else []
