"""A store that is damaged, too new, out of room or out of reach, and one that many open at once."""

import resource
import sqlite3
from contextlib import closing

import pytest

from orchestrator.config.settings import Settings
from orchestrator.store import schema
from orchestrator.store.store import Store
from tests.scenarios.harness import FIX, until


def sql(home, statement):
    with closing(sqlite3.connect(home / "state.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def overwrite_the_start(home):
    (home / "state.db").write_bytes(b"not a database" * 100)


def overwrite_the_tables(home):
    whole = (home / "state.db").read_bytes()
    (home / "state.db").write_bytes(whole[:4096].ljust(len(whole), b"\xff"))


def cut_short(home):
    (home / "state.db").write_bytes((home / "state.db").read_bytes()[:10_000])


def raise_the_format(home):
    sql(home, "UPDATE store_format SET version = version + 1")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (overwrite_the_start, "is corrupt"),
        (overwrite_the_tables, "is corrupt"),
        (cut_short, "is corrupt"),
        (raise_the_format, "written by a newer Mergewright"),
    ],
)
def test_a_store_that_cannot_be_read_is_named_and_left_as_it_is(cli, play, home, damage, said):
    cli("status")
    damage(home)
    before = (home / "state.db").read_bytes()

    for result in (cli("status"), cli.fix(), cli("resume", "a"), cli("gc"), cli("worker")):
        assert (result.status, said in result.err) == (2, True), result

    assert (home / "state.db").read_bytes() == before
    assert play.calls() == []


def test_a_damaged_record_is_named(cli, play, home):
    name = cli.fix("--detach").json["id"]
    sql(home, "UPDATE runs SET record = substr(record, 1, 50)")

    result = cli("resume", name)

    assert (result.status, f"run {name} is corrupt" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://me:hunter2@/work?host={folder}", "cannot be reached"),
        ("postgresql://me:hunter2%zz@/work?host={folder}", "malformed"),
        ("postgresql://me:hunter2@/work?host={folder}&colour=red", "malformed"),
        ("mysql://me:hunter2@/work", "unknown kind"),
    ],
)
def test_a_database_out_of_reach_is_named_without_its_password(
    cli, monkeypatch, tmp_path, home, url, said
):
    monkeypatch.setenv("MERGEWRIGHT_DATABASE_URL", url.format(folder=tmp_path))

    result = cli("status")

    assert (result.status, said in result.err, "hunter2" in result.err) == (2, True, False)
    assert not (home / "state.db").exists()


@pytest.mark.slow
def test_a_full_disk_stops_a_run_and_loses_nothing(cli, machine, play):
    play["worker"] = [FIX[0], play.held(FIX[1])]
    process = machine.fix()
    until(lambda: play.calls("worker", step=1))

    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    play.release.set()
    result = process.ended()

    assert (result.status, "If its disk is full" in result.err) == (2, True)
    assert cli("resume", machine.runs()[0].id, "--json").json["state"] == "done"
    assert [call.step for call in play.calls("worker")] == [0, 1, 1]


@pytest.mark.slow
def test_commands_that_start_together_share_a_new_home(machines, repo):
    machine = machines("a home? 100%25 #1")
    started = [machine.fix(), machine.start("gc"), machine.fix(), machine.start("status")]

    results = [process.ended() for process in started]

    assert [result.status for result in results] == [0, 0, 0, 0], results
    assert len(repo.branches()) == 3


async def test_two_homes_with_one_file_leave_each_other_alive(tmp_path):
    url = f"sqlite:///{tmp_path}/shared.db"
    with (
        Store(Settings(home=tmp_path / "a", database_url=url)) as ours,
        Store(Settings(home=tmp_path / "b", database_url=url)) as theirs,
    ):
        async with theirs.owners.present():
            assert await ours.owners.alive(theirs.owners.me)
        assert not await ours.owners.alive(theirs.owners.me)


def test_a_migration_is_applied_once_and_whole_or_not_at_all(cli, play, home, monkeypatch):
    name, released = cli.fix("--detach").json["id"], schema.MIGRATIONS
    addition = "CREATE TABLE later (id {serial})"

    monkeypatch.setattr(schema, "MIGRATIONS", (*released, (addition, "a slip of the pen")))
    assert cli("status").status == 2
    assert sql(home, "SELECT version FROM store_format") == [(len(released),)]

    monkeypatch.setattr(schema, "MIGRATIONS", (*released, (addition,)))
    assert [cli("status", "--json").json["id"] for _ in range(2)] == [name, name]
    assert sql(home, "SELECT version FROM store_format") == [(len(released) + 1,)]
