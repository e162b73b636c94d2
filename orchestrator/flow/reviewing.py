"""Puts the gated work before the verifier, and acts on what comes of it."""

from agents.briefs import Objection
from agents.outcome import StopReason
from agents.verifier import ReviewBrief
from orchestrator.dispatch.review import ask_verifiers, decide, objection
from orchestrator.flow.context import Context, HaltError
from orchestrator.flow.installing import needs_install
from orchestrator.flow.record import Ending
from orchestrator.flow.rework import send_back
from orchestrator.gate.findings import Weight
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
    needs = [hold.message for hold in run.judgement.weighing(Weight.HOLD)] + list(review.doubts)
    if needs_install(context, run.judgement):
        needs.append("Approval runs `setup` on this change, with the network, and tests it again.")
    if needs:
        detail = f"A person must decide. {' '.join(needs)}"
        question = Question(kind="change", text="\n".join(f"- {need}" for need in needs))
        raise HaltError(Ending.because(StopReason.NEEDS_HUMAN, detail, question))
    return True


async def _review(context: Context, candidate: Candidate) -> Review:
    run, judgement = context.run, context.run.judgement
    settings = context.launcher.services.settings
    brief = ReviewBrief(
        assignment=context.assignment,
        diff=await context.mirror.diff(run.base, candidate.tree),
        base=run.base,
        contracts={job.contract.id: job.contract.goal for job in run.jobs},
        questions=tuple(map(objection, judgement.weighing(Weight.QUESTION))),
        notes=tuple(map(objection, judgement.weighing(Weight.HOLD, Weight.NOTE))),
        proof=judgement.proof.fail_to_pass,
        claim="\n\n".join(
            f"{job.contract.id}: {job.claim.replace('_', ' ')}.\n{job.evidence}"
            for job in run.jobs
            if job.claim != "done"
        ),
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
    await context.record.save(f"verifier: {review.decision}, confidence {review.confidence:.2f}")
    return review


async def _return_to_owners(context: Context, review: Review) -> None:
    run = context.run
    jobs = {job.contract.id: job for job in run.jobs}
    by_owner: dict[str, list[Objection]] = {}
    for blocker in review.blockers:
        owner = blocker.contract if blocker.contract in jobs else run.jobs[-1].contract.id
        raised = Objection(kind="review", message=blocker.summary, evidence=blocker.evidence)
        by_owner.setdefault(owner, []).append(raised)
    told = {name: send_back(run, jobs[name], raised) for name, raised in by_owner.items()}
    for name, text in told.items():
        await context.record.save(text, name)
