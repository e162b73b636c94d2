"""Workers with separate homes, on a real PostgreSQL."""

import asyncio
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestrator.api.opening import open_runtime
from orchestrator.runtime.fleet import schedule
from tests.scenarios.harness import FIX, bash, until, verdict
from tests.servers.postgres import query

pytestmark = pytest.mark.needs("initdb", "pg_ctl")


@pytest.fixture
def starter(machines, url):
    """A machine with no worker."""
    return machines("desk", database_url=url)


def detach(starter, count=1):
    more = [f"issue {number}" for number in range(count - 1)]
    return [run["id"] for run in starter.fix(*more, "--detach").ended().objects]


def lapse(url, worker):
    """As if its heartbeat had been missing for a minute."""
    query(url, "UPDATE owners SET seen = seen - 60 WHERE id = %s", worker.owner)


def moved(starter, url, old, new):
    lapse(url, old)
    return new.owner in starter.owners().values()


def states(starter):
    until(lambda: not starter.owners())
    return [run.state for run in starter.runs()]


def test_machines_that_start_together_make_the_tables_once(starter):
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda _: starter.runs(), range(6))) == [[]] * 6


def test_a_dead_workers_run_moves_with_its_files_and_goes_first(machines, starter, url, play, repo):
    play["worker"] = [bash("echo once >> log"), FIX[0], play.held(FIX[1])]
    begun, waiting = detach(starter, 2)
    first = machines("first", database_url=url, fleet_runs=1).worker()
    until(lambda: play.calls("worker", step=2))
    second = machines("second", database_url=url, fleet_runs=1).worker()

    first.kill()
    until(lambda: moved(starter, url, first, second))
    assert starter.owners()[begun] == second.owner
    starter("cancel", waiting)
    play.release.set()

    assert states(starter) == ["done", "cancelled"]
    assert repo.git("show", f"{starter.runs()[0].branch}:log") == "once"
    assert [call.step for call in play.calls("worker")] == [0, 1, 2, 2]


def test_a_paused_worker_publishes_nothing_once_replaced(machines, starter, url, play, repo):
    play["verifier"] = [play.held(verdict())]
    (name,) = detach(starter)
    paused = machines("first", database_url=url).worker()
    until(lambda: play.calls("verifier"))
    second = machines("second", database_url=url).worker()

    paused.send(signal.SIGSTOP)
    until(lambda: moved(starter, url, paused, second))
    cancelled = starter("cancel", name, "--json").json
    play.release.set()
    paused.send(signal.SIGCONT)
    paused.send(signal.SIGTERM)

    assert paused.ended().status == 0
    assert (cancelled["state"], states(starter)) == ("cancelled", ["cancelled"])
    assert repo.branches() == ["main"]


def test_caps_hold_across_workers_and_a_draining_one_takes_no_more(machines, starter, url, play):
    play["planner"] = [play.held(play["planner"][0])]
    settings = {"database_url": url, "fleet_runs": 3, "max_daily_cost": 0.000001}
    big = machines("big", **settings).worker("--jobs", 2)
    small = machines("small", **settings).worker("--jobs", 1)
    detach(starter, 5)
    until(lambda: len(play.calls()) == 3)
    held = Counter(starter.owners().values())
    assert (held[big.owner], held[small.owner]) == (2, 1)
    spare = machines("spare", **settings).worker("--jobs", 2)

    big.send(signal.SIGTERM)
    until(lambda: "draining" in big.err)
    time.sleep(1.5)  # Time for the spare worker to break the cap, if it would.
    assert spare.owner not in starter.owners().values()
    play.release.set()

    assert states(starter) == ["failed"] * 5
    assert all("max_daily_cost" in run.reason for run in starter.runs())
    assert len(play.calls()) == 3
    assert big.ended().status == 0
    assert big.err.count("] failed") == 2


def test_a_run_outlives_a_restart_of_the_database(starter, postgres, play):
    play["worker"] = [play.held(FIX[0]), FIX[1]]
    process = starter.fix()
    until(lambda: play.calls("worker"))

    postgres.stop()
    play.release.set()
    until(lambda: "The database is down" in process.err)
    postgres.start()

    assert process.ended().json["state"] == "done"
    assert [call.step for call in play.calls("worker")] == [0, 1]


def test_a_long_outage_stops_a_command_and_only_delays_a_worker(machines, url, postgres, play):
    play["worker"] = [FIX[0], play.held(FIX[1])]
    machine = machines("home", database_url=url, database_patience=1)
    worker, command = machine.worker(), machine.fix()
    until(lambda: play.calls("worker", step=1))

    postgres.stop()
    play.release.set()
    result = command.ended()
    until(lambda: "cannot be reached" in worker.err)
    postgres.start()

    assert (result.status, "error: The database cannot be reached" in result.err) == (2, True)
    assert states(machine) == ["done"]
    assert len(play.calls("worker", step=0)) == 1


def keep_a_schedule(arguments):
    def note(word):
        with Path(arguments[0]).open("a") as log:
            log.write(f"{word}\n")

    async def job():
        note("start")
        await asyncio.sleep(float(arguments[1]))
        note("end")

    async def serve():
        async with open_runtime() as (runtime, _):
            await schedule(runtime, "job", "* * * * * *", job)
            await asyncio.Future()

    asyncio.run(serve())


def test_a_scheduled_job_never_overlaps_itself_across_machines(machines, url, tmp_path):
    log = tmp_path / "log"
    log.touch()
    for name in ("first", "second"):
        machines(name, database_url=url).start(log, 1.5, program=keep_a_schedule)

    until(lambda: len(log.read_text().split()) >= 6)

    assert log.read_text().split()[:6] == ["start", "end"] * 3
