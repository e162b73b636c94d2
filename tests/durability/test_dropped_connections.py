"""A write takes effect once, wherever PostgreSQL's connection drops."""

import pytest

from agents.models.model import AgentId, Charge
from orchestrator.config.settings import Settings
from orchestrator.store.database import StoreError
from orchestrator.store.runs import RunEvent
from orchestrator.store.store import Store
from tests.servers.lossy_link import LossyLink
from tests.servers.postgres import query

pytestmark = pytest.mark.needs("initdb", "pg_ctl")
AGENT, CHARGE = AgentId(run="aaaa0001", role="worker"), Charge(model="m", cost=0.25)
WRITES = {
    "charges": lambda store: store.ledger.add(AGENT, CHARGE),
    "events": lambda store: store.runs.add_event(AGENT.run, RunEvent(text="running", at=1)),
    "orders": lambda store: store.runs.add_order(AGENT.run, "amend", "Also this."),
    "checkpoints": lambda store: store.checkpoints.add(AGENT.run, "work", "0" * 40, b"pack"),
}


@pytest.fixture
def link(url):
    with LossyLink(url) as link:
        yield link


@pytest.fixture
def store(link, home):
    with Store(Settings(home=home, database_url=link.url)) as store:
        yield store


@pytest.mark.parametrize("when", ["before", "after", "late"])
async def test_a_row_is_stored_once_and_an_equal_one_after_it_still_counts(link, store, url, when):
    counts = {}
    for table, write in WRITES.items():
        link.drop(f"INSERT INTO {table}", when)
        await write(store)
        assert link.marker is None
        await write(store)
        if when == "late":
            link.deliver()
        counts[table] = len(query(url, f"SELECT 1 FROM {table}"))

    assert counts == dict.fromkeys(WRITES, 2)


async def test_a_claim_whose_answer_is_lost_is_still_won_or_lost(link, store):
    answers = []
    for attempt in (
        *[lambda: store.memos.claim("topic", "contested", "old")] * 2,
        *[lambda: store.memos.swap("topic", "contested", "old", "new")] * 2,
    ):
        link.drop("contested", "after")
        answers.append(await attempt())

    assert answers == [True, False, True, False]


def test_a_migration_that_is_cut_leaves_nothing_half_made(link, home, url):
    settings = Settings(home=home, database_url=link.url)
    link.drop("CREATE TABLE charges", "after")

    with pytest.raises(StoreError):
        Store(settings)

    assert query(url, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'") == []
    with Store(settings) as store:
        assert store.database.has_table("runs")
