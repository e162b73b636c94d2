"""Times `status` and the dashboard's first page with 100 stored runs and with 10,000.

Each must take less than twice as long with the larger store. The runs are made up, in the same mix
at both sizes. `/stats` and `/metrics` sum runs up, so they are timed too, but held to no bound.

    python -m benchmarks.many_runs [RUNS [ROUNDS]]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from tests.insight.records import made_up, store_all

PROGRAM = Path(sys.executable).with_name("mergewright")
BOUNDED = ("status", "/")
_STATES = ["done"] * 14 + ["escalated"] * 2 + ["failed"] * 3 + ["cancelled"]
_OPENER = build_opener(ProxyHandler({}))


def fill(home: Path, count: int) -> None:
    """Runs spread evenly over the last 90 days."""
    chance, now = random.Random(0), time.time()
    runs = [
        made_up(
            f"{chance.getrandbits(32):08x}",
            _STATES[number % len(_STATES)],
            issue=f"Issue {number}\n\n" + "It goes wrong like this. " * 60,
            repo=f"/projects/{chance.choice(['shop', 'billing', 'search'])}",
            created=now - number * 90 * 86400 / count,
            cost=chance.uniform(0.1, 1.5),
        )
        for number in range(count)
    ]
    store_all(home, runs)


def _environment(home: Path) -> dict[str, str]:
    ours = ("MERGEWRIGHT_", "ANTHROPIC_", "GITHUB_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"MERGEWRIGHT_HOME": str(home)}


@contextmanager
def _served(home: Path):
    command = [PROGRAM, "serve", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=_environment(home), text=True, **pipes) as process:
        try:
            yield process.stdout.readline().split()[1].partition("/?")[0]
        finally:
            process.terminate()


def _status(home: Path) -> None:
    subprocess.run([PROGRAM, "status"], env=_environment(home), capture_output=True, check=True)


def _get(url: str) -> None:
    with _OPENER.open(url) as reply:
        reply.read()


def _medians(actions, rounds: int) -> list[float]:
    """Taken in turns, so that other load on the machine falls on each alike."""
    times = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, taken in zip(actions, times, strict=True):
            started = time.perf_counter()
            action()
            taken.append(time.perf_counter() - started)
    return [median(taken[1:]) for taken in times]


def main(many: int = 10_000, rounds: int = 15) -> int:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        homes = {count: Path(folder, str(count)) for count in (100, many)}
        for count, home in homes.items():
            fill(home, count)
        urls = [stack.enter_context(_served(home)) for home in homes.values()]
        subjects = {"status": [partial(_status, home) for home in homes.values()]}
        for path in ("/", "/stats", "/metrics"):
            subjects[path] = [partial(_get, url + path) for url in urls]
        print(f"{'':10}{'100 runs':>12}{f'{many:,} runs':>14}{'ratio':>8}")
        ratios = {}
        for name, actions in subjects.items():
            small, large = _medians(actions, rounds if name in BOUNDED else 3)
            ratios[name] = large / small
            print(f"{name:10}{small * 1000:9.0f} ms{large * 1000:11.0f} ms{ratios[name]:8.2f}")
    return 0 if all(ratios[name] < 2 for name in BOUNDED) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
