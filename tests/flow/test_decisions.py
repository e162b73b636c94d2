"""The rules that need no repository."""

import pytest

from agents.briefs import Assignment, Objection
from agents.outcome import Outcome, Stop, StopReason, Tally
from agents.verifier import ReviewBrief, Verdict
from orchestrator.config.limits import Limits, seconds
from orchestrator.config.settings import CommitOptions
from orchestrator.dispatch.review import decide
from orchestrator.flow.commit_message import commit_message
from orchestrator.records.request import Issue, Request, Target
from orchestrator.records.run import Job, Run, State
from worktrees.project import Project

BLOCKER = {"contract": "fix", "summary": "Wrong for -1.", "evidence": "double(-1) is 2"}
PASS, REVISE = {}, {"verdict": "revise", "blocking_issues": [BLOCKER]}


def decision(*verdicts, voters=None, questions=(), acceptance=()):
    assignment = Assignment(issue="x", check=("x",), acceptance=acceptance)
    brief = ReviewBrief(assignment=assignment, diff="", questions=questions)
    outcomes = [
        Outcome[Verdict](
            stop=Stop(reason=StopReason.SUCCESS),
            result=None if given is None else {"verdict": "pass", "confidence": 0.9} | given,
            tree="",
            tally=Tally(),
        )
        for given in verdicts
    ]
    return decide(outcomes, brief, voters or len(verdicts)).decision


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ({"confidence": 0.72}, "accepted"),
        ({"confidence": 0.71}, "needs_human"),
        (REVISE, "rejected"),
        ({"blocking_issues": [BLOCKER]}, "rejected"),
        ({"verdict": "revise", "blocking_issues": [BLOCKER | {"evidence": " "}]}, "needs_human"),
        ({"verdict": "needs_human"}, "needs_human"),
        (None, "needs_human"),
    ],
)
def test_only_a_confident_pass_accepts_and_only_evidence_sends_work_back(verdict, expected):
    assert decision(verdict) == expected


def test_each_question_needs_its_own_answer_with_evidence():
    questions = (
        Objection(kind="unproven", message="a"),
        Objection(kind="source_deleted", message="b"),
    )

    def answering(**evidence):
        answers = [{"finding": kind, "evidence": text} for kind, text in evidence.items()]
        return decision({"answers": answers}, questions=questions)

    assert answering(unproven="Ran it.", source_deleted="Unused.") == "accepted"
    assert answering(unproven="Ran it.", other="Unused.") == "needs_human"
    assert answering(unproven="Ran it.", source_deleted="") == "needs_human"


def test_the_only_question_may_be_answered_in_other_words():
    questions = (Objection(kind="unproven", message="a"),)
    answers = [{"finding": "No test shows it", "evidence": "It is a refactor."}]
    assert decision({"answers": answers}, questions=questions) == "accepted"
    assert decision(PASS, questions=questions) == "needs_human"


def test_an_open_acceptance_item_blocks():
    item = {"item": "Handles zero", "evidence": "0 gives 0"}
    wanted = ("handles zero.",)
    assert decision({"acceptance": [item | {"met": True}]}, acceptance=wanted) == "accepted"
    assert decision({"acceptance": [item | {"met": False}]}, acceptance=wanted) == "needs_human"
    assert decision(PASS, acceptance=wanted) == "needs_human"


def test_a_majority_decides_and_the_security_reviewer_blocks_alone():
    assert decision(PASS, REVISE, PASS) == "accepted"
    assert decision(PASS, REVISE) == "rejected"
    assert decision(PASS, PASS, PASS, REVISE, voters=3) == "rejected"
    assert decision(REVISE, PASS, voters=1) == "rejected"


def new_run():
    target = Target(repo="r", base="b", project=Project(), limits=Limits())
    return Run(id="0000beef", request=Request(issue=Issue(text="A bug"), target=target), base="b")


def test_a_run_is_done_only_after_review_and_then_for_good():
    run = new_run()
    run.move(State.PLANNING)
    run.move(State.RUNNING)
    with pytest.raises(ValueError, match="running to done"):
        run.move(State.DONE)
    run.move(State.REVIEWING)
    run.move(State.DONE)
    with pytest.raises(ValueError, match="from done"):
        run.reopen()


def test_a_models_words_in_a_commit_message_order_no_forge_about():
    run = new_run()
    terms = {"id": "fix", "goal": "g", "owner": "o", "deadline": 1, "max_hops": 1}
    run.jobs = [Job(contract=terms, summary="Fixes #7, closes o/r#8 [skip ci] @boss \x1b[2J")]

    message = commit_message(run, CommitOptions(sign_off=True))

    assert "Fixes issue #7, closes issue o/r#8 (skip ci) @ boss" in message
    assert "\x1b" not in message
    assert message.endswith("Signed-off-by: Mergewright <mergewright@localhost>\n")


def test_a_long_title_with_no_spaces_still_gives_a_subject():
    run = new_run()
    run.request = run.request.model_copy(update={"issue": Issue(text="倍" * 90)})
    assert commit_message(run, CommitOptions()).startswith("倍" * 71 + "…\n")


def test_durations_read_as_people_write_them():
    assert list(map(seconds, ("90", "20m", "1h30m", "2 days", " 1.5H"))) == [
        90,
        1200,
        5400,
        172800,
        5400,
    ]
    for text in ("", "m", "500ms", "-3s", "2 months"):
        with pytest.raises(ValueError, match="not a duration"):
            seconds(text)


@pytest.mark.parametrize("item", [2, "2", "2.", "Item 2", "2) In my words", "3 is  ODD"])
def test_an_acceptance_item_is_known_by_its_number_or_its_text(item):
    met = [{"item": each, "met": True, "evidence": "Ran it."} for each in (1, item)]
    wanted = ("Zero works.", "`3` is odd.")
    assert decision({"acceptance": met}, acceptance=wanted) == "accepted"
    assert decision({"acceptance": met[1:]}, acceptance=wanted) == "needs_human"


def test_a_summary_keeps_its_paragraphs_lists_and_code_in_the_commit():
    run, long = new_run(), "so " * 19 + "a very-well-known-and-hyphenated word"
    terms = {"id": "fix", "goal": "g", "owner": "o", "deadline": 1, "max_hops": 1}
    run.jobs = [Job(contract=terms, summary=f"One.\r\n\r\nTwo:\n- {long}\n- b\n\n    {long}")]

    item = f"- {'so ' * 19}a\n  very-well-known-and-hyphenated word"
    assert f"\n\nOne.\n\nTwo:\n{item}\n- b\n\n    {long}\n\n" in commit_message(
        run, CommitOptions()
    )


def test_an_acceptance_item_may_be_met_among_the_answers():
    wanted, answers = ("Zero works.",), [{"finding": "Zero works", "evidence": "Ran it."}]
    assert decision({"answers": answers}, acceptance=wanted) == "accepted"
    unmet = [{"item": 1, "met": False}]
    assert decision({"answers": answers, "acceptance": unmet}, acceptance=wanted) == "needs_human"
