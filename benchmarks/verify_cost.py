"""Times `verify --no-review`, start-up included, against one plain run of the same suite.

    python -m benchmarks.verify_cost [--seconds N] [--sleep]

Exits with 1 past 2.6 times the suite, or past 1.6 times once the base is cached.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.repos import CALC, CALC_FIX, PYTEST, Repo

PROGRAM = Path(sys.executable).with_name("mergewright")
CHECK = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}"
FILES, TESTS_IN_A_FILE = 10, 20
LIMITS = {"first change on a base": 2.6, "base cached": 1.6}
WORK = """import time


def work():
    end = time.process_time() + {seconds}
    while time.process_time() < end:
        pass
"""
SLEEP = "import time\n\n\ndef work():\n    time.sleep({seconds})\n"


def project(folder: Path, seconds: float, helper: str) -> Repo:
    """Each fix adds its test to a file of slow ones, which the proof must leave out."""
    tests = "from calc import double, half\nfrom load import work\n" + "".join(
        f"\n\ndef test_{n}():\n    work()\n    assert half({2 * n}) == {n}\n"
        for n in range(TESTS_IN_A_FILE)
    )
    files = {f"test_part_{n}.py": tests for n in range(FILES)}
    files["load.py"] = helper.format(seconds=seconds / FILES / TESTS_IN_A_FILE)
    repo = Repo(folder, CALC | files)
    for n in range(len(LIMITS)):
        added = f"\n\ndef test_double():\n    assert double({n + 3}) == {2 * n + 6}\n"
        repo.branch(f"fix-{n}", {"calc.py": CALC_FIX["calc.py"], "test_part_0.py": tests + added})
    return repo


def timed(command: list[str | Path], folder: Path, home: Path) -> float:
    env = os.environ | {"MERGEWRIGHT_HOME": str(home), "MERGEWRIGHT_HUNK_BUDGET": "0"}
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.monotonic() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="how long the tests take")
    parser.add_argument("--sleep", action="store_true", help="tests wait, and do not compute")
    arguments = parser.parse_args()
    too_slow = False
    with tempfile.TemporaryDirectory() as scratch:
        helper, home = SLEEP if arguments.sleep else WORK, Path(scratch, "home")
        repo = project(Path(scratch, "repo"), arguments.seconds, helper)
        suite = timed(["bash", "-c", CHECK], repo.path, home)
        print(f"{'the suite alone':24}{suite:6.1f} s")
        for n, (case, limit) in enumerate(LIMITS.items()):
            verify = [PROGRAM, "verify", f"fix-{n}", "--no-review", "--check", CHECK]
            seconds = timed(verify, repo.path, home)
            print(f"{case:24}{seconds:6.1f} s {seconds / suite:5.2f}x (limit {limit}x)")
            too_slow |= seconds > limit * suite
    return int(too_slow)


if __name__ == "__main__":
    sys.exit(main())
