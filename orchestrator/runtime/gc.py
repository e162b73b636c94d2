"""Garbage collection frees the disk space of finished runs. Unfinished and escalated ones stay."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from orchestrator.config.settings import Settings
from orchestrator.engine.archive import forget_leftovers, forget_runs
from orchestrator.records.ruling import PINS
from orchestrator.records.run import State
from orchestrator.store.charges import DAY
from orchestrator.store.database import RECEIPTS
from orchestrator.store.store import Store
from worktrees.files import remove, size
from worktrees.git.mirror import Mirror
from worktrees.git.objects import PIN_REFS, Objects
from worktrees.locks import try_lock
from worktrees.pool.cleanup import prune

_OVER = (State.DONE, State.FAILED, State.CANCELLED)


class Collected(BaseModel, extra="forbid"):
    runs: list[str]
    freed_bytes: int
    remaining_bytes: int
    rulings: list[str] = []
    """The records of `verify` and `merge` that went."""


async def collect(settings: Settings, *, older_than: float, max_bytes: int | None) -> Collected:
    """Remove what has been idle for `older_than` seconds; then, while the state folder is over
    `max_bytes`, spare worktrees and the oldest of the other finished runs."""
    home, cutoff = settings.home, max(time.time() - older_than, 0)
    before = size(home)
    # This needs no store, which on a full disk may not even open.
    await prune(home, older_than)
    if max_bytes is not None and size(home) > max_bytes:
        await prune(home, 0)
    with Store(settings) as store:
        async with store.owners.present():
            sweeper = _Sweeper(store, home)
            ends = await sweeper.finished()
            await sweeper.remove([name for name, ended in ends if ended <= cutoff])
            await sweeper.remove_strays(cutoff)
            younger = [name for name, ended in ends if ended > cutoff]
            while younger and max_bytes is not None and size(home) > max_bytes:
                batch = 1 + len(younger) // 20  # Measuring the folder is the slow part.
                await sweeper.remove(younger[:batch])
                del younger[:batch]
    after = size(home)
    return Collected(
        runs=sweeper.removed,
        freed_bytes=max(before - after, 0),
        remaining_bytes=after,
        rulings=sweeper.removed_rulings,
    )


class _Sweeper:
    def __init__(self, store: Store, home: Path) -> None:
        self._store, self._home = store, home
        self._mirrors = [path for path in home.glob("mirrors/*") if (path / "HEAD").is_file()]
        self._rulings: dict[str, float] = {}
        self.removed: list[str] = []
        self.removed_rulings: list[str] = []

    async def finished(self) -> list[tuple[str, float]]:
        """Each ruling, and each run that is over, with its time, earliest first."""
        self._rulings = await self._store.rulings.ages()
        ends = dict(self._rulings)
        runs, before = self._store.runs, None
        while page := await runs.latest(200, states=_OVER, before=before):
            ends |= {run.id: run.ended or 0 for run in page}
            before = page[-1].created
        return sorted(ends.items(), key=lambda end: end[1])

    async def remove(self, ids: list[str]) -> None:
        for name in filter(self._rulings.__contains__, ids):
            await self._store.rulings.delete(name)
            self.removed_rulings.append(name)
        await self._unpin_rulings()
        await self._remove_runs([name for name in ids if name not in self._rulings])

    async def _unpin_rulings(self) -> None:
        """Those that have no row, whichever machine removed it. A row is made before its pin."""
        prefix = f"{PIN_REFS}{PINS}/"
        pins = {
            mirror: await Objects(mirror).git("for-each-ref", "--format=%(refname)", prefix)
            for mirror in self._mirrors
        }
        stored = await self._store.rulings.ages()
        for mirror, refs in pins.items():
            if gone := {ref.removeprefix(prefix) for ref in refs.splitlines()} - stored.keys():
                await Objects(mirror).unpin_each(f"{PINS}/{name}" for name in gone)

    async def _remove_runs(self, run_ids: list[str]) -> None:
        """Each run is claimed first, so that nobody resumes it meanwhile. Its row goes last, so
        that an interrupted collection is finished by the next."""
        store, taken = self._store, []
        for run_id in run_ids:
            if await store.claim(run_id):
                if any(run.state in _OVER for run in await store.runs.each([run_id])):
                    taken.append(run_id)
                else:
                    await store.release(run_id)
        await self._remove_traces(taken)
        for run_id in taken:
            await store.runs.delete(run_id)
        await asyncio.to_thread(store.database.shrink)
        self.removed += taken

    async def remove_strays(self, cutoff: float) -> None:
        """What belongs to no run: cached checks, mirrors, what `verify` leaves, this machine's
        files of runs that another has removed, and the marks of dead processes."""
        store, home = self._store, self._home
        for path in (*home.glob("baselines/*.json"), *home.glob("fault-*.log")):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime <= cutoff:
                    path.unlink()
        # A `verify` or `merge` at work has no record that would say so.
        cutoff = min(cutoff, time.time() - DAY)
        await store.memos.expire(RECEIPTS, cutoff)
        here = {folder.name for folder in home.glob("artifacts/*")}
        for mirror in self._mirrors:
            here |= await _pinned(mirror)
        gone = here & await store.ledger.without_run(cutoff)
        await self._remove_traces(list(gone))
        for run_id in gone:
            await store.checkpoints.delete(run_id)
        await self._remove_mirrors(cutoff)
        owners = await store.owners.all()
        dead = set(owners) - await store.owners.living(owners)
        await asyncio.to_thread(forget_leftovers, store.database, dead, cutoff)
        for owner in dead:
            await store.owners.forget(owner)

    async def _remove_traces(self, run_ids: list[str]) -> None:
        await asyncio.to_thread(forget_runs, self._store.database, run_ids)
        for mirror in self._mirrors if run_ids else []:
            for run_id in await _pinned(mirror) & set(run_ids):
                await Objects(mirror).unpin(run_id)
        for run_id in run_ids:
            await asyncio.to_thread(remove, self._home / "artifacts" / run_id)

    async def _remove_mirrors(self, cutoff: float) -> None:
        repos = await self._store.runs.repos()
        wanted = {Mirror(repo, self._home, None, None).path for repo in repos}
        for mirror in set(self._mirrors) - wanted:
            slots = (self._home / "worktrees" / mirror.name).glob("*/")
            if (mirror / "HEAD").stat().st_mtime > cutoff or any(slots) or await _pinned(mirror):
                continue
            if lock := try_lock(mirror.with_suffix(".lock")):
                # Renamed first, so that a crash cannot leave half a mirror that looks whole.
                draft = mirror.with_suffix(".draft")
                await asyncio.to_thread(remove, draft)
                await asyncio.to_thread(remove, mirror.rename(draft))
                lock.release()
                self._mirrors.remove(mirror)


async def _pinned(mirror: Path) -> set[str]:
    """The runs that keep work in this mirror."""
    refs = await Objects(mirror).git("for-each-ref", "--format=%(refname)", PIN_REFS)
    return {ref.removeprefix(PIN_REFS).partition("/")[0] for ref in refs.splitlines()}
