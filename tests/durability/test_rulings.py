"""Each `verify` and `merge` leaves a record, which the other commands know."""

import sqlite3
from contextlib import closing

import pytest

from orchestrator.api import reviewing
from orchestrator.config.settings import load_settings
from orchestrator.store import schema
from orchestrator.store.database import StoreError, marks
from orchestrator.store.store import Store
from tests.durability.released_state import RELEASES
from tests.durability.test_store import overwrite_the_start, sql
from tests.repos import CALC, CALC_FIX, PYTEST, QUICK_CHECK
from tests.scenarios.harness import verdict

FLAGS = ("--check", QUICK_CHECK, "--no-sandbox")
BROKEN = {"calc.py": CALC["calc.py"].replace("x / 2", "x / 3")}


def in_mirror(repo, home, *words):
    return repo.git("-C", next(home.glob("mirrors/*/")), *words)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_released_store_gains_records_that_status_show_stats_and_gc_know(
    cli, repo, home, monkeypatch, request, database
):
    if database == "postgres":
        monkeypatch.setenv("MERGEWRIGHT_DATABASE_URL", request.getfixturevalue("url"))
    with monkeypatch.context() as then, closing(sqlite3.connect(":memory:")) as released:
        then.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        released.executescript((RELEASES[0] / "state.sql").read_text())
        with Store(load_settings()) as store:
            for row in released.execute("SELECT * FROM runs WHERE state != 'done'"):
                store.database.execute(f"INSERT INTO runs VALUES ({marks(row)})", row)
    repo.branch("topic", CALC_FIX)
    repo.write(BROKEN)
    verified = cli("verify", *FLAGS)
    repo.git("restore", ".")
    merged = cli("merge", "topic", *FLAGS, "--json").json

    listed = cli("status", "--json").objects
    rulings = merge, verify = [each for each in listed if each["kind"] != "fix"]
    (run, _) = [each for each in listed if each["kind"] == "fix"]
    assert (merge["id"], merge["verdict"], verify["verdict"]) == (
        merged["id"],
        "accepted",
        "rejected",
    )
    for each in rulings:
        assert (each.keys(), each["metrics"].keys()) == (run.keys(), run["metrics"].keys())
    assert (verify["findings"][0]["kind"], verify["state"]) == ("newly_red", "done")
    assert "verify working tree" in cli("status").out
    assert cli("show", verify["id"][:6]).out == verified.out
    assert cli("show", merge["id"], "--json").json == merged
    page = cli("show", verify["id"], "--html").out
    assert ("test_half fails" in page, "x / 3" in page, "<script" in page) == (True, True, False)
    assert cli("status", "--limit", "1", "--json").json["kind"] == "fix"
    assert "not a run" in cli("resume", merge["id"]).err
    stats = cli("stats", "--json").json
    assert (stats["runs"], stats["merges"]["verdicts"]) == (2, {"accepted": 1})
    assert stats["verifications"]["gate_caught"] == {"newly_red": 1}

    assert cli("gc", "--json").json["rulings"] == []
    in_mirror(repo, home, "prune")
    assert "x / 3" in in_mirror(repo, home, "diff", verify["base"], verify["commit"])
    assert cli("gc", "--older-than", "0s", "--json").json["rulings"] == [verify["id"], merge["id"]]
    assert in_mirror(repo, home, "for-each-ref", "refs/mergewright") == ""
    assert len(cli("status", "--json").objects) == 2


@pytest.mark.slow
def test_the_record_has_the_review_and_the_places_for_a_page(cli, play, repo, monkeypatch):
    monkeypatch.delenv("MERGEWRIGHT_HUNK_BUDGET")
    source = "def double(x):\n    y = x + 1\n    if x > 99:\n        return y\n    return x * 2\n"
    repo.branch("topic", CALC_FIX | {"calc.py": source + CALC["calc.py"].partition("x * x\n")[2]})
    play["verifier"] = [verdict(remarks=["Why 99?"])]

    printed = cli("verify", "topic", "--check", PYTEST, "--no-sandbox", "--json").json

    assert cli("show", printed["id"], "--json").json == printed
    assert printed["lines_not_run"] == [{"file": "calc.py", "lines": [4]}]
    assert {(each["file"], each["line"]) for each in printed["live_mutants"]} == {("calc.py", 2)}
    assert "Why 99?" in cli("show", printed["id"]).out
    assert cli("stats", "--json").json["verifications"]["cost"] == pytest.approx(printed["cost"])


def refuse_writes(home):
    sql(home, "CREATE TRIGGER full BEFORE INSERT ON rulings BEGIN SELECT raise(FAIL, 'full'); END")


@pytest.mark.slow
@pytest.mark.parametrize("damage", [overwrite_the_start, refuse_writes])
def test_a_store_that_cannot_be_written_loses_no_verdict(cli, repo, home, damage):
    tip = repo.branch("topic", CALC_FIX)
    cli("status")
    damage(home)

    for command in (("verify", "topic", "--no-review"), ("merge", "topic")):
        result = cli(*command, *FLAGS, "--json")
        assert (result.status, result.json["id"], result.json["commit"]) == (0, None, tip)
        assert "no record of it was kept" in result.err


def test_a_store_that_fails_under_the_verifier_leaves_the_gates_word(cli, play, repo, monkeypatch):
    async def fail(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(reviewing, "review_ref", fail)
    repo.branch("topic", CALC_FIX)

    result = cli("verify", "topic", *FLAGS)

    assert (result.status, "test_double_three" in result.out) == (3, True)
    assert "could not finish. The disk is full." in result.out


def test_a_damaged_record_is_named_and_hides_no_other(cli, repo, home):
    repo.branch("topic", CALC_FIX)
    first, second = (cli("merge", "topic", *FLAGS, "--json").json["id"] for _ in range(2))
    sql(home, f"UPDATE rulings SET report = substr(report, 1, 9) WHERE id = '{first}'")

    listed = cli("status", "--json")

    assert (listed.json["id"], f"{first} is corrupt" in listed.err) == (second, True)
    assert cli("show", first).status == 2
    assert home.stat().st_mode & 0o777 == 0o700
