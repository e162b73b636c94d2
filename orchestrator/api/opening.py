"""This module loads the settings, and opens the runtime and the repository that a call works on."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from orchestrator.bot.forges import Forges
from orchestrator.config.settings import load_settings
from orchestrator.insight.tracing import trace_runs
from orchestrator.runtime.runtime import Runtime
from worktrees.git.mirror import Mirror

TextOrPath = str | os.PathLike[str]
_engine_in_use = threading.Lock()


@asynccontextmanager
async def open_runtime(
    *, no_sandbox: bool = False, **flags: Any
) -> AsyncIterator[tuple[Runtime, Forges]]:
    settings = load_settings(sandbox={"enabled": False} if no_sandbox else None, **flags)
    forges = Forges(settings)
    async with Runtime.open(settings, publishers=forges.publisher) as runtime:
        trace_runs(runtime.services)
        yield runtime, forges


async def open_mirror(runtime: Runtime, forges: Forges, repo: TextOrPath) -> Mirror:
    source = os.fspath(repo)
    return await runtime.repositories.mirror(source, await forges.auth_header(source))


@asynccontextmanager
async def engine_turn() -> AsyncIterator[None]:
    """DBOS allows one engine to a process, so calls that need one take turns, from any thread."""
    while not _engine_in_use.acquire(blocking=False):
        await asyncio.sleep(0.1)
    try:
        yield
    finally:
        _engine_in_use.release()
