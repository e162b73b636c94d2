"""Measures the processor time of coverage and mutants on a project's own commits.

    python -m benchmarks.exercise_cost REPO CHECK COMMIT...

Each commit is judged against its parent. The sandbox is off, so that every process is counted.
"""

import argparse
import asyncio
import os
import tempfile
from collections.abc import Awaitable
from pathlib import Path

from orchestrator.gate.exercise.tracing import tracer_for
from orchestrator.gate.gate import Gate
from orchestrator.gate.reading.patch import load
from orchestrator.gate.running.check_runner import CheckRunner, Version
from orchestrator.gate.summary import describe_exercise
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

TIMEOUT = 900


async def cost(work: Awaitable[object]) -> float:
    before = sum(os.times()[:4])
    await work
    return sum(os.times()[:4]) - before


async def measure(repo: str, check: str, ref: str, home: Path, pairs: int, budget: float) -> None:
    mirror, project = await Mirror.open(repo, home), Project(check=(check,))
    base, commit = await mirror.resolve(f"{ref}^"), await mirror.resolve(ref)
    pool = await Pool.open(mirror, base, project, SandboxOptions(enabled=False))
    limiter = asyncio.Semaphore(2)
    runs, version = (
        CheckRunner(pool, TIMEOUT, limiter),
        Version(commit, await mirror.tree_of(commit)),
    )
    patch = await load(mirror, project, base, commit)
    gate = Gate(pool, home / "reports", timeout=TIMEOUT, hunk_seconds=budget, limiter=limiter)
    on_base = await cost(gate.baseline(base))
    judging = asyncio.ensure_future(gate.judge(base, commit, expect=None))
    cached, judgement = await cost(judging), judging.result()
    found = sorted({str(finding.kind) for finding in judgement.findings})
    print(ref, judgement.change, judgement.decision, found, describe_exercise(judgement))
    plain, traced = [], []
    for _ in range(pairs):
        plain.append(await cost(runs.check(version)))
        traced.append(await cost(runs.check(version, probe=tracer_for(patch))))
    suite = min(plain, default=on_base)
    overhead = f"coverage {min(traced) / suite - 1:+.0%}, " if pairs else ""
    print(
        f"  suite {suite:.1f} s, {overhead}all evidence {(on_base + cached) / suite:.2f}x, "
        f"base cached {cached / suite:.2f}x",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo")
    parser.add_argument("check")
    parser.add_argument("commits", nargs="+")
    parser.add_argument(
        "--pairs", type=int, default=2, help="plain and traced runs; the least counts"
    )
    parser.add_argument("--budget", type=float, default=60, help="as `hunk_budget`, in seconds")
    given = parser.parse_args()
    for ref in given.commits:
        with tempfile.TemporaryDirectory() as home:
            asyncio.run(
                measure(given.repo, given.check, ref, Path(home), given.pairs, given.budget)
            )


if __name__ == "__main__":
    main()
