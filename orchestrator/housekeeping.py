"""Frees the disk that finished runs take up. Live, orphaned and escalated runs stay."""

import asyncio
import shutil
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from orchestrator.archive import forget
from orchestrator.state import Run, State
from orchestrator.store.store import Store
from worktrees.cleanup import prune
from worktrees.objects import Objects

_OVER = (State.DONE, State.FAILED, State.CANCELLED)
_BATCH = 20


class Collected(BaseModel, extra="forbid"):
    runs: list[str] = []
    freed_bytes: int = 0
    remaining_bytes: int = 0


async def collect(
    store: Store, home: Path, *, older_than: float, max_bytes: int | None
) -> Collected:
    """Remove what has been idle for `older_than` seconds; then, while the state folder is over
    `max_bytes`, spare worktrees and the oldest of the other finished runs."""
    before, cutoff = _size(home), time.time() - older_than
    finished = (await store.runs.latest(2**31 - 1, states=_OVER))[::-1]
    removed = await _remove(store, home, [run for run in finished if (run.ended or 0) <= cutoff])
    await prune(home, older_than)
    await _remove_strays(store, home, cutoff)
    if max_bytes is not None and _size(home) > max_bytes:
        await prune(home, 0)
        younger = [run for run in finished if (run.ended or 0) > cutoff]
        while younger and _size(home) > max_bytes:
            removed += await _remove(store, home, younger[:_BATCH])
            del younger[:_BATCH]
    after = _size(home)
    return Collected(runs=removed, freed_bytes=max(before - after, 0), remaining_bytes=after)


async def _remove(store: Store, home: Path, runs: list[Run]) -> list[str]:
    """Each run is claimed first, so that nobody resumes it meanwhile. Its row goes last, so that
    an interrupted collection is finished by the next."""
    taken = []
    for run in runs:
        if await store.claim(run.id):
            if (await store.runs.get(run.id)).state in _OVER:
                taken.append(run)
            else:
                await store.release(run.id)
    await asyncio.to_thread(forget, store.database, [run.id for run in taken])
    for run in taken:
        if run.mirror and Path(run.mirror).is_dir():
            await Objects(Path(run.mirror)).unpin(run.id)
        shutil.rmtree(home / "artifacts" / run.id, ignore_errors=True)
        await store.runs.delete(run.id)
    store.database.shrink()
    return [run.id for run in taken]


async def _remove_strays(store: Store, home: Path, cutoff: float) -> None:
    """What belongs to no run: cached checks, reviews of refs, and the marks of dead processes."""
    for path in (*home.glob("baselines/*.json"), *home.glob("fault-*.log")):
        if path.stat().st_mtime <= cutoff:
            path.unlink()
    for folder in home.glob("artifacts/verify-*"):
        if folder.stat().st_mtime <= cutoff:
            shutil.rmtree(folder)
    await asyncio.to_thread(forget, store.database, ["verify-"], cutoff)
    for owner in await store.owners.all():
        if not await store.owners.alive(owner):
            await store.owners.forget(owner)


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.lstat().st_size
    return total
