"""Kills, signals and cancels, on one machine."""

import random
import signal

import pytest

from orchestrator.runtime.fleet import MOST_TRIES
from tests.durability.machines import processes_in
from tests.durability.soak import PHASES, Soak
from tests.scenarios.harness import FIX, bash, until


def files_of(repo, commit, *names):
    return [repo.git("show", f"{commit}:{name}") for name in names]


def busy(tmp_path):
    return any(line.startswith("sleep 600") for line in processes_in(tmp_path))


@pytest.mark.needs("bwrap")
def test_a_run_that_is_killed_at_random_moments_ends_as_an_unbroken_one(tmp_path):
    soak, kills = Soak(tmp_path, random.Random(5)), 0
    while kills < 3:  # A run that goes faster than the unbroken one escapes some.
        story = soak.broken(PHASES)
        assert story.faults == []
        kills += story.kills.total()


@pytest.mark.slow
def test_a_command_that_is_killed_halfway_is_applied_once(cli, machine, play, repo, tmp_path):
    hurry = tmp_path / "hurry"
    halting = f"echo two >> log; [ -e {hurry} ] || sleep 600; echo three >> log"
    play["worker"] = [bash("echo one >> log"), bash(halting), *FIX]
    process = machine.fix()
    until(lambda: busy(tmp_path))
    live = cli("status", "--json").json
    assert (live["live"], live["orphaned"]) == (True, False)
    assert "live in another process" in cli("resume", live["id"]).err

    process.kill()
    until(lambda: not processes_in(tmp_path / "home"))
    assert "orphaned" in cli("status").out
    hurry.touch()
    run = cli("resume", live["id"], "--json").json

    assert files_of(repo, run["branch"], "log") == ["one\ntwo\nthree"]
    assert [call.step for call in play.calls("worker")] == [0, 1, 2, 3]
    assert run["metrics"]["llm_calls"] == len(play.calls())


def test_cancel_ends_a_run_and_its_processes_and_keeps_the_work(cli, machine, play, tmp_path):
    play["worker"] = [bash("echo half > log; trap '' TERM; setsid sleep 600 & sleep 600")]
    process = machine.fix("a second issue, which waits for a slot", "--jobs", 1)
    until(lambda: busy(tmp_path))
    working, waiting = machine.runs()

    assert cli("cancel", waiting.id, "--json").json["state"] == "cancelled"
    assert busy(tmp_path)
    run = cli("cancel", working.id, "--json").json

    assert (run["state"], busy(tmp_path)) == ("cancelled", False)
    assert [each["state"] for each in process.ended().objects] == ["cancelled", "cancelled"]
    machine.repo.git("fetch", machine.runs()[0].mirror, f"refs/mergewright/{working.id}/work")
    assert files_of(machine.repo, "FETCH_HEAD", "log") == ["half"]


@pytest.mark.slow
def test_a_worker_takes_up_an_orphan_and_leaves_a_live_run_alone(machine, play, repo):
    play["worker"] = [FIX[0], play.held(FIX[1])]
    live, doomed = machine.fix(), machine.fix()
    until(lambda: len(play.calls("worker", step=1)) == 2)
    worker = machine.worker()

    doomed.send(signal.SIGTERM)
    assert doomed.ended().status == 128 + signal.SIGTERM
    until(lambda: len(play.calls("worker", step=1)) == 3)
    assert list(machine.owners().values()).count(worker.owner) == 1
    play.release.set()

    result = live.ended()
    assert (result.status, len(play.calls("worker", run=result.json["id"]))) == (0, 2)
    until(lambda: not machine.owners())
    assert (len(repo.branches()), len(play.calls("worker", step=0))) == (3, 2)
    worker.send(signal.SIGTERM)
    assert worker.ended().status == 0


@pytest.mark.slow
def test_a_run_that_outlasts_worker_after_worker_is_stopped(cli, machine, play):
    play["planner"] = [play.held(play["planner"][0])]
    cli.fix("--detach")
    # The first worker gets as far as the planner. Its successors get no further.
    for asked in range(1 + MOST_TRIES):
        worker = machine.worker()
        until(lambda asked=asked: len(play.calls()) > asked)
        worker.kill()

    machine.worker()
    until(lambda: not machine.owners())

    (run,) = machine.runs()
    assert (run.state, "workers in a row" in run.reason) == ("failed", True)
