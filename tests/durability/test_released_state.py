import re
import sqlite3
from contextlib import closing

import pytest

from tests.durability.released_state import RELEASES, restore_folder
from tests.repos import CALC_FIX
from tests.scenarios.harness import FIX, ISSUE, finish

assert RELEASES
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def lanes(page):
    return re.findall(r'<span class="lane">(.*?)</span>', page)


@each_release
def test_a_released_state_folder_opens_whole(cli, tmp_path, release):
    restore_folder(release, tmp_path)

    killed, waiting, finished = runs = cli("status", "--json").objects
    assert [(run["state"], run["orphaned"], run["waiting_for"]) for run in runs] == [
        ("running", True, None),
        ("escalated", False, "plan"),
        ("done", False, None),
    ]
    stories = [cli("show", run["id"], "--trace") for run in runs]
    assert [(story.status, ISSUE in story.out) for story in stories] == [(0, True)] * 3
    for part in (
        "Steps: ",
        "-> passed",
        "accepted, confidence",
        CALC_FIX["calc.py"].split("\n")[1],
    ):
        assert part in stories[-1].out
    assert lanes(cli("show", finished["id"], "--html").out) == [
        "Planner",
        "fix",
        "Gate",
        "Verifier",
    ]
    assert lanes(cli("show", waiting["id"], "--html").out) == ["Planner"]
    assert lanes(cli("show", killed["id"], "--html").out) == ["Planner", "fix"]
    stats = cli("stats", "--json").json
    assert (stats["runs"], stats["accepted_fixes"]) == (3, 1)
    with closing(sqlite3.connect(":memory:")) as released:
        released.executescript((release / "state.sql").read_text())
        (charged,) = released.execute("SELECT SUM(cost) FROM charges").fetchone()
    assert stats["cost"] == pytest.approx(charged, abs=1e-6)


@each_release
def test_its_killed_and_waiting_runs_go_on_to_done(cli, play, tmp_path, release):
    repo = restore_folder(release, tmp_path)
    killed, waiting, _ = cli("status", "--json").objects

    play["worker"] = [finish()]  # The edit can only come from before the kill.
    resumed = cli("resume", killed["id"], "--json").json
    play["worker"] = FIX
    approved = cli("approve", waiting["id"], "--json").json

    for run in (resumed, approved):
        assert run["state"] == "done"
        assert repo.git("show", f"{run['branch']}:calc.py") == CALC_FIX["calc.py"].strip()
    assert play.calls("planner") == []
