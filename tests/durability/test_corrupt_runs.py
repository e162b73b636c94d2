"""One stored run that cannot be read is named, and hides no other."""

import asyncio

import pytest

from orchestrator.config.settings import load_settings
from orchestrator.runtime import fleet
from orchestrator.runtime.runtime import Runtime
from tests.durability.test_store import sql
from tests.insight.records import made_up, store_all
from tests.web.test_app import dashboard

__all__ = ["dashboard"]
DAMAGE = ["substr(record, 1, 50)", "'[]'", "'{}'", "CAST(x'7bff' AS TEXT)"]


def spoil(home, *names, damage=DAMAGE[0]):
    for name in names:
        sql(home, f"UPDATE runs SET record = {damage} WHERE id = '{name}'")


@pytest.mark.parametrize("damage", DAMAGE)
def test_status_stats_and_gc_name_it_and_go_on(cli, home, damage):
    store_all(home, [made_up(f"run{number}", created=number) for number in (1, 2, 3)])
    spoil(home, "run2", damage=damage)

    status, stats = cli("status", "--json"), cli("stats", "--json")
    gc = cli("gc", "--older-than", "0s", "--json")

    for result in (status, stats, gc):
        assert (result.status, result.err.count("run run2 is corrupt")) == (0, 1), result
    assert [run["id"] for run in status.objects] == ["run3", "run1"]
    assert (stats.json["runs"], gc.json["runs"]) == (2, ["run1", "run3"])
    assert sql(home, "SELECT id FROM runs") == [("run2",)]


def test_a_page_of_corrupt_runs_is_not_the_end_of_the_list(cli, home):
    store_all(home, [made_up(f"run{number}", created=number) for number in range(1, 8)])
    spoil(home, "run7", "run6", "run5", "run4")

    assert [run["id"] for run in cli("status", "--limit", 2, "--json").objects] == ["run3", "run2"]


def test_a_corrupt_event_leaves_the_rest_of_the_story(cli, home):
    store_all(home, [made_up("run1")])
    sql(home, "INSERT INTO events (run, at, record) VALUES ('run1', 1, '{')")

    result = cli("show", "run1", "--follow")

    assert (result.status, "this event is corrupt" in result.out) == (0, True)


async def test_the_dashboard_names_it_and_shows_the_others(dashboard, home):
    client, _ = await dashboard(made_up("sound001"), made_up("spoilt01", "escalated"))
    spoil(home, "spoilt01")

    runs, stats, metrics = [await client.get(path) for path in ("/", "/stats", "/metrics")]

    assert [page.status_code for page in (runs, stats, metrics)] == [200] * 3
    assert "sound001" in runs.text
    assert runs.text.count("spoilt01") == stats.text.count("spoilt01") == 1


async def test_it_takes_no_place_at_a_worker(home, monkeypatch, caplog):
    runs = [made_up("spoilt01", "running", created=1), made_up("sound001", "created", created=2)]
    await asyncio.to_thread(store_all, home, runs)
    spoil(home, "spoilt01")
    monkeypatch.setattr(fleet, "RETRY_SECONDS", 600)

    async with Runtime.open(load_settings(jobs=1)) as runtime, fleet.Worker(runtime).working():
        async with asyncio.timeout(20):
            while "sound001" in await runtime.store.runs.active():
                await asyncio.sleep(0.05)

    assert caplog.text.count("run spoilt01 is corrupt") == 1
