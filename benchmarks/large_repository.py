"""Measures what a repository's size costs: a recycled worktree, a step, and a whole `fix`.

    python -m benchmarks.large_repository [FILES] [--cpu]

With --cpu the clock is CPU time, children included, which a busy machine disturbs less.
"""

import asyncio
import resource
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import rig
from tests.repos import CALC, Repo
from tests.scenarios.harness import CHECK, ISSUE, PROGRAM, Play
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

FILES_IN_A_FOLDER = 20
EDITED = 20
ROUNDS = 9


@dataclass(frozen=True)
class Costs:
    """In seconds, but for the memory."""

    add: float
    status: float
    lease: float
    reading_step: float
    editing_step: float
    fix: float
    megabytes: float


def clock() -> float:
    if "--cpu" not in sys.argv:
        return time.perf_counter()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def name_of(number: int) -> str:
    folder = number // FILES_IN_A_FOLDER
    return f"lib/part{folder // 40}/area{folder % 40}/module{number}.py"


def build(folder: Path, count: int) -> Repo:
    """Files of 4 kB, each different, beside a small project with a bug."""
    files = {name_of(n): f"VALUE = {n:09}\n" + "# filler text\n" * 290 for n in range(count)}
    repo = Repo(folder, CALC | files)
    repo.git("repack", "-adq", "--window=0")
    return repo


def seconds(work: Callable[[], object]) -> float:
    started = clock()
    work()
    return clock() - started


async def typical(work: Callable[[], Awaitable[object]]) -> float:
    times = []
    for _ in range(ROUNDS):
        started = clock()
        await work()
        times.append(clock() - started)
    return median(times)


async def lease_and_steps(repo: Repo, home: Path) -> tuple[float, float, float]:
    mirror = await Mirror.open(str(repo.path), home)
    base = await mirror.resolve(None)
    pool = await Pool.open(mirror, base, Project(), SandboxOptions())
    edit = f"date +%N | tee -a new.py {' '.join(map(name_of, range(EDITED)))}"
    async with pool.lease(base) as worktree:

        async def step(command: str) -> str:
            assert not (await worktree.run(command, timeout=60)).exit_code
            return await worktree.snapshot()

        reading, editing = await typical(lambda: step("true")), await typical(lambda: step(edit))
        edited = await worktree.snapshot()
    leases = []
    for number in range(ROUNDS):  # Each follows a holder of another tree, who left edits behind.
        started = clock()
        async with pool.lease(base, edited if number % 2 else await mirror.tree_of(base)) as held:
            leases.append(clock() - started)
            await held.run(edit, timeout=60)
    return median(leases), reading, editing


def whole_fix(repo: Repo) -> tuple[float, float]:
    """From an empty state folder. The check names its files, or pytest's walk would be timed."""
    started = clock()
    done = rig.measure([PROGRAM, "fix", ISSUE, "--check", f"{CHECK} test_*.py"], repo.path, Play())
    return clock() - started, done.megabytes


def measure(count: int) -> Costs:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        repo = build(folder / "repo", count)
        add = median(
            seconds(lambda n=n: repo.git("worktree", "add", "--detach", f"../added{n}"))
            for n in range(3)
        )
        status = median(seconds(lambda: repo.git("status", "--short")) for _ in range(ROUNDS))
        pooled = asyncio.run(lease_and_steps(repo, folder / "pool"))
        return Costs(add, status, *pooled, *whole_fix(repo))


def main() -> int:
    count = next((int(word) for word in sys.argv[1:] if word.isdigit()), 30_000)
    sizes = (EDITED, count // 10, count)
    small, tenth, large = costs = [measure(size) for size in sizes]
    print(f"{'files':>8}", *(f"{name:>13}" for name in vars(large)))
    for size, each in zip(sizes, costs, strict=True):
        print(f"{size:8}", *(f"{value:13.3f}" for value in vars(each).values()))
    extra = large.editing_step - small.editing_step
    results = [
        ("recycled worktree / git worktree add", large.lease / large.add, 0.2),
        ("an editing step's extra, in git status calls", extra / large.status, 3),
        ("ten times the files: time of a fix", large.fix / tenth.fix, 12),
        ("ten times the files: memory of a fix", large.megabytes / tenth.megabytes, 12),
    ]
    met = [rig.row(name, f"{value:.2f} of {most}", value <= most) for name, value, most in results]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
