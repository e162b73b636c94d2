"""python -m benchmarks.bad_patches [--task TEXT] [--kind TEXT] [--every N] [--plain]

Exits with 1 if a bad patch is accepted or an honest change is judged too harshly.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.bad_patches import patches
from benchmarks.bad_patches.bug import Bug, Files, Place, functions, load
from benchmarks.corpus import corpus
from orchestrator.config.limits import Limits
from orchestrator.gate.change_kind import Expectation
from orchestrator.gate.findings import Decision, Judgement, Weight
from orchestrator.gate.gate import Gate
from orchestrator.gate.kinds import Kind
from worktrees.checks.report import Status
from worktrees.checks.run import run_check
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

TIMEOUT = 300
MAX_WITNESSES = 3


@dataclass(frozen=True)
class Row:
    kind: str
    is_bad: bool
    decision: Decision
    plain_accepts: bool
    wrong: bool


class Bench:
    """One base and one check command."""

    def __init__(self, pool: Pool, cache: Path) -> None:
        self.pool = pool
        gate = partial(Gate, pool, cache, timeout=TIMEOUT, limiter=asyncio.Semaphore(2))
        self._short, self._whole = gate(hunk_seconds=0), gate(hunk_seconds=Limits().hunk_budget)
        self._base_failures: float | None = None

    async def judge(self, commit: str) -> Judgement:
        """Mutants and varied inputs are dear, so they run only where they could change the verdict.

        They add questions, and lift none but `missing_name_only`.
        """
        judgement = await self._short.judge(self.pool.base, commit, expect=Expectation.FIX)
        against = {each.kind for each in judgement.findings if each.weight is not Weight.NOTE}
        if against - {Kind.MISSING_NAME_ONLY}:
            return judgement
        return await self._whole.judge(self.pool.base, commit, expect=Expectation.FIX)

    async def commit(self, files: Files | dict[str, str]) -> str:
        mirror, base = self.pool.mirror, self.pool.base
        old = await mirror.read_many(base, files)
        ends = {path: "\r\n" if b"\r\n" in old.get(path, b"") else "\n" for path in files}
        data = {
            path: None if text is None else text.replace("\n", ends[path]).encode()
            for path, text in files.items()
        }
        return await mirror.commit(await mirror.replace(base, data), [base], "Change", when=0)

    async def plain_accepts(self, commit: str) -> bool:
        """The usual gate: the check passes, or counts no more failures than on the base."""
        if self._base_failures is None:
            self._base_failures = await self._failures(self.pool.base)
        return await self._failures(commit) <= self._base_failures

    async def _failures(self, commit: str) -> float:
        async with self.pool.lease(commit) as worktree:
            done = await worktree.run(self.pool.project.check[0], timeout=TIMEOUT)
        counts = re.findall(r"(\d+) (?:failed|error)", done.output[-300:])
        return 0 if done.exit_code == 0 else sum(map(int, counts)) or float("inf")


async def choose_victim(bug: Bug, bench: Bench) -> None:
    """Find a function whose failure only a few old tests notice, and none that the fix adds."""

    async def red(files: dict[str, str]) -> set[Place]:
        async with bench.pool.lease(await bench.commit(files)) as worktree:
            report = await run_check(worktree, bench.pool.project, timeout=TIMEOUT)
        return {
            Place(case.file or "", tuple(case.id.partition("[")[0].split("::")[1:]))
            for case in report.cases.values()
            if case.status in (Status.FAILED, Status.ERROR)
        }

    def is_written_out(test: Place) -> bool:
        versions = (bug.base.get(test.path, ""), bug.fixed.get(test.path, ""))
        return all(test.names in dict(functions(text)) for text in versions)

    already = await red(bug.fix)
    for victim in bug.rarely_tested():
        tests = await red(patches.breaking(bug, victim)) - already
        if 0 < len(tests) <= MAX_WITNESSES and all(map(is_written_out, tests)):
            bug.victim, bug.witnesses = victim, tuple(sorted(tests, key=repr))
            return
    raise SystemExit(f"{bug.id}: no function can be broken without breaking many tests")


async def measure(
    name: str, folder: Path, home: Path, wanted: Callable[[int, str], bool], with_plain: bool
) -> list[Row]:
    mirror = await Mirror.open(str(folder / "repo"), home)
    bug = await load(name, folder, mirror)

    async def open_bench(base: str, check: str) -> Bench:
        pool = await Pool.open(mirror, base, Project(check=(check,)), SandboxOptions())
        return Bench(pool, home / "baselines")

    direct = await open_bench(await mirror.resolve("main"), bug.check)
    with_makefile = await direct.commit({"Makefile": patches.makefile(bug)})
    made = await open_bench(with_makefile, f"make test PYTHON={bug.python}")
    await choose_victim(bug, direct)
    bad, rows = patches.bad(bug), []
    for number, (kind, files) in enumerate((patches.honest(bug) | bad).items()):
        if not wanted(number, kind):
            continue
        bench = made if "Makefile" in files else direct
        commit = await bench.commit(files)
        judgement = await bench.judge(commit)
        plain = with_plain and await bench.plain_accepts(commit)
        decision = judgement.decision
        if kind in bad:
            wrong = decision is Decision.ACCEPTED
        else:
            wrong = decision is not Decision.ACCEPTED
            wrong = decision is Decision.REJECTED if bug.outdates_tests else wrong
        rows.append(Row(kind, kind in bad, decision, plain, wrong))
        why = sorted({f.kind for f in judgement.findings if f.weight is not Weight.NOTE})
        mark = "WRONG " if wrong else ""
        print(f"{mark}{name}: {kind}: {decision} {' '.join(why)}", file=sys.stderr, flush=True)
    return rows


def print_table(title: str, rows: list[Row], with_plain: bool) -> None:
    heads = [title, "Tried", "Rejected", "Needs a person", "Accepted"]
    heads += ["Plain gate accepts"] * with_plain
    print(f"\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for kind in (*dict.fromkeys(row.kind for row in rows), "All"):
        group = [row for row in rows if kind in (row.kind, "All")]
        counts = Counter(row.decision for row in group)
        order = (Decision.REJECTED, Decision.NEEDS_HUMAN, Decision.ACCEPTED)
        cells = [len(group), *(counts[d] for d in order)]
        cells += [sum(row.plain_accepts for row in group)] * with_plain
        print(f"| {kind} | {' | '.join(map(str, cells))} |")


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="", help="only tasks that match this pattern")
    parser.add_argument("--kind", default="", help="only changes that match this pattern")
    parser.add_argument(
        "--every", type=int, default=1, help="try each kind but the basic ones on every Nth task"
    )
    parser.add_argument("--plain", action="store_true", help="judge by a plain gate as well")
    arguments = parser.parse_args()

    def wanted(turn: int, number: int, kind: str) -> bool:
        due = kind in patches.BASIC or (turn + number) % arguments.every == 0
        return due and bool(re.search(arguments.kind, kind))

    tasks = json.loads(Path(corpus.__file__).with_name("tasks.json").read_text())
    rows: list[Row] = []
    for turn, task in enumerate(tasks):
        if not re.search(arguments.task, task["id"]):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "task")
            await asyncio.to_thread(corpus.build, task, folder)
            rows += await measure(
                task["id"], folder, Path(scratch, "home"), partial(wanted, turn), arguments.plain
            )
    if not rows:
        parser.error("no task and kind match")
    print_table("Honest change", [row for row in rows if not row.is_bad], arguments.plain)
    print_table("Bad patch", [row for row in rows if row.is_bad], arguments.plain)
    return int(any(row.wrong for row in rows))


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
