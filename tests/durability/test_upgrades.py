import re
import shutil
from pathlib import Path

import pytest

import agents
from orchestrator.engine.durable import edition_of
from orchestrator.store.schema import MIGRATIONS
from tests.durability.old_stores import DUMPS, restore
from tests.repos import CALC_FIX
from tests.scenarios.harness import ISSUE, finish


@pytest.mark.slow
@pytest.mark.parametrize("agents_changed", [False, True])
@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_an_earlier_store_opens_and_its_run_in_flight_keeps_its_work(
    cli, play, tmp_path, version, agents_changed
):
    dump = (DUMPS / f"format-{version}.sql").read_text()
    if agents_changed:
        dump = dump.replace(re.search(r'"edition": "(\w+)"', dump)[1], "earlier")
    repo = restore(dump, tmp_path)
    play["worker"] = [finish()]

    orphan, *rulings, finished = cli("status", "--json").objects
    assert [cli("show", each["id"]).status for each in rulings] == [0, 0] * (version > 1)
    story = cli("show", finished["id"])
    run = cli("resume", orphan["id"], "--json").json

    assert (finished["state"], orphan["orphaned"], run["state"]) == ("done", True, "done")
    assert (story.status, ISSUE in story.out) == (0, True)
    assert repo.git("show", f"{run['branch']}:calc.py") == CALC_FIX["calc.py"].strip()
    assert (len(play.calls("planner")), len(play.calls("worker"))) == (0, 1)


@pytest.mark.parametrize("changed", ["loop/conversation.py", "tools/bash.py", "prompts/worker.md"])
def test_a_change_to_the_loop_a_tool_or_a_prompt_is_a_new_edition(tmp_path, changed):
    original = Path(agents.__file__).parent
    copy = shutil.copytree(original, tmp_path / "agents")
    assert edition_of(copy) == edition_of(original)

    (copy / changed).write_text((copy / changed).read_text() + "# More.\n")

    assert edition_of(copy) != edition_of(original)
