"""Sends `mergewright serve` a burst of webhooks, some of them twice, and kills it half way.

Each event is a `help` order on an issue of its own, on the local GitHub. Polling is off and a
delivery that fails is not sent again, so an answer can come only from a delivery that was stored.

    python -m benchmarks.webhooks [DELIVERIES]
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from tests.bot.operator import SECRET, deliver
from tests.forge.hosted import Hosted
from tests.servers.github import GitHubServer
from tests.servers.github_state import now, user

SENDERS = 8
PATIENCE = 120


@dataclass
class Figures:
    seconds: list[float]
    """Until each acknowledgement, shortest first."""
    answers: list[int]
    """For each event that was acknowledged."""
    waiting_at_kill: int


@contextmanager
def serving(hosted: Hosted, home: Path):
    settings = {
        "HOME": str(home),
        "FORGE__API_URL": hosted.server.api_url,
        "FORGE__TOKEN": hosted.server.tokens["robot"],
        "FORGE__WEBHOOK_SECRET": SECRET,
        "BOT__POLL_SECONDS": "0",
    }
    env = {"PATH": os.environ["PATH"]} | {f"MERGEWRIGHT_{k}": v for k, v in settings.items()}
    command = [Path(sys.executable).with_name("mergewright"), "serve", "--port", "0"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, cwd=hosted.clone.path, env=env, **streams) as process:
        try:
            yield process, re.search(r"http://[\d.:]+", process.stdout.readline())[0] + "/webhook"
        finally:
            process.kill()


def measure(hosted: Hosted, home: Path, deliveries: int) -> Figures:
    repository, chance = hosted.repository, random.Random(0)
    numbers = [repository.add("A question", "", "owner").number for _ in range(deliveries * 4 // 5)]
    for issue in repository.issues.values():
        order = {"body": "@mergewright help", "user": user("owner"), "updated_at": now()}
        issue.record("commented", "owner", **order)
    numbers += chance.choices(numbers, k=deliveries - len(numbers))
    chance.shuffle(numbers)
    acknowledged, seconds, half = set(), [], deliveries // 2

    def send(url: str, number: int) -> None:
        event = {"repository": {"full_name": repository.name}, "issue": {"number": number}}
        started = time.monotonic()
        try:
            status = deliver(url, event, str(number))
        except requests.RequestException:
            return
        if status in (200, 202):
            seconds.append(time.monotonic() - started)
            acknowledged.add(number)

    def answers() -> list[int]:
        return [len(repository.issues[number].timeline) - 1 for number in sorted(acknowledged)]

    with serving(hosted, home) as (process, url), ThreadPoolExecutor(SENDERS) as senders:
        sending = [senders.submit(send, url, number) for number in numbers[:half]]
        sending[max(half - SENDERS, 0)].result()  # The last few are in flight at the kill.
        process.kill()
    waiting = answers().count(0)
    with serving(hosted, home) as (_, url):
        with ThreadPoolExecutor(SENDERS) as senders:
            list(senders.map(lambda number: send(url, number), numbers[half:]))
        asked, since = 0, time.monotonic()
        # A second answer would come late, so the forge must also have gone quiet.
        while time.monotonic() - since < (PATIENCE if 0 in answers() else 1):
            if asked != len(hosted.server.requests):
                asked, since = len(hosted.server.requests), time.monotonic()
            time.sleep(0.1)
    return Figures(sorted(seconds), answers(), waiting)


def main() -> int:
    deliveries = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as folder, GitHubServer() as server:
        figures = measure(Hosted(server, Path(folder, "clone")), Path(folder, "home"), deliveries)
    seconds, answers = figures.seconds, figures.answers
    median, p99 = (seconds[int((len(seconds) - 1) * share)] for share in (0.5, 0.99))
    print(f"{len(seconds)} of {deliveries} deliveries acknowledged, for {len(answers)} events")
    print(f"{figures.waiting_at_kill} were stored but not yet answered at the kill")
    print(f"answered once {answers.count(1)}, never {answers.count(0)}, ", end="")
    print(f"more than once {sum(count > 1 for count in answers)}")
    print(f"acknowledged in: median {median:.3f} s, 99% {p99:.3f} s, slowest {seconds[-1]:.3f} s")
    return 0 if set(answers) == {1} and p99 <= 1 and not server.violations else 1


if __name__ == "__main__":
    sys.exit(main())
