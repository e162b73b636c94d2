"""Measures workers with separate homes on a real PostgreSQL, which it starts.

python -m benchmarks.fleet faults      60 issues; one worker is killed and one is paused
python -m benchmarks.fleet throughput  three workers against one, with a slow model
python -m benchmarks.fleet writes      what a run, a step and an idle worker cost the database
python -m benchmarks.fleet cancel      how soon `cancel` from another machine takes effect
"""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.durability.machines import Machine, processes_in
from tests.repos import CALC, CALC_FIX, Repo
from tests.scenarios.harness import FIX, PROGRAM, Play, bash, until
from tests.servers.messages import MessagesServer
from tests.servers.postgres import PostgresServer, query

SAMPLE_STEPS = 80
IDLE_SECONDS = 30


class Fleet(ExitStack):
    """One database, one repository and one scripted model."""

    def __init__(self, server: PostgresServer, latency: float = 0) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.url, self.play = server.new_database(), Play()
        self.repo = Repo(self.folder / "repo", CALC)
        self.model = self.enter_context(MessagesServer(self.play, latency))
        self.starter = self.machine("desk")

    def machine(self, name: str) -> Machine:
        home = self.folder / name
        return self.enter_context(Machine(home, self.repo, self.model.url, database_url=self.url))

    def workers(self, count: int, jobs: int) -> list:
        return [self.machine(f"worker{n}").worker("--jobs", jobs) for n in range(count)]

    def submit(self, count: int) -> None:
        more = [f"issue {number}" for number in range(1, count)]
        assert len(self.starter.fix(*more, "--detach").ended().objects) == count

    def active(self) -> dict:
        time.sleep(0.25)
        return dict(query(self.url, "SELECT id, owner FROM runs WHERE state <> 'done'"))

    def wait(self, left: int = 0) -> None:
        while len(self.active()) > left:
            stopped = query(self.url, "SELECT 1 FROM runs WHERE state IN ('failed', 'escalated')")
            assert not stopped, [run.reason for run in self.starter.runs()]


def _silence(fleet: Fleet, worker, number: signal.Signals) -> None:
    """Signal a worker that has runs in hand, and wait until others have them."""
    until(lambda: worker.owner in fleet.active().values())
    worker.send(number)
    started, held = time.monotonic(), list(fleet.active().values()).count(worker.owner)
    while worker.owner in fleet.active().values():
        pass
    print(f"{number.name}: its {held} runs moved in {time.monotonic() - started:.1f} s", flush=True)


