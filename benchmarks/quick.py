"""Measures what `verify --quick` saves, beside pytest-testmon, and which breaks it misses.

    python -m benchmarks.quick speed [--folder FOLDER] [--rounds N]
    python -m benchmarks.quick breaks [--seed N] [--count N] [PACKAGE...]

Times are processor seconds of the whole process tree. A kept folder keeps the warm maps.
"""

import argparse
import asyncio
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpus import corpus
from benchmarks.rig import row
from orchestrator.gate.findings import Weight
from orchestrator.gate.gate import Gate
from tests.repos import Repo
from tests.scenarios.harness import PROGRAM
from worktrees.coverage.points import ChangedFile
from worktrees.git.mirror import Mirror
from worktrees.languages.parsing import parse
from worktrees.mutants.making import Mutant, make_mutants
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

MPMATH = {
    "file": "mpmath-1.3.0.tar.gz",
    "sha256": "7a28eb2a9774d00c7bc92411c19a89209d5da7c4c9a9e227be8330a23a25b91f",
}
PYTEST = ["pytest==8.3.5", "pluggy==1.5.0", "iniconfig==2.0.0", "packaging==24.2"]
TESTMON = ["pytest-testmon==2.4.2", "coverage==7.18.0"]
# A function, its file, the right text, the bug, and the fix's test with its file.
FIXES = [
    (
        *("hilbert", "matrices/matrices.py"),
        "for j in xrange(n):\n                A[i,j] = ctx.one /",
        "for j in xrange(min(m, n)):\n                A[i,j] = ctx.one /",
        *("test_matrices.py", "assert hilbert(1, 2)[0, 1] == 0.5"),
    ),
    (
        *("mnorm", "matrices/matrices.py"),
        "'frobenius'.startswith(p.lower())",
        "p.lower() in ('f', 'frobenius')",
        *("test_matrices.py", "assert mnorm([[3, 4]], 'fro') == 5"),
    ),
    (
        *("linspace", "ctx_base.py"),
        "if n == 1:\n                return [ctx.mpf(a)]",
        "if n == 1:\n                return [ctx.mpf(a or b)]",
        *("test_functions.py", "assert linspace(0, 5, 1) == [0]"),
    ),
]
# These two files are most of a suite that is otherwise too long to trace twice.
LEFT_OUT = [f"--ignore=mpmath/tests/test_{n}.py" for n in ("functions2", "gammazeta")]


