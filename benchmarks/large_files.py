"""Measures `verify --no-review` on a fix, alone and with a 50 MB binary and a 50 MB CSV.

    python -m benchmarks.large_files [--rounds N]

Exits with 1 past three times the CPU or the memory of the fix alone.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.rig import row
from benchmarks.verify_cost import CHECK, PROGRAM
from tests.repos import CALC, CALC_FIX, Repo

SIZE, LIMIT = 50_000_000, 3
EXPECTED = {"alone": [], "large": [["unread", "rows.csv"]]}


def project(folder: Path) -> Repo:
    """The objects stay loose, as they are after `git commit`."""
    chance = random.Random(0)
    table = bytearray(b"id,customer,amount,day\n")
    while len(table) < SIZE:
        values = len(table), chance.getrandbits(48), chance.random() * 1000, chance.randint(1, 28)
        table += b"%d,c-%012x,%.2f,2024-05-%02d\n" % values
    picture = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + chance.randbytes(SIZE)
    repo = Repo(folder, CALC)
    repo.branch("alone", CALC_FIX)
    repo.branch("large", CALC_FIX | {"picture.png": picture, "rows.csv": bytes(table)})
    return repo


def measure(repo: Repo, branch: str) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of the whole process tree, from an empty state folder."""
    command = [PROGRAM, "verify", branch, "--no-review", "--json", "--check", CHECK]
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as output:
        env = os.environ | {"MERGEWRIGHT_HOME": home}
        before, peak = _children_seconds(), 0.0
        process = subprocess.Popen(command, cwd=repo.path, env=env, stdout=output)
        while process.poll() is None:
            peak = max(peak, _resident(process.pid))
            time.sleep(0.005)
        output.seek(0)
        result = json.load(output)
    found = [[f["kind"], f["file"]] for f in result["findings"] if f["weight"] != "note"]
    if found != EXPECTED[branch] or not result["proof"]["fail_to_pass"]:
        sys.exit(f"{branch} was judged wrongly: {result}")
    return _children_seconds() - before, peak


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _resident(pid: int) -> float:
    """The megabytes of a process and its descendants."""
    total = 0.0
    with suppress(OSError):  # It has ended meanwhile.
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        total += pages * resource.getpagesize() / 2**20
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_resident(int(child)) for child in children.read_text().split())
    return total


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is their median")
    rounds = range(parser.parse_args().rounds)
    with tempfile.TemporaryDirectory() as folder:
        repo = project(Path(folder))
        results = [(measure(repo, "alone"), measure(repo, "large")) for _ in rounds]
    met = True
    for n, what in enumerate(("CPU, in seconds", "Peak memory, in MB")):
        alone, large = (statistics.median(pair[side][n] for pair in results) for side in (0, 1))
        figure = f"{alone:.1f} alone, {large:.1f} with the files: {large / alone:.2f} times"
        met &= row(what, figure, large <= LIMIT * alone)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
