"""The released `Record` still stores a run and supervises its agents."""

import pytest

from agents.models.model import AgentId
from orchestrator.config.settings import Settings
from orchestrator.records.run import Amendment
from orchestrator.runtime.runtime import Runtime
from tests.insight.records import made_up


async def test_it_saves_and_gives_an_agent_its_standing(tmp_path):
    with pytest.warns(DeprecationWarning, match="Record"):
        from orchestrator.flow.record import Record

    async with Runtime.open(Settings(home=tmp_path)) as runtime:
        store, run = runtime.store, made_up("0000beef", "running", cost=1000)
        await store.runs.add(run, store.owners.me)
        record = Record(runtime.services, run)
        run.amendments.append(Amendment(text="Also this."))
        await record.save("noted", "fix")

        standing = await record.standing(AgentId(run=run.id, role="worker"))

        assert (standing.amendments, standing.stop.reason.name) == (("Also this.",), "MONEY")
        assert (await store.runs.get(run.id)).amendments == run.amendments
        assert [(e.text, e.contract) for e in await store.runs.events(run.id)] == [("noted", "fix")]