def cpu(command: list, folder: Path, **more: str) -> tuple[float, str]:
    """Python may keep its bytecode, as it does for anyone who runs pytest."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, env=env | more, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def replace_once(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert text.count(old) == 1, old
    path.write_text(text.replace(old, new))


def with_bugs(folder: Path, python: Path) -> Repo:
    if not (folder / "repo").exists():
        top = corpus.unpack(python, "mpmath", MPMATH, folder / "unpacked")
        for _, path, right, wrong, *_ in FIXES:
            replace_once(top / "mpmath" / path, right, wrong)
        Repo(top.rename(folder / "repo"), {".gitignore": f"{corpus.IGNORE}.testmondata*\n"})
    return Repo(folder / "repo")


def each_fix(repo: Repo) -> Iterator[str]:
    """Puts each fix, with its test, into the working tree in turn."""
    for name, path, right, wrong, test_file, assertion in FIXES:
        replace_once(repo.path / "mpmath" / path, wrong, right)
        with (repo.path / "mpmath/tests" / test_file).open("a") as file:
            file.write(f"\ndef test_{name}_is_mended():\n    {assertion}\n")
        yield name
        repo.git("checkout", ".")


def time_quick(repo: Repo, check: str, home: Path, rounds: int) -> tuple[float, str]:
    command = [PROGRAM, "verify", "--quick", "--no-review", "--json", "--check", check]
    times = []
    while len(times) < rounds:
        seconds, printed = cpu(command, repo.path, MERGEWRIGHT_HOME=str(home))
        verdict = json.loads(printed)
        assert verdict["proof"]["fail_to_pass"]
        if verdict["quick"]["made_map"]:
            row("The first --quick, which makes the map", f"{seconds:.1f} s")
        else:
            times.append(seconds)
    ran = f"{verdict['tests_run']} tests, {verdict['check_runs']} runs"
    return statistics.median(times), verdict["quick"]["fallback"] or ran


def speed(folder: Path, rounds: int) -> bool:
    plain = corpus.environment(PYTEST)
    repo, tests = with_bugs(folder, plain), ["-m", "pytest", "-q", "mpmath/tests", *LEFT_OUT]
    repo.git("checkout", ".")
    if not (timing := folder / "suite").exists():
        timing.write_text(str(cpu([plain, *tests], repo.path)[0]))
    suite, ours = float(timing.read_text()), {}
    met = row("The whole suite", f"{suite:.1f} s", suite > 60)
    for name in each_fix(repo):
        ours[name], ran = time_quick(repo, " ".join([str(plain), *tests]), folder / "home", rounds)
        said = f"{ours[name]:.1f} s, {ours[name] / suite:.2f} of the suite ({ran})"
        met &= row(f"{name}: --quick", said, ours[name] <= suite / 5)
    testmon = [corpus.environment(PYTEST + TESTMON), *tests, "--testmon"]
    data, warm = repo.path / ".testmondata", folder / "testmondata"
    if not warm.exists():
        for partial in repo.path.glob(".testmondata*"):
            partial.unlink()
        row("testmon's first run", f"{cpu(testmon, repo.path)[0]:.1f} s")
        shutil.copy(data, warm)
    for name in each_fix(repo):
        times = []
        for _ in range(rounds):
            shutil.copy(warm, data)
            times.append(cpu(testmon, repo.path)[0])
        peer = statistics.median(times)
        said = f"{peer:.1f} s; --quick takes {ours[name] / peer:.2f} times that"
        met &= row(f"{name}: testmon", said, ours[name] <= 2 * peer)
    return met


def faults(repo: Path, package: str) -> list[Mutant]:
    """One for each line of the package that allows one, whether or not a test runs it."""
    found = []
    for path in sorted([*repo.glob(f"{package}/**/*.py"), *repo.glob(f"src/{package}/**/*.py")]):
        name, text = str(path.relative_to(repo)), path.read_text()
        lines = range(1, text.count("\n") + 2)
        found += make_mutants(ChangedFile(name, text.encode(), lines, parse(name, text)))
    return found


async def breaks(folder: Path, package: str, seed: int, count: int) -> Counter:
    tasks = json.loads(Path(corpus.__file__).with_name("tasks.json").read_text())
    check = corpus.build(next(task for task in tasks if task["package"] == package), folder)
    repo = Repo(folder / "repo")
    mirror = await Mirror.open(str(repo.path), folder / "home")
    base = await mirror.resolve("main")
    pool = await Pool.open(mirror, base, Project(check=check), SandboxOptions())
    gate = Gate(pool, folder / "maps", timeout=600, hunk_seconds=0, limiter=asyncio.Semaphore(1))
    tally = Counter()
    for fault in random.Random(seed).sample(faults(repo.path, package), count):
        tree = await mirror.replace(base, {fault.file.path: fault.source})
        commit = await mirror.commit(tree, [base], "Break")
        judgement = await gate.judge(base, commit, quick=True, rerun=False)
        outcome = "caught"
        if not judgement.weighing(Weight.VETO):
            repo.write({fault.file.path: fault.source})
            whole = f"PYTHONDONTWRITEBYTECODE=1 {check} -x"
            done = subprocess.run(["bash", "-c", whole], cwd=repo.path, capture_output=True)
            outcome = "MISSED" if done.returncode else "found by neither"
            repo.git("checkout", ".")
        why = judgement.quick.fallback
        tally[f"{'every test ran' if why else 'tests were left out'}, {outcome}"] += 1
        ran = why or f"{judgement.tests_run} ran, {judgement.quick.left_out} left out"
        print(f"{fault.file.path}:{fault.line} {outcome}: {ran}", flush=True)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "breaks"])
    parser.add_argument("packages", nargs="*", default=["tinydb", "itsdangerous"])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=25, help="of breaks in each package")
    asked = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        if asked.measure == "speed":
            return int(not speed((asked.folder or Path(scratch)).resolve(), asked.rounds))
        tally = Counter()
        for package in asked.packages:
            tally += asyncio.run(breaks(Path(scratch, package), package, asked.seed, asked.count))
    for outcome, number in sorted(tally.items()):
        row(outcome, str(number))
    return int(any("MISSED" in outcome for outcome in tally))


if __name__ == "__main__":
    sys.exit(main())
