"""This stage has the verifier review the work that the gate passed, and acts on the verdict."""

from agents.outcome import StopReason
from orchestrator.dispatch.review import (
    ask_verifiers,
    decide,
    for_a_person,
    objections_by_contract,
    write_brief,
)
from orchestrator.flow.context import Context, HaltError
from orchestrator.flow.installing import needs_install
from orchestrator.flow.rework import send_back
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind
from orchestrator.records.run import Candidate, Question, Review


async def accepted(context: Context, candidate: Candidate) -> bool:
    """False means that the work went back. Halts where only a person can decide."""
    run = context.run
    if candidate.revision != len(run.amendments):
        candidate.revision, candidate.round = len(run.amendments), 0
        candidate.review, candidate.approved = None, False
    if candidate.approved:
        return True
    review = candidate.review or await _review(context, candidate)
    if review.blockers:
        await _return_to_owners(context, review)
        return False
    installs = needs_install(context, run.judgement)
    if needs := for_a_person(review, run.judgement, needs_install=installs):
        detail = f"A person must decide. {' '.join(needs)}"
        question = Question(kind="change", text="\n".join(f"- {need}" for need in needs))
        raise HaltError(Ending.because(StopReason.NEEDS_HUMAN, detail, question))
    return True


async def _review(context: Context, candidate: Candidate) -> Review:
    run, settings = context.run, context.settings
    brief = await write_brief(
        context.mirror, run.base, candidate.tree, context.assignment, run.judgement, run.jobs
    )
    if not candidate.round:
        # The number names the conversation, and one begun on other work must not be carried on.
        run.reviews = candidate.round = run.reviews + 1
        await context.record.save()
    spec = context.spec("verifier", candidate.round, settings.models.verifier, candidate.tree)
    outcomes = await ask_verifiers(context.launcher, spec, brief)
    fatal = [await context.fatal(outcome.stop, spec.agent) for outcome in outcomes]
    candidate.round = 0
    for outcome in outcomes:
        run.count(outcome.tally)
    if stop := next(filter(None, fatal), None):
        raise HaltError(Ending(stop))
    review = candidate.review = decide(outcomes, brief, settings.review.verifiers)
    await context.record.log(
        EventKind.REVIEWED, f"verifier: {review.decision}, confidence {review.confidence:.2f}"
    )
    return review


async def _return_to_owners(context: Context, review: Review) -> None:
    run = context.run
    jobs = {job.contract.id: job for job in run.jobs}
    by_owner = objections_by_contract(review, list(jobs))
    told = {name: send_back(run, jobs[name], raised) for name, raised in by_owner.items()}
    for name, text in told.items():
        await context.record.log(EventKind.HOP_REJECTED, text, jobs[name])
