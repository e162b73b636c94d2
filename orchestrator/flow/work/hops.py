"""This stage runs each contract, hop by hop, until the gate passes its work or it must stop."""

import asyncio
import time
from functools import partial

from agents import advice
from agents.briefs import Objection
from agents.outcome import Stop, StopReason
from agents.worker import WorkReport
from orchestrator.concurrency import together
from orchestrator.dispatch.review import instruction
from orchestrator.flow.combining import rebase, stack
from orchestrator.flow.context import Context
from orchestrator.flow.installing import pending_install
from orchestrator.flow.rework import send_back, to_answer_for
from orchestrator.flow.work.attempts import attempt_hop, worker_id
from orchestrator.gate.kinds import Kind
from orchestrator.gate.running.comparison import Depth
from orchestrator.records.events import EventKind
from orchestrator.records.run import Hop, Job, JobState

# Any other objection names its cause and its remedy, to which a reflection can add nothing.
_NEEDS_THOUGHT = frozenset(
    {
        "review",
        StopReason.NO_PROGRESS,
        Kind.NEWLY_RED,
        Kind.NO_REPORT,
        Kind.CHECK_RED,
        Kind.BUILD_RED,
    }
)


async def work_all(context: Context) -> None:
    """Independent contracts run side by side. One that stops holds up only those that need it."""
    jobs = {job.contract.id: job for job in context.run.jobs}
    settled = {name: asyncio.Event() for name in jobs}
    stages = {JobState.PENDING: _begin, JobState.RUNNING: _work, JobState.CHECKING: _check}

    async def hold(job: Job) -> None:
        for name in job.contract.depends_on:
            await settled[name].wait()
        if all(jobs[name].state == JobState.DONE for name in job.contract.depends_on):
            while job.state in stages:
                await stages[job.state](context, job)
        context.record.progress.doing.pop(job.contract.id, None)
        settled[job.contract.id].set()

    await together(map(hold, jobs.values()))


async def _begin(context: Context, job: Job) -> None:
    run = context.run
    needed = [other for other in run.jobs if other.contract.id in job.contract.depends_on]
    start = (await stack(context, needed)).head
    if not job.start:
        tree = await context.mirror.tree_of(start)
        job.start, job.commit, job.tree = start, start, tree
    elif needed and not await context.mirror.is_ancestor(start, job.commit):
        await rebase(context, job, (await stack(context, run.jobs[: run.jobs.index(job)])).head)
    job.reflection = await _reflect(context, job)
    job.hops.append(Hop())
    job.state = JobState.RUNNING
    await context.record.log(
        EventKind.HOP_STARTED, f"hop {len(job.hops)}: {job.contract.owner} starts", job
    )


async def _reflect(context: Context, job: Job) -> dict[str, str] | None:
    if not job.hops or _NEEDS_THOUGHT.isdisjoint(each.kind for each in job.hops[-1].objections):
        return None
    note: advice.Reflection | None = await context.adviser.consult(
        worker_id(context.run, job).model_copy(update={"role": "reflection"}),
        advice.Reflection | None,  # type: ignore[arg-type]
        partial(
            advice.reflect,
            goal=job.contract.goal,
            summary=job.summary,
            objections=job.hops[-1].objections,
        ),
    )
    return note.model_dump() if note else None


async def _work(context: Context, job: Job) -> None:
    run, hop = context.run, job.hops[-1]
    attempt, tallies = await attempt_hop(context, job)
    stop, report = attempt.outcome.stop, attempt.outcome.result
    fatal = await context.fatal(stop, worker_id(run, job))
    for tally in tallies:
        run.count(tally)
    job.seconds += attempt.outcome.tally.seconds
    job.tree, job.commit = attempt.tree, attempt.commit
    hop.ended, hop.stop = time.time(), stop
    if stop.reason == StopReason.TIME:
        limit = f"{job.contract.deadline:g}s"
        detail = f"Contract {job.contract.id} ran out of time: its deadline of {limit} passed."
        fatal = Stop(reason=StopReason.TIME, detail=detail)
    if fatal:
        job.state, job.stop = JobState.FAILED, fatal
        await context.record.log(EventKind.HOP_FAILED, fatal.detail, job)
    elif report:
        run.amendments_worked = max(run.amendments_worked, attempt.amendments)
        told = _take_report(context, job, report)
        await context.record.log(EventKind.HOP_REPORTED, told, job, status=report.status)
    else:
        ended = Objection(kind=stop.reason, message=f"The hop ended early. {stop.detail}")
        open_ones = [each for each in job.objections if each.kind not in set(StopReason)]
        told = send_back(run, job, [ended, *open_ones])
        await context.record.log(EventKind.HOP_REJECTED, told, job)


def _take_report(context: Context, job: Job, report: WorkReport) -> str:
    run = context.run
    job.hops[-1].summary = job.summary = report.summary
    job.title, job.evidence = report.title or job.title, report.evidence
    if report.status == "blocked":
        run.blocks += 1
        detail = f"Contract {job.contract.id} is blocked: {report.summary}"
        job.state, job.stop = JobState.BLOCKED, Stop(reason=StopReason.BLOCKED, detail=detail)
    else:
        job.claim = report.status
        job.dispute = report.dispute.strip() if run.blockers else ""
        if job.dispute and run.candidate:
            run.candidate.review = None  # The same files are reviewed again, with the dispute.
        if report.status != "done":
            run.candidate = None  # The files may be as they were, but the claim is new.
        # A lone contract's work is the combined tree, which is gated next in any case.
        alone = len(run.jobs) == 1 or report.status != "done"
        job.state = JobState.DONE if alone else JobState.CHECKING
    return f"hop {len(job.hops)}: {report.status.replace('_', ' ')}: {report.summary}"


async def _check(context: Context, job: Job) -> None:
    context.record.show("gate", job.contract.id)
    judgement = await context.gate.judge(
        job.start, job.commit, depth=Depth.CONTRACT, scope=job.contract.scope
    )
    if findings := to_answer_for(context.run, job, pending_install(context, judgement)):
        told = send_back(context.run, job, [instruction(finding) for finding in findings])
        await context.record.log(EventKind.HOP_REJECTED, told, job)
    else:
        job.state = JobState.DONE
        await context.record.log(EventKind.HOP_PASSED, f"hop {len(job.hops)} passed its gate", job)
