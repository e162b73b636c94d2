"""Each prompt reaches the model as its file in snapshots/ has it, with the tools' schemas.

After a change of wording, run this file with UPDATE_SNAPSHOTS=1 and read the diff.
"""

import json
import os
import re
from pathlib import Path

import pytest
from jinja2 import Environment

import agents
from agents import advice
from agents.briefs import Assignment, Objection
from agents.knowledge.gathering import Knowledge
from agents.planner import plan
from agents.verifier import ReviewBrief, review
from agents.worker import WorkOrder, render_order, work
from skills.loader import Skill
from tests.agents.rig import ASSIGNMENT, CONTRACT, FINISH, script
from tests.servers.messages import say, too_long, use

SNAPSHOTS = Path(__file__).with_name("snapshots")
TEMPLATES = Path(agents.__file__).with_name("prompts")

FULL = Assignment(
    issue="double(3) gives 9. Keep half() as it is.",
    amendments=("Use no new imports.",),
    check=("pytest -q",),
    failing=("test_calc.py::test_old",),
    acceptance=("double(3) is 6", "half() is unchanged"),
)
KNOWLEDGE = Knowledge(
    instructions="Indent with four spaces.",
    skills=(Skill(name="release", description="How to cut a release.", body="Tag it."),),
    lessons=("Tests sit beside the code.",),
    repo_map="calc.py: double, half",
)
RED = Objection(kind="newly_red", message="test_half fails", evidence="assert 3 == 2")
DIFF = "--- a/calc.py\n+++ b/calc.py\n@@ -2 +2 @@\n-    return x * x\n+    return x * 2"
FIRST_HOP = WorkOrder(assignment=ASSIGNMENT, contract=CONTRACT, hop=1)
LATER_HOP = WorkOrder(
    assignment=FULL,
    contract=CONTRACT.model_copy(update={"scope": ("calc.py", "test_*.py")}),
    hop=2,
    objections=(RED,),
    reflection=advice.Reflection(
        kind="regression", evidence="3 == 2", hypothesis="half() changed.", strategy="Restore it."
    ),
    earlier="I tried x + x.",
    dependencies={"api": "Added api()."},
)
BRIEF = ReviewBrief(
    assignment=FULL,
    diff=DIFF,
    base="c0ffee",
    contracts={"fix": "double(3) is 6"},
    questions=(Objection(kind="unproven", message="No test proves it."),),
    notes=(RED,),
    proof=("test_calc.py::test_double",),
)
PLAN = use("submit_plan", contracts=[{"id": "fix", "goal": "double(3) is 6"}])
PASS = use("submit_verdict", verdict="pass", confidence=0.9)


def reviewing(**changes):
    return lambda session: review(session, BRIEF.model_copy(update=changes))


# By snapshot: what is asked, and the model's turns. The last request is the one that is kept.
CASES = {
    "planner": (lambda s: plan(s, FULL, max_contracts=3, files=[], setback="Too narrow."), [PLAN]),
    "worker": (lambda s: work(s, FIRST_HOP), [FINISH]),
    "worker_later_hop": (lambda s: work(s, LATER_HOP), [FINISH]),
    "worker_diagnosing": (lambda s: work(s, FIRST_HOP.model_copy(update={"diagnose": True})), []),
    "verifier": (reviewing(), [PASS]),
    "verifier_security": (reviewing(focus="security", questions=()), [PASS]),
    "verifier_claim": (reviewing(diff="", claim="It was fixed already."), [PASS]),
    "reflection": (lambda s: advice.reflect(s, CONTRACT.goal, "I tried x + x.", [RED]), []),
    "classification": (lambda s: advice.classify(s, CONTRACT.goal, "And negative numbers."), []),
    "lessons": (lambda s: advice.lessons(s, FULL.issue, "It squared.", DIFF), []),
    "pick": (lambda s: advice.pick(s, FULL.issue, [DIFF, DIFF.replace("* 2", "+ x")]), []),
}


def shown(call):
    """A request as plain text, so that a change of wording reads well in a diff."""
    parts = [("system", block["text"]) for block in call.body["system"]]
    for message in call.body["messages"]:
        parts += [(message["role"], block["text"]) for block in message["content"]]
    parts += [("tool", json.dumps(tool, indent=2)) for tool in call.body.get("tools", ())]
    return "\n\n".join(f"======== {label} ========\n{text}" for label, text in parts)


def steady(text):
    """Without the time left, which differs from run to run."""
    return re.sub(r"(Left: \d+ steps), \d+ s", r"\1, SECONDS s", text) + "\n"


async def prompts(rig):
    found = {"outside_worker": render_order(LATER_HOP)}
    for name, (ask, turns) in CASES.items():
        knowledge = Knowledge() if name in ("worker", "worker_diagnosing") else KNOWLEDGE
        await ask(rig.session(script(*turns), contract=name, knowledge=knowledge, extra_tools=()))
        found[name] = shown(rig.calls[-1])
    await rig.work(script(use("echo", text="A result."), too_long(), say("half() must stay.")))
    found["summary"], found["worker_after_compaction"] = map(shown, rig.calls[-2:])
    rig.supervisor.amendments = ("Keep the API.",)
    await rig.work(script())
    found["amendment"] = rig.calls[-1].notices[-2]
    return found


@pytest.fixture
def loaded(monkeypatch):
    """The names of the templates that are rendered or included."""
    names, get_template = set(), Environment.get_template

    def noting(self, name, *rest):
        names.add(name)
        return get_template(self, name, *rest)

    monkeypatch.setattr(Environment, "get_template", noting)
    return names


async def test_every_template_is_rendered_as_its_snapshot_has_it(rig, loaded):
    found = {f"{name}.txt": steady(text) for name, text in (await prompts(rig)).items()}
    if os.environ.get("UPDATE_SNAPSHOTS"):
        for path in SNAPSHOTS.iterdir():
            path.unlink()
        for name, text in found.items():
            (SNAPSHOTS / name).write_text(text, encoding="utf-8")

    assert loaded == {path.name for path in TEMPLATES.iterdir()}
    assert set(found) == {path.name for path in SNAPSHOTS.iterdir()}
    for name, text in found.items():
        assert text == (SNAPSHOTS / name).read_text(encoding="utf-8"), f"{name}: {__doc__}"
