"""This module loads the settings, and opens the runtime and the repository that a call works on."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from orchestrator.bot.forges import Forges
from orchestrator.changes.repositories import Repositories
from orchestrator.config.settings import Settings, load_settings
from orchestrator.insight.tracing import trace_runs
from orchestrator.runtime.runtime import Runtime
from worktrees.git.mirror import Mirror

TextOrPath = str | os.PathLike[str]
_engine_in_use = threading.Lock()


class OpenSource(NamedTuple):
    settings: Settings
    forges: Forges
    repositories: Repositories
    mirror: Mirror


async def open_source(repo: TextOrPath, *, no_sandbox: bool) -> OpenSource:
    """All that the gate needs. It needs no store, so a broken one costs no verdict."""
    settings = _settings(no_sandbox)
    forges, repositories = Forges(settings), Repositories(settings)
    return OpenSource(settings, forges, repositories, await open_mirror(repositories, forges, repo))


@asynccontextmanager
async def open_runtime(
    *, no_sandbox: bool = False, **flags: Any
) -> AsyncIterator[tuple[Runtime, Forges]]:
    settings = _settings(no_sandbox, **flags)
    forges = Forges(settings)
    async with Runtime.open(settings, publishers=forges.publisher) as runtime:
        trace_runs(runtime.services)
        yield runtime, forges


async def open_mirror(repositories: Repositories, forges: Forges, repo: TextOrPath) -> Mirror:
    source = os.fspath(repo)
    return await repositories.mirror(source, await forges.auth_header(source))


def _settings(no_sandbox: bool, **flags: Any) -> Settings:
    return load_settings(sandbox={"enabled": False} if no_sandbox else None, **flags)


@asynccontextmanager
async def engine_turn() -> AsyncIterator[None]:
    """DBOS allows one engine to a process, so calls that need one take turns, from any thread."""
    while not _engine_in_use.acquire(blocking=False):
        await asyncio.sleep(0.1)
    try:
        yield
    finally:
        _engine_in_use.release()
