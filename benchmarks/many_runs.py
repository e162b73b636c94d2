"""Times `status` and the dashboard's pages with 100 stored runs and with 10,000.

The runs are made up, in the same mix at both sizes. Each page is asked for once before it is timed.
`charged` is `/metrics` after a new charge, which has it read today's runs again.

    python -m benchmarks.many_runs [RUNS [ROUNDS]]
"""

import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from tests.insight.records import made_up, store_all

PROGRAM = Path(sys.executable).with_name("mergewright")
SEARCHES = ("/?q=issue", "/?q=issue+42", "/?q=nowhere")
BOUNDS = {"status": 2, "/": 2} | dict.fromkeys(("/stats", "/metrics", *SEARCHES), 3)
"""The most that each may take with the larger store, against the smaller."""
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


def _charge_and_scrape(home: Path, url: str) -> None:
    with closing(sqlite3.connect(home / "state.db")) as store, store:
        store.execute("INSERT INTO charges SELECT * FROM charges ORDER BY at DESC LIMIT 1")
    _get(f"{url}/metrics")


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
        for path in list(BOUNDS)[1:]:
            subjects[path] = [partial(_get, url + path) for url in urls]
        pairs = zip(homes.values(), urls, strict=True)
        subjects["charged"] = [partial(_charge_and_scrape, *each) for each in pairs]
        print(f"{'':14}{'100 runs':>12}{f'{many:,} runs':>14}{'ratio':>8}")
        ratios = {}
        for name, actions in subjects.items():
            small, large = _medians(actions, rounds)
            ratios[name] = large / small
            print(f"{name:14}{small * 1000:9.0f} ms{large * 1000:11.0f} ms{ratios[name]:8.2f}")
    return 0 if all(ratios[name] < bound for name, bound in BOUNDS.items()) else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
