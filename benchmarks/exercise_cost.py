"""Measures the processor time of all the gate's evidence on a project's own commits.

    python -m benchmarks.exercise_cost REPO CHECK COMMIT... [--readable VENV] [--peers VENV]

Each commit is judged against its parent, in the sandbox, one run at a time. The yardstick is
CHECK in a fresh clone of the commit, with nothing of ours in it.
"""

import argparse
import asyncio
import os
import subprocess
import tempfile
from collections.abc import Awaitable
from pathlib import Path
from time import monotonic

from benchmarks import mutation_peers
from orchestrator.gate.exercise.tracing import tracer_for
from orchestrator.gate.gate import Gate
from orchestrator.gate.reading.patch import load
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.running.check_runner import CheckRunner, Version
from orchestrator.gate.summary import describe_exercise
from worktrees import progress
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

TIMEOUT = 900


def used() -> float:
    """By this process and all that it has waited for."""
    return sum(os.times()[:4])


async def cost(work: Awaitable[object]) -> float:
    before = used()
    await work
    return used() - before


class RunMeter(asyncio.Semaphore):
    """Lets one run go at a time, so that each one's processor time can be told apart."""

    def __init__(self) -> None:
        super().__init__(1)
        self.runs: list[tuple[str, float, float]] = []
        self._began = 0.0, 0.0

    async def __aenter__(self) -> None:
        await super().__aenter__()
        self._began = used(), monotonic()

    async def __aexit__(self, *_: object) -> None:
        stage, (cpu, clock) = progress.current.get(), self._began
        self.runs.append((stage.name if stage else "", used() - cpu, monotonic() - clock))
        self.release()

    def spent(self, *stages: str) -> float:
        return sum(cpu for name, cpu, _ in self.runs if name in stages)


def clone(repo: str, commit: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "-qn", repo, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "-q", commit], check=True)
    return folder


def plain_run(check: str, folder: Path) -> float:
    before = used()
    if subprocess.run(["bash", "-c", check], cwd=folder, capture_output=True).returncode > 125:
        raise SystemExit("CHECK cannot run in a fresh clone. Name its program by a full path.")
    return used() - before


async def open_pool(given: argparse.Namespace, ref: str, home: Path) -> tuple[Pool, str]:
    """A pool on the commit's parent, and the commit."""
    mirror = await Mirror.open(given.repo, home)
    base, options = await mirror.resolve(f"{ref}^"), SandboxOptions(readable=given.readable)
    pool = await Pool.open(mirror, base, Project(check=(given.check,)), options)
    return pool, await mirror.resolve(ref)


async def measure(given: argparse.Namespace, ref: str, home: Path) -> None:
    (pool, commit), meter = await open_pool(given, ref, home), RunMeter()
    gate = Gate(pool, home / "reports", timeout=TIMEOUT, hunk_seconds=given.budget, limiter=meter)
    with progress.board():
        on_base = await cost(gate.baseline(pool.base))
        first = meter.spent("testing the base")
        judging = asyncio.ensure_future(gate.judge(pool.base, commit, expect=None))
        cached, judgement = await cost(judging), judging.result()
    found = sorted({str(finding.kind) for finding in judgement.findings})
    print(ref, judgement.change, judgement.decision, found)
    for label, said in describe_exercise(judgement, examples=False).items():
        print(f"  {label}: {said}")
    if given.runs:
        for name, cpu, clock in meter.runs:
            print(f"  {cpu:5.1f} s ({clock:5.1f} s by the clock)  {name}")
        print(f"  {on_base + cached - sum(run[1] for run in meter.runs):5.1f} s between the runs")
    suite = plain_run(given.check, clone(given.repo, commit, home / "plain"))
    # With nothing cached the base runs once, and none of it is run again.
    whole = (on_base + cached - (meter.spent("testing the base") - first)) / suite
    print(f"  suite {suite:.1f} s, all evidence {whole:.2f}x, base cached {cached / suite:.2f}x")
    if given.pairs:
        print(f"  coverage adds {await coverage_adds(pool, commit, given.pairs):+.0%}")
    if given.peers:
        patch = await load(pool.mirror, pool.project, pool.base, commit)
        files = [file for file in patch.having(FileRole.SOURCE) if file.path.endswith(".py")]
        ours = meter.spent("trying mutants", "undoing hunks")
        traced = ours + meter.spent("testing the change")
        print(f"  our mutants {ours:.1f} s, and {traced:.1f} s with the traced run of the suite")
        folder = clone(given.repo, commit, home / "mutmut")
        seconds, ended = mutation_peers.mutmut(files, given.peers, folder)
        print(f"  mutmut {seconds:.1f} s: {ended}")
        folder = clone(given.repo, commit, home / "cosmic-ray")
        seconds, ended = mutation_peers.cosmic_ray(files, given.peers, folder, seconds)
        print(f"  cosmic-ray {seconds:.1f} s: {ended}")


async def coverage_adds(pool: Pool, commit: str, pairs: int) -> float:
    runs = CheckRunner(pool, TIMEOUT, RunMeter())
    version = Version(commit, await pool.mirror.tree_of(commit))
    patch = await load(pool.mirror, pool.project, pool.base, commit)
    plain, traced = [], []
    for _ in range(pairs):
        plain.append(await cost(runs.check(version)))
        traced.append(await cost(runs.check(version, probe=tracer_for(patch))))
    print("  untraced", *(f"{s:.1f}" for s in plain), "traced", *(f"{s:.1f}" for s in traced))
    return min(traced) / min(plain) - 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo")
    parser.add_argument("check")
    parser.add_argument("commits", nargs="+")
    parser.add_argument(
        "--readable", type=Path, action="append", default=[], help="a folder that CHECK needs"
    )
    parser.add_argument("--budget", type=float, default=600, help="as `hunk_budget`, in seconds")
    parser.add_argument("--peers", type=Path, help="a venv with mutmut and cosmic-ray")
    parser.add_argument(
        "--pairs", type=int, default=2, help="untraced and traced runs; the least counts"
    )
    parser.add_argument("--runs", action="store_true", help="list each run of the gate's")
    given = parser.parse_args()
    for ref in given.commits:
        with tempfile.TemporaryDirectory() as home:
            asyncio.run(measure(given, ref, Path(home)))


if __name__ == "__main__":
    main()
