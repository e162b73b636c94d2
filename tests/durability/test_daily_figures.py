"""Sums that are kept by day agree with reading every run, whatever is written meanwhile."""

from random import Random

import pytest

from orchestrator.config.settings import load_settings
from orchestrator.insight.daily import DailyFigures
from orchestrator.insight.stats import Period, report, report_on
from orchestrator.store import schema
from orchestrator.store.charges import DAY
from orchestrator.store.figures import read_figures
from orchestrator.store.store import Store
from tests.insight.records import made_up

CHARGE = "INSERT INTO charges VALUES (?, 'fix', 'worker', ?, ?, 0.5, 1, 1, 0, 0, 0)"


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_after_a_migration_and_any_write(monkeypatch, request, database):
    if database == "postgres":
        monkeypatch.setenv("MERGEWRIGHT_DATABASE_URL", request.getfixturevalue("url"))
    chance, old = Random(0), made_up("old", issue="Early bird", created=1.9 * DAY)
    with monkeypatch.context() as then:
        then.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        with Store(load_settings()) as store:
            sql = "INSERT INTO runs VALUES (?, '/shop', NULL, 'done', ?, NULL, '{{}}', ?)"
            await store.database.rows(sql, old.id, old.created, old.model_dump_json())
            await store.database.rows(CHARGE, old.id, "a", 5.6 * DAY)
    with Store(load_settings()) as store:
        assert await store.titles.find("runs", ["bird"], 5) == ["old"]
        figures = DailyFigures(store, str)
        for _ in range(60):
            days = await figures.read()
            kept = report_on([cell for day in days.values() for cell in day.cells], Period.DAY)
            assert kept == report(await read_figures(store.database, str), Period.DAY)
            paid = sum(day.paid.spend().cost for day in days.values())
            assert paid == sum(each.cost for each in (await store.ledger.totals("run")).values())

            number, write = chance.randrange(4), chance.random()
            state = chance.choice(["done", "failed"])
            run = made_up(f"run{number}", state, created=(number + 1.7) * DAY)
            if write < 0.4:
                await store.runs.add(run, "me")
                await store.runs.save(run, "me")
            elif write < 0.9:
                at = chance.uniform(5, 8) * DAY
                await store.database.rows(CHARGE, run.id, chance.choice("ab"), at)
            else:
                await store.runs.delete(run.id)
        assert kept.by_period["1970-01-06"].cost >= 0.5
        assert kept.by_period["1970-01-02"].cost == 0
