"""This stage has the verifier review the work that the gate passed, and acts on the verdict."""

from agents.briefs import Objection
from agents.outcome import StopReason
from orchestrator.dispatch.claims import Rerun, Reruns
from orchestrator.dispatch.review import (
    ask_verifiers,
    decide,
    for_a_person,
    objections_by_contract,
    owner_of,
    write_brief,
)
from orchestrator.flow.context import Context, HaltError
from orchestrator.flow.installing import needs_install
from orchestrator.flow.rework import send_back
from orchestrator.gate.findings import Decision
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind
from orchestrator.records.run import Blocker, Candidate, Question, Review, Run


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
    reruns = await _rerun_commands(context, candidate)
    if not candidate.round and (unmended := _unmended(run, reruns)):
        evidence = "No verifier was asked, since a command from the last review still fails."
        candidate.review = Review(
            decision=Decision.REJECTED, blockers=unmended, evidence=evidence, confidence=1
        )
        return candidate.review
    brief = await write_brief(
        context.mirror, run.base, candidate.tree, context.assignment, run.judgement, run.jobs
    )
    before = tuple(_recalled(each, reruns.get(each.command)) for each in reversed(run.blockers))
    brief = brief.model_copy(update={"blocked_before": before})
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
    _remember(run, review)
    await context.record.log(
        EventKind.REVIEWED, f"verifier: {review.decision}, confidence {review.confidence:.2f}"
    )
    return review


async def _rerun_commands(context: Context, candidate: Candidate) -> dict[str, Rerun]:
    commands = [each.command for each in context.run.blockers if each.command]
    if commands:
        context.record.show("rerunning the verifier's commands")
    reruns = Reruns(context.pool, context.run.base, candidate.tree)
    return {command: await reruns.run(command) for command in commands}


def _unmended(run: Run, reruns: dict[str, Rerun]) -> tuple[Blocker, ...]:
    """The blockers whose commands still fail, and whose owners do not dispute them."""
    jobs = {job.contract.id: job for job in run.jobs}
    return tuple(
        each.model_copy(update={"evidence": f"{each.evidence}\nNow it {rerun.account}"})
        for each in run.blockers
        if (rerun := reruns.get(each.command))
        and rerun.fails
        and not jobs[owner_of(each, list(jobs))].dispute
    )


def _recalled(blocker: Blocker, rerun: Rerun | None) -> Objection:
    now = f"\nThe command: {blocker.command}\nNow it {rerun.account}" if rerun else ""
    return Objection(kind="review", message=blocker.summary, evidence=blocker.evidence + now)


def _remember(run: Run, review: Review) -> None:
    """A new review supersedes the commands of the last one, and has heard its disputes."""
    again = {each.summary for each in review.blockers}
    old = [each for each in run.blockers if each.summary not in again]
    run.blockers = [*(each.model_copy(update={"command": ""}) for each in old), *review.blockers]
    for job in run.jobs:
        job.dispute = ""


async def _return_to_owners(context: Context, review: Review) -> None:
    run = context.run
    jobs = {job.contract.id: job for job in run.jobs}
    by_owner = objections_by_contract(review, list(jobs))
    told = {name: send_back(run, jobs[name], raised) for name, raised in by_owner.items()}
    for name, text in told.items():
        await context.record.log(EventKind.HOP_REJECTED, text, jobs[name])
