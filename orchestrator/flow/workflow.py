"""The workflow calls the stages of a run in order.

Every stage reads the stored record to see what is left to do. So starting, resuming after a crash
and carrying on after a person's answer are all the same call.
"""

from functools import partial

from agents import advice
from agents.briefs import Objection
from agents.models.model import AgentId
from agents.outcome import StopReason
from orchestrator.flow.combining import combine
from orchestrator.flow.concluding import conclude, is_delivered, note_delivery
from orchestrator.flow.context import Context, HaltError
from orchestrator.flow.delivery import deliver, require_wanted
from orchestrator.flow.installing import installed
from orchestrator.flow.planning import describe, make_plan, require_approval
from orchestrator.flow.reviewing import accepted
from orchestrator.flow.work.hops import work_all
from orchestrator.records.ending import Ending
from orchestrator.records.run import Candidate, JobState, Question, Run, State
from orchestrator.store.lessons import LessonStore


async def advance(context: Context) -> Ending:
    if is_delivered(context.run) and context.run.candidate:
        return await _fixed(context, context.run.candidate)
    try:
        await require_wanted(context)
        while not (ending := await _round(context)):
            pass  # Such a round used a hop, the one replan, an approval or a move of `--into`.
    except HaltError as halt:
        return halt.ending
    return ending


async def _round(context: Context) -> Ending | None:
    run, record = context.run, context.record
    if not run.jobs or run.setback:
        await record.enter(State.PLANNING)
        await make_plan(context)
    require_approval(run)

    _reopen_for_amendments(run)
    if run.state == State.PLANNING or any(job.state != JobState.DONE for job in run.jobs):
        await record.enter(State.RUNNING)
        await work_all(context)
        return _after_work(run)

    await record.enter(State.REVIEWING)
    if run.request.diagnose:
        run.result = "diagnosed"
        return Ending.because(StopReason.SUCCESS, f"Diagnosis: {_account(run)}")
    candidate = await combine(context)
    if candidate is None or not await accepted(context, candidate):
        return None
    if candidate.revision != len(run.amendments):
        return None
    if candidate.judgement is None:
        return _non_fix(run)
    async with installed(context, candidate) as there:
        if there is None or not await deliver(there, candidate):
            return None
        await note_delivery(record)
    return await _fixed(context, candidate)


def _reopen_for_amendments(run: Run) -> None:
    """What a person adds after the last worker has finished still has to be done."""
    unseen = run.amendments[run.amendments_worked :]
    if unseen and all(job.state == JobState.DONE for job in run.jobs):
        job = run.jobs[-1]
        job.objections = tuple(Objection(kind="amendment", message=each.text) for each in unseen)
        job.allow_another_hop()


def _after_work(run: Run) -> Ending | None:
    stopped = [Ending(job.stop) for job in run.jobs if job.stop]
    if not stopped:
        return None
    if failed := [ending for ending in stopped if ending.state == State.FAILED]:
        return failed[0]
    details = " ".join(ending.stop.detail for ending in stopped)
    blocked = [job for job in run.jobs if job.state == JobState.BLOCKED]
    can_replan = not (run.replanned or run.request.diagnose)
    if can_replan and any(len(job.hops) < job.contract.max_hops for job in blocked):
        run.replanned = True
        run.setback = (
            f"{details}\n\nThe plan was:\n{describe(run.jobs)}\n\n"
            "A contract that keeps its id keeps its work. Repeat finished ones unchanged. "
            "If only a person can unblock this, submit the same plan."
        )
        return None
    return Ending.because(stopped[0].stop.reason, details, Question(kind="answer", text=details))


def _account(run: Run) -> str:
    return "\n\n".join(part for job in run.jobs for part in (job.summary, job.evidence) if part)


def _non_fix(run: Run) -> Ending:
    if all(job.claim == "already_fixed" for job in run.jobs):
        run.result = "already_fixed"
        return Ending.because(StopReason.SUCCESS, f"Already fixed: {_account(run)}")
    run.result = "cannot_reproduce"
    detail = f"Cannot reproduce: {_account(run)}"
    return Ending.because(StopReason.NEEDS_HUMAN, detail, Question(kind="answer", text=detail))


async def _fixed(context: Context, candidate: Candidate) -> Ending:
    run, store = context.run, context.services.store
    if run.result == "fixed" and context.settings.lessons:
        diff = await context.mirror.diff(run.base, candidate.tree)
        learnt = await context.adviser.consult(
            AgentId(run=run.id, role="lessons"),
            tuple[str, ...],
            partial(advice.lessons, issue=run.request.issue.text, summary=_account(run), diff=diff),
        )
        await LessonStore(store.memos, run.request.target.repo).add(learnt)
    return await conclude(context.record)
