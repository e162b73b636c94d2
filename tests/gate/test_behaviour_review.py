"""Differences in behaviour reach the verifier and the picker."""

from agents.prompting import render
from agents.verifier import ReviewBrief, Verdict
from orchestrator.dispatch.review import objection
from orchestrator.dispatch.verdicts import gaps
from orchestrator.gate.kinds import Kind
from tests.agents.test_prompts import FULL


def test_the_verifier_is_asked_to_answer_each_difference():
    found = [Kind.BEHAVIOUR_CHANGED.found(f"f({n})   {n} → 0.") for n in (1, 2)]
    assignment = FULL.model_copy(update={"acceptance": ()})
    brief = ReviewBrief(assignment=assignment, diff="", notes=tuple(map(objection, found)))

    def lacking(*said):
        answers = [{"finding": "behaviour_changed", "evidence": each} for each in said]
        verdict = Verdict(verdict="pass", answers=answers, evidence="Ran it.", confidence=0.9)
        return gaps(verdict, brief)

    assert (
        "`behaviour_changed`, of which there are 2" in lacking("The issue wants f(1) to be 0.")[0]
    )
    assert lacking("The issue wants f(1) to be 0.", "And f(2), in its second line.") == []


def test_the_picker_is_shown_where_the_candidates_disagree():
    said = "f(-1)   candidate 1: 1   candidate 2: -1"
    assert said in render("pick", issue="Mend f.", diffs=["a", "b"], disagreements=[said])
