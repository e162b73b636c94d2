import os
import time

import pytest

from tests.durability.test_store import sql
from tests.repos import Repo
from tests.scenarios.harness import FIX, bash, until


def pinned(home):
    return {folder.parent.name for folder in home.glob("mirrors/*/refs/mergewright/*/*")}


def age(home, days):
    """As if all that is on disk, and every charge, were that old."""
    then = time.time() - days * 86400
    for path in home.rglob("*"):
        os.utime(path, (then, then), follow_symlinks=False)
    sql(home, f"UPDATE charges SET at = {then}")


@pytest.mark.slow
def test_gc_removes_finished_runs_and_never_live_or_waiting_ones(cli, machine, play, home):
    play["worker"] = [bash("seq 100000"), *FIX]
    done = cli.fix().json["id"]
    escalated = cli.fix("--approve-plan").json["id"]
    queued = cli.fix("--detach").json["id"]
    play["worker"] = [bash("seq 100000"), FIX[0], play.held(FIX[1])]
    process = machine.fix()
    until(lambda: len(play.calls("worker", step=2)) == 2)
    live = play.calls()[-1].run
    assert list(home.glob("baselines/*.json"))
    assert cli("gc", "--json").json["runs"] == []

    collected = cli("gc", "--older-than", "0s", "--max-size", "1KB", "--json").json

    assert (collected["runs"], collected["freed_bytes"] > 0) == ([done], True)
    assert [run.id for run in machine.runs()] == [escalated, queued, live]
    assert pinned(home) == {folder.name for folder in home.glob("artifacts/*")} == {live}
    assert {id[:8] for (id,) in sql(home, "SELECT workflow_uuid FROM workflow_status")} == {
        escalated,
        live,
    }
    assert not list(home.glob("baselines/*.json"))
    play.release.set()
    assert process.ended().json["state"] == "done"


def test_gc_by_size_takes_the_oldest_and_no_more_than_it_must(cli, play, home):
    names = [cli.fix("--detach").json["id"] for _ in range(3)]
    for name in names:
        cli("cancel", name)
        (home / "artifacts" / name).mkdir(parents=True)
        (home / "artifacts" / name / "output").write_bytes(bytes(4_000_000))

    collected = cli("gc", "--max-size", "6MB", "--json").json

    assert collected["runs"] == names[:2]
    assert collected["remaining_bytes"] < 6_000_000


@pytest.mark.slow
def test_gc_clears_unused_mirrors_and_what_removed_runs_left_here(cli, play, home, tmp_path):
    other = Repo(tmp_path / "other", {"file": ""})
    cli.fix("--detach", "--repo", other.path)
    cli.fix()
    sql(home, "DELETE FROM runs WHERE state = 'done'")  # As another machine's gc does.
    assert pinned(home)

    age(home, 40)
    cli("gc")

    assert [path.name.split("-")[0] for path in home.glob("mirrors/*/")] == ["other"]


def test_gc_names_a_bound_that_it_cannot_read(cli):
    for flag, value in (("--older-than", "soon"), ("--max-size", "big")):
        result = cli("gc", flag, value)
        assert (result.status, flag[2:] in result.err.replace("_", "-")) == (2, True)
