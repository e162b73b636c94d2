"""This module does one hop's work, as a single attempt or as the best of several."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from agents import advice
from agents.models.model import AgentId
from agents.models.options import Price
from agents.outcome import Outcome, Tally
from agents.worker import WorkOrder, WorkReport, work
from orchestrator.concurrency import together
from orchestrator.dispatch.launcher import AgentSpec
from orchestrator.dispatch.review import owner_of, raised
from orchestrator.flow.context import Context
from orchestrator.flow.work.early_gate import EarlyGate
from orchestrator.flow.work.formatting import formatted
from orchestrator.gate.findings import Weight
from orchestrator.gate.running.comparison import Depth
from orchestrator.records.request import Request
from orchestrator.records.run import Job, Run

MAX_RIVALS = 3
"""The candidates whose behaviour is compared with the first one's."""


@dataclass(frozen=True)
class HopAttempt:
    outcome: Outcome[WorkReport]
    tree: str
    commit: str
    amendments: int
    """How many of them the worker was shown."""


def worker_id(run: Run, job: Job) -> AgentId:
    return AgentId(run=run.id, contract=job.contract.id, role="worker", hop=len(job.hops))


def worker_for(
    request: Request, prices: Mapping[str, Price] | None = None
) -> Callable[..., Awaitable[Outcome[WorkReport]]]:
    if not (request.worker or request.worker_cmd):
        return work
    from agents.outside import outside_worker

    return outside_worker(request.worker, request.worker_cmd, prices).work


async def attempt_hop(context: Context, job: Job) -> tuple[HopAttempt, list[Tally]]:
    """The attempt to go on with, and what all of them used."""
    run = context.run
    spec = AgentSpec(
        agent=worker_id(run, job),
        model=run.request.model or context.settings.models.worker,
        commit=job.start,
        tree=job.tree,
        budget=job.contract.budget,
        seconds=job.contract.deadline - job.seconds,
    )
    # Later hops improve on the winner, so only the first is tried several ways.
    count = run.request.candidates if len(job.hops) == 1 and not run.request.diagnose else 1
    agents = [spec.agent.model_copy(update={"variant": str(n) if n else ""}) for n in range(count)]
    attempts = await together(_attempt(context, job, replace(spec, agent=each)) for each in agents)
    best = await _choose(context, job, attempts) if count > 1 else attempts[0]
    return best, [attempt.outcome.tally for attempt in attempts]


async def _attempt(context: Context, job: Job, spec: AgentSpec) -> HopAttempt:
    run, request = context.run, context.run.request
    contracts = [each.contract.id for each in run.jobs]
    still_open = {each.message for each in job.objections}
    order = WorkOrder(
        assignment=context.assignment,
        contract=job.contract,
        hop=len(job.hops),
        objections=job.objections,
        reflection=advice.Reflection(**job.reflection) if job.reflection else None,
        earlier=job.summary,
        dependencies={
            other.contract.id: other.summary
            for other in run.jobs
            if other.contract.id in job.contract.depends_on
        },
        diagnose=request.diagnose,
        diff=await context.mirror.diff(job.start, job.tree) if len(job.hops) > 1 else "",
        blocked_before=tuple(
            raised(each)
            for each in run.blockers
            if owner_of(each, contracts) == job.contract.id and each.summary not in still_open
        ),
    )
    prices = context.settings.models.prices
    worker = worker_for(request, prices)
    role = partial(worker, order=order)
    if worker is work and not request.diagnose:
        early = EarlyGate(context, job)
        role = partial(role, tools=[early.tool], proofread=early.proofread)
    outcome = await context.launcher.send(spec, Outcome[WorkReport], role)
    # Only the built-in worker receives amendments in the middle of a hop.
    heard = len(run.amendments if worker is work else order.assignment.amendments)
    if request.diagnose or outcome.tree == job.tree:
        return HopAttempt(outcome, job.tree, job.commit, heard)
    tree = await formatted(context, job, outcome.tree)
    return HopAttempt(outcome, tree, await context.commit(tree, job.commit), heard)


async def _choose(context: Context, job: Job, attempts: list[HopAttempt]) -> HopAttempt:
    """The gate filters, each survivor meets the others' tests, and the verifier's model picks."""
    gate = context.gate
    context.record.show(f"comparing {len(attempts)} candidates", job.contract.id)
    done = {
        each.tree: each
        for each in attempts
        if each.outcome.result and each.outcome.result.status == "done"
    }
    judgements = await together(
        gate.judge(job.start, each.commit, depth=Depth.FULL, scope=job.contract.scope)
        for each in done.values()
    )
    sound = [
        (each, len(judgement.weighing(Weight.HOLD, Weight.QUESTION)))
        for each, judgement in zip(done.values(), judgements, strict=True)
        if not judgement.weighing(Weight.VETO)
    ]
    if not sound:
        return next(iter(done.values()), attempts[0])
    scores = []
    for each, doubts in sound:
        others = [other for other, _ in sound if other is not each]
        passed = await together(gate.passes(each.commit, o.commit, job.start) for o in others)
        scores.append((sum(passed), -doubts))
    best = [each for (each, _), score in zip(sound, scores, strict=True) if score == max(scores)]
    return best[await _pick(context, job, best)] if len(best) > 1 else best[0]


async def _pick(context: Context, job: Job, attempts: list[HopAttempt]) -> int:
    diffs = [await context.mirror.diff(job.start, each.commit) for each in attempts]
    disagreements = [
        f"{each.call}   candidate 1: {each.before}   candidate {number}: {each.after}"
        for number, other in enumerate(attempts[1 : MAX_RIVALS + 1], 2)
        for each in await context.gate.disagreements(attempts[0].commit, other.commit, job.start)
    ]
    issue = context.run.request.issue.text
    choice: int | None = await context.adviser.consult(
        worker_id(context.run, job).model_copy(update={"role": "picker"}),
        int | None,  # type: ignore[arg-type]
        partial(advice.pick, issue=issue, diffs=diffs, disagreements=disagreements),
        context.settings.models.verifier,
    )
    return min(range(len(diffs)), key=lambda n: len(diffs[n])) if choice is None else choice
