"""Differences in behaviour reach the verifier, the picker and the pull request."""

from markdown_it import MarkdownIt

from agents.prompting import render
from agents.verifier import ReviewBrief, Verdict
from orchestrator.bot.wording import note
from orchestrator.dispatch.review import objection
from orchestrator.dispatch.verdicts import gaps
from orchestrator.gate.behaviour.differences import Divergence
from orchestrator.gate.kinds import Kind
from tests.agents.test_prompts import FULL
from worktrees.behaviour.probe import InputRecord, Observation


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


def test_a_pull_request_shows_a_difference_as_code_that_can_be_pasted():
    value = "a  `b` [c](d) <e> @f closes #1"
    found = Kind.BEHAVIOUR_CHANGED.found(f"No test shows this difference: f({value!r})   1 → 2.")
    written = note(found)
    parts = MarkdownIt().parseInline(written)[0].children
    call = next(part.content for part in parts if part.type == "code_inline").rpartition("   ")[0]
    assert eval(call, {"f": str}) == value
    assert "@f" not in written and "#1" not in written


def test_a_secret_in_a_value_goes_before_the_value_is_cut():
    token = "gh" + "p_" + "Ab3dE6gH9jK2" * 3
    old, new = (Observation(key="k", call="f()", outcome=v) for v in ("1", f"{'x' * 100} {token}"))
    worded = Divergence(InputRecord(test="t", change="null"), old, new, "").worded(None)
    assert worded.after.endswith("x [redacted]")
