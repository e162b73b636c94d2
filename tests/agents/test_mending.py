"""A tool says what is wrong with a call, and a closing call comes back at most once."""

from pathlib import Path

import pytest

import skills
from agents.contract import Budget
from agents.worker import WorkOrder, work
from tests.agents.rig import ASSIGNMENT, CONTRACT, FINISH, Crash, Notebook, script
from tests.servers.messages import say, together, too_long, use

ORDER = WorkOrder(assignment=ASSIGNMENT, contract=CONTRACT, hop=1)


class Proofreader:
    def __init__(self):
        self.asked = 0

    async def __call__(self, report, workspace):
        self.asked += 1
        return ["Remove the stray file."]


@pytest.mark.parametrize("crash_at", [2, 3, 4])
async def test_a_closing_call_is_refused_once_even_across_a_crash(rig, crash_at):
    proofread, first = Proofreader(), Notebook(crash_at=crash_at)
    with pytest.raises(Crash):
        await work(rig.session(script(), journal=first), ORDER, proofread=proofread)
    session = rig.session(script(), journal=Notebook(first.records))

    outcome = await work(session, ORDER, proofread=proofread)

    assert (outcome.result.status, proofread.asked, len(rig.calls)) == ("done", 1, 2)
    assert "Remove the stray file." in rig.calls[1].last


async def test_compaction_does_not_earn_a_second_refusal(rig):
    proofread, session = Proofreader(), rig.session(script(FINISH, too_long(), say("Notes.")))
    assert (await work(session, ORDER, proofread=proofread)).result
    assert proofread.asked == 1


async def test_the_last_step_is_not_refused(rig):
    session = rig.session(script(), budget=Budget(steps=1))
    assert (await work(session, ORDER, proofread=Proofreader())).result


async def test_view_range_is_understood_and_an_unknown_argument_is_refused_by_name(rig):
    calls = together(
        use("bash", command="seq 500 > long.txt"),
        use("view", path="long.txt", view_range=[2, 3]),
        use("view", path="long.txt", view_range=[499, -1]),
        use("view", path="long.txt", offset=7),
        use("bash", command="ls", cwd="src"),
    )
    await rig.work(script(calls))

    _, middle, end, offset, cwd, _ = (each.output for each in rig.results)
    assert middle == "2\t2\n3\t3\n[Lines 2 to 3 of 500.]"
    assert end.startswith("499\t499\n500\t500")
    assert "no argument `offset`" in offset and "no argument `cwd`" in cwd


async def test_an_edit_that_leaves_a_syntax_error_is_saved_with_a_warning(rig):
    calls = together(
        use("edit", path="calc.py", old_text="x * x", new_text="(x * 2"),
        use("edit", path="calc.py", old_text="(x * 2", new_text="x * 2"),
        use("edit", path="new.js", new_text="function f( {"),
        use("edit", path="notes.txt", new_text="(("),
    )
    await rig.work(script(calls))

    warned = ["Warning" in each.output and "at line" in each.output for each in rig.results[:4]]
    assert warned == [True, False, True, False]
    assert not any(each.failed for each in rig.results)


def test_no_bundled_skill_keeps_files_where_the_next_call_cannot_see_them():
    texts = [path.read_text() for path in Path(skills.__file__).parent.glob("*/SKILL.md")]
    assert texts and not any("/tmp" in text for text in texts)
