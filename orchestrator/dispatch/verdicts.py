"""This module reads one verdict against its brief: what it lacks, and what it comes to."""

import re

from agents.briefs import Objection
from agents.outcome import Outcome
from agents.prompting import quoted
from agents.verifier import AcceptanceAnswer, ReviewBrief, Verdict
from orchestrator.gate.findings import Decision
from orchestrator.gate.kinds import Kind
from orchestrator.records.review import Blocker, Review, SettledQuestion

MIN_CONFIDENCE = 0.72
_NUMBER = re.compile(r"\s*(?:item\s*)?#?(\d{1,4})(?:[.):](?:\s|$)|\s*$)", re.IGNORECASE)


def gaps(verdict: Verdict, brief: ReviewBrief) -> list[str]:
    """What would send an incomplete verdict to a person, in words for the verifier."""
    if verdict.verdict == "needs_human":
        return []
    found = [
        f"The blocking issue {quoted(issue.summary)} has no `evidence`."
        for issue in verdict.blocking_issues
        if not (issue.evidence.strip() or issue.command.strip())
    ]
    found += [
        f"The blocking issue {quoted(issue.summary)} needs a `contract`, which is one of: "
        f"{', '.join(brief.contracts)}."
        for issue in verdict.blocking_issues
        if len(brief.contracts) > 1 and issue.contract not in brief.contracts
    ]
    if verdict.blocking_issues:
        return found
    if verdict.verdict == "revise":
        return ["`revise` needs at least one entry in `blocking_issues`, with evidence."]
    answered = _answers(verdict, brief)
    found += [
        f"`answers` lacks an entry with evidence for the question `{kind}`."
        for kind in dict.fromkeys(question.kind for question in brief.questions)
        if kind not in answered
    ]
    differences = sum(e.kind == Kind.BEHAVIOUR_CHANGED for e in (*brief.questions, *brief.notes))
    given = {each.evidence for each in verdict.answers if Kind.BEHAVIOUR_CHANGED in each.finding}
    if brief.focus == "correctness" and differences > len(given - {""}):
        found.append(
            "`answers` needs an entry for each `behaviour_changed`, of which there are "
            f"{differences}. Name the call, and say why the issue wants its new result."
        )
    return found + [
        f"`acceptance` lacks an entry that shows item {number} as met, with evidence: "
        f"{quoted(item)}. If it is not met, that is a blocking issue."
        for number, item in _open_items(verdict, brief)
    ]


def weigh(outcome: Outcome[Verdict], brief: ReviewBrief) -> Review:
    verdict = outcome.result
    if verdict is None:
        doubt = f"The verifier gave no verdict: {outcome.stop.detail}"
        return Review(decision=Decision.NEEDS_HUMAN, doubts=(doubt,))
    blockers = tuple(
        Blocker(**issue.model_dump())
        for issue in verdict.blocking_issues
        if issue.evidence.strip() and verdict.verdict != "needs_human"
    )
    doubts = () if blockers else tuple(_doubts(verdict, brief))
    undecided = Decision.NEEDS_HUMAN if doubts else Decision.ACCEPTED
    answers = _answers(verdict, brief).items()
    return Review(
        decision=Decision.REJECTED if blockers else undecided,
        blockers=blockers,
        doubts=doubts,
        evidence=verdict.evidence,
        confidence=verdict.confidence,
        remarks=tuple(filter(None, map(str.strip, verdict.remarks))),
        answers=tuple(SettledQuestion(kind=kind, evidence=text) for kind, text in answers),
    )


def _doubts(verdict: Verdict, brief: ReviewBrief) -> list[str]:
    raised = [f"The verifier objects: {issue.summary}" for issue in verdict.blocking_issues]
    if verdict.verdict == "needs_human":
        return [f"The verifier asks for a person: {verdict.evidence}", *raised]
    if verdict.verdict == "revise" or raised:
        return ["The verifier wants changes, but gave no evidence.", *raised]
    doubts = []
    if verdict.confidence < MIN_CONFIDENCE:
        doubts.append(
            f"The verifier's confidence is {verdict.confidence:.2f}, below {MIN_CONFIDENCE}."
        )
    answered = _answers(verdict, brief)
    doubts += [
        f"The verifier left a question unanswered: {question.message}"
        for question in brief.questions
        if question.kind not in answered
    ]
    items = _open_items(verdict, brief)
    return doubts + [f"An acceptance item is open: {item}" for _, item in items]


def _open_items(verdict: Verdict, brief: ReviewBrief) -> list[tuple[int, str]]:
    met = [each for each in verdict.acceptance if each.met and each.evidence.strip()]
    items = brief.assignment.acceptance
    answered = {_number_of(each, items) for each in met}
    # A verifier that knows only the agent protocol's fields gives its items among the answers.
    given = (
        AcceptanceAnswer(item=a.finding, met=True) for a in verdict.answers if a.evidence.strip()
    )
    unmet = {_number_of(each, items) for each in verdict.acceptance if not each.met}
    answered |= {_number_of(each, items) for each in given} - unmet
    return [(number, item) for number, item in enumerate(items, 1) if number not in answered]


def _number_of(answer: AcceptanceAnswer, items: tuple[str, ...]) -> int | None:
    """An answer gives its item's text or its number. The text may itself begin with a number."""
    texts = list(map(_plain, items))
    if _plain(answer.item) in texts:
        return texts.index(_plain(answer.item)) + 1
    return int(found[1]) if (found := _NUMBER.match(answer.item)) else None


def _answers(verdict: Verdict, brief: ReviewBrief) -> dict[str, str]:
    """The evidence, by kind of question. Where only one kind was asked, it need not be named."""
    given = [answer for answer in verdict.answers if answer.evidence.strip()]
    kinds = dict.fromkeys(question.kind for question in brief.questions)
    found = {}
    for kind in kinds:
        asked = [question for question in brief.questions if question.kind == kind]
        fitting = [each for each in given if any(_names(each.finding, one) for one in asked)]
        if len(kinds) == 1:
            fitting += [a for a in given if not any(_names(a.finding, n) for n in brief.notes)]
        elif not all(any(_names(each.finding, one) for each in fitting) for one in asked):
            continue
        if fitting:
            found[kind] = " ".join(dict.fromkeys(each.evidence.strip() for each in fitting))
    return found


def _plain(text: str) -> str:
    return " ".join(text.replace("`", "").casefold().split()).strip(" .")


def _names(text: str, question: Objection) -> bool:
    """Whether an answer is to this question: it gives its kind, or quotes its message."""
    text = _plain(text)
    return question.kind in text or (len(text) >= 12 and text in _plain(question.message))
