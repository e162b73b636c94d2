"""This module asks the verifiers for their verdicts, and decides in code what they add up to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agents.briefs import Assignment, Objection
from agents.outcome import Outcome
from agents.verifier import ReviewBrief, Verdict, review
from orchestrator.concurrency import together
from orchestrator.dispatch.launcher import AgentSpec, Launcher
from orchestrator.gate.findings import Decision, Finding, Judgement, Weight
from orchestrator.records.run import Blocker, Job, Review
from worktrees.git.mirror import Mirror

MIN_CONFIDENCE = 0.72


def objection(finding: Finding) -> Objection:
    place = ":".join(str(part) for part in (finding.file, finding.line) if part)
    message = f"{finding.message} ({place})" if place not in finding.message else finding.message
    return Objection(kind=finding.kind, message=message, evidence=finding.evidence)


async def write_brief(
    mirror: Mirror,
    base: str,
    change: str,
    assignment: Assignment,
    judgement: Judgement,
    jobs: Sequence[Job] = (),
) -> ReviewBrief:
    """What the verifiers are shown of `change`, a tree or a commit. A lone ref has no jobs."""
    return ReviewBrief(
        assignment=assignment,
        diff=await mirror.diff(base, change),
        base=base,
        contracts={job.contract.id: job.contract.goal for job in jobs},
        questions=tuple(map(objection, judgement.weighing(Weight.QUESTION))),
        notes=tuple(map(objection, judgement.weighing(Weight.HOLD, Weight.NOTE))),
        proof=judgement.proof.fail_to_pass,
        claim="\n\n".join(
            f"{job.contract.id}: {job.claim.replace('_', ' ')}.\n{job.evidence}"
            for job in jobs
            if job.claim != "done"
        ),
    )


async def ask_verifiers(
    launcher: Launcher, spec: AgentSpec, brief: ReviewBrief
) -> list[Outcome[Verdict]]:
    """The voting verifiers' outcomes, then the security reviewer's if there is one."""
    options = launcher.settings.review
    briefs = {str(seat) if seat else "": brief for seat in range(options.verifiers)}
    if options.security:
        briefs["security"] = _security_brief(brief)
    return await together(
        launcher.send(
            replace(spec, agent=spec.agent.model_copy(update={"variant": seat})),
            Outcome[Verdict],
            partial(review, brief=seat_brief),
        )
        for seat, seat_brief in briefs.items()
    )


def _security_brief(brief: ReviewBrief) -> ReviewBrief:
    assignment = brief.assignment.model_copy(update={"acceptance": ()})
    return brief.model_copy(update={"focus": "security", "questions": (), "assignment": assignment})


def decide(outcomes: Sequence[Outcome[Verdict]], brief: ReviewBrief, voters: int) -> Review:
    """A majority of the voters decides. The security reviewer, listed last, can only object."""
    votes = [_weigh(outcome, brief) for outcome in outcomes[:voters]]
    vetoes = [_weigh(outcome, _security_brief(brief)) for outcome in outcomes[voters:]]
    passes = [vote for vote in votes if vote.decision == Decision.ACCEPTED]
    against = [veto for veto in vetoes if veto.decision != Decision.ACCEPTED]
    if len(passes) * 2 <= voters:
        against += [vote for vote in votes if vote.decision != Decision.ACCEPTED]
    if not against:
        return passes[0]
    blockers = tuple(dict.fromkeys(blocker for vote in against for blocker in vote.blockers))
    return against[0].model_copy(
        update={
            "decision": Decision.REJECTED if blockers else Decision.NEEDS_HUMAN,
            "blockers": blockers,
            "doubts": tuple(dict.fromkeys(doubt for vote in against for doubt in vote.doubts)),
        }
    )


def for_a_person(review: Review, judgement: Judgement, *, needs_install: bool) -> list[str]:
    """What only a person can settle about a change that no verifier blocks."""
    needs = [hold.message for hold in judgement.weighing(Weight.HOLD)] + list(review.doubts)
    if needs_install:
        needs.append("Approval runs `setup` on this change, with the network, and tests it again.")
    return needs


def objections_by_contract(review: Review, contracts: Sequence[str]) -> dict[str, list[Objection]]:
    """Who must answer each blocker. One that names no known contract goes to the last."""
    owed: dict[str, list[Objection]] = {}
    for blocker in review.blockers:
        owner = blocker.contract if blocker.contract in contracts else contracts[-1]
        raised = Objection(kind="review", message=blocker.summary, evidence=blocker.evidence)
        owed.setdefault(owner, []).append(raised)
    return owed


def _weigh(outcome: Outcome[Verdict], brief: ReviewBrief) -> Review:
    verdict = outcome.result
    if verdict is None:
        doubt = f"The verifier gave no verdict: {outcome.stop.detail}"
        return Review(decision=Decision.NEEDS_HUMAN, doubts=(doubt,))
    blockers = tuple(
        Blocker(contract=issue.contract, summary=issue.summary, evidence=issue.evidence)
        for issue in verdict.blocking_issues
        if issue.evidence.strip() and verdict.verdict != "needs_human"
    )
    doubts = () if blockers else tuple(_doubts(verdict, brief))
    undecided = Decision.NEEDS_HUMAN if doubts else Decision.ACCEPTED
    return Review(
        decision=Decision.REJECTED if blockers else undecided,
        blockers=blockers,
        doubts=doubts,
        evidence=verdict.evidence,
        confidence=verdict.confidence,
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
    doubts += [
        f"The verifier left a question unanswered: {question.message}"
        for question in _unanswered(verdict, brief)
    ]
    met = {_plain(item.item) for item in verdict.acceptance if item.met and item.evidence.strip()}
    return doubts + [
        f"An acceptance item is open: {item}"
        for number, item in enumerate(brief.assignment.acceptance, 1)
        if not met & {_plain(item), str(number)}
    ]


def _unanswered(verdict: Verdict, brief: ReviewBrief) -> list[Objection]:
    """Where only one kind of question was asked, an answer need not name it exactly."""
    answered = [answer.finding for answer in verdict.answers if answer.evidence.strip()]
    to_notes = [any(_names(text, note) for note in brief.notes) for text in answered]
    if len({question.kind for question in brief.questions}) == 1 and not all(to_notes):
        return []
    return [each for each in brief.questions if not any(_names(text, each) for text in answered)]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).strip(" .`")


def _names(text: str, question: Objection) -> bool:
    """Whether an answer is to this question: it gives its kind, or quotes its message."""
    text = _plain(text)
    return question.kind in text or (len(text) >= 12 and text in _plain(question.message))