def faults(server: PostgresServer, issues: int = 60) -> bool:
    with Fleet(server, latency=0.5) as fleet:
        fleet.play["worker"] = [bash("echo once >> log"), *FIX]
        killed, paused, _ = fleet.workers(3, jobs=3)
        fleet.submit(issues)
        fleet.wait(issues * 5 // 6)
        _silence(fleet, killed, signal.SIGKILL)
        _silence(fleet, paused, signal.SIGSTOP)
        paused.send(signal.SIGCONT)
        before = paused.err.count("] done")
        fleet.wait()
        paused.send(signal.SIGTERM)
        print(f"once continued, it finished {paused.ended().err.count('] done') - before} more")
        branches, runs = fleet.repo.branches(), fleet.starter.runs()
        wanted = fleet.repo.branch("wanted", CALC_FIX | {"log": "once\n"})
        right = sum(
            [name for name in branches if name.endswith(run.id)] == [run.branch]
            and not fleet.repo.git("diff", wanted, run.branch)
            for run in runs
        )
        calls = Counter((call.run, call.role, call.step) for call in fleet.model.calls)
        print(f"{right} of {issues} issues have exactly one branch, with the right files")
        print(f"{calls.total() - len(calls)} of {calls.total()} model calls were repeats")
        return right == issues == len(branches) - 1 and not fleet.model.violations


def throughput(server: PostgresServer, issues: int = 24) -> bool:
    seconds = {}
    for count in (1, 3):
        with Fleet(server, latency=2) as fleet:
            fleet.play["worker"] = [bash("cat calc.py"), bash("cat test_calc.py"), *FIX]
            fleet.workers(count, jobs=2)
            fleet.submit(issues)
            started = time.time()
            fleet.wait()
            seconds[count] = max(run.ended for run in fleet.starter.runs()) - started
            print(f"{count} with --jobs 2: {issues} issues in {seconds[count]:.1f} s", flush=True)
    print(f"three workers give {seconds[1] / seconds[3]:.2f} times the throughput of one")
    return seconds[1] / seconds[3] >= 2.5


def _counters(fleet: Fleet) -> Counter:
    """A connection reports its counts when it closes, so wait until all have."""
    others = "SELECT 1 FROM pg_stat_activity WHERE usename = user AND pid <> pg_backend_pid()"
    until(lambda: not query(fleet.url, others))
    (row,) = query(
        fleet.url,
        """SELECT sum(n_tup_ins + n_tup_upd + n_tup_del), sum(pg_total_relation_size(relid)),
        pg_current_wal_lsn() - '0/0', (SELECT xact_commit + xact_rollback FROM pg_stat_database
        WHERE datname = current_database()) FROM pg_stat_user_tables""",
    )
    return Counter(dict(zip(("rows", "stored", "log", "transactions"), map(int, row), strict=True)))


def writes(server: PostgresServer) -> bool:
    """Each figure is the difference between two measurements, so that start-up cancels out."""
    noise = random.Random(1)

    def cost(fleet: Fleet, work) -> Counter:
        before = _counters(fleet)
        work()
        after = _counters(fleet)
        after.subtract(before)
        return after

    def run(fleet: Fleet, steps: int, command: str) -> Counter:
        turns = [bash(command.format(noise.randbytes(100).hex())) for _ in range(steps)]
        fleet.play["worker"] = [*turns, *FIX]
        return cost(fleet, lambda: fleet.starter.fix().ended())

    def idle(fleet: Fleet, seconds: float) -> Counter:
        def wait() -> None:
            worker = fleet.starter.worker()
            time.sleep(seconds)
            worker.send(signal.SIGTERM)
            worker.ended()

        return cost(fleet, wait)

    def show(label: str, total: Counter, less: Counter, count: int) -> None:
        each = [(total[name] - less[name]) / count for name in total]
        print(f"{label:42}{each[0]:6.1f}{each[1]:9.0f}{each[2]:9.0f}{each[3]:14.1f}", flush=True)

    with Fleet(server) as fleet:
        fleet.starter.settings["max_cost"] = 1000
        fleet.starter.fix().ended()
        print(f"{'':42}{'rows':>6}{'stored':>9}{'log':>9}{'transactions':>14}")
        short = run(fleet, 0, "")
        show("a run of 4 steps", short, Counter(), 1)
        reading = "head -c 1500 /dev/urandom | base64 # {}"
        show("a step that reads 2 KB", run(fleet, SAMPLE_STEPS, reading), short, SAMPLE_STEPS)
        editing = run(fleet, SAMPLE_STEPS, "echo {} >> log; head -c 1500 /dev/urandom | base64")
        show("the same, and it appends 200 bytes", editing, short, SAMPLE_STEPS)
        idle(fleet, 0)
        show("an idle worker's second", idle(fleet, IDLE_SECONDS + 2), idle(fleet, 2), IDLE_SECONDS)
        return all(each.state == "done" for each in fleet.starter.runs())


def cancel(server: PostgresServer, issues: int = 5) -> bool:
    """Times a fresh `mergewright cancel`, its start-up included."""
    seconds = []
    with Fleet(server) as fleet:
        fleet.play["worker"] = [bash("echo half > log; trap '' TERM; sleep 600")]
        fleet.workers(1, jobs=1)
        environment = fleet.starter.environment
        for _ in range(issues):
            fleet.submit(1)
            until(lambda: "sleep 600 " in processes_in(fleet.folder))
            command, started = [PROGRAM, "cancel", fleet.starter.runs()[-1].id], time.monotonic()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            seconds.append(time.monotonic() - started)
            assert "sleep 600 " not in processes_in(fleet.folder)
    print(f"cancel took {min(seconds):.1f} to {max(seconds):.1f} s")
    return max(seconds) <= 3


def main() -> int:
    parts = {part.__name__: part for part in (faults, throughput, writes, cancel)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--issues", type=int, help="in place of the usual number")
    options = parser.parse_args()
    size = [options.issues] if options.issues and options.part != "writes" else []
    with PostgresServer() as server:
        return 0 if parts[options.part](server, *size) else 1


if __name__ == "__main__":
    sys.exit(main())
