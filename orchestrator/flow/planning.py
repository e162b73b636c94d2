"""This stage turns the planner's proposal into contracts."""

from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter

from agents.contract import Contract
from agents.outcome import Outcome, StopReason
from agents.planner import Plan, PlannedContract, plan
from orchestrator.dispatch.hop_budget import contract_limits, planner_budget
from orchestrator.flow.context import Context, HaltError
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind
from orchestrator.records.run import Job, JobState, Question, Run


async def make_plan(context: Context) -> None:
    """Plan, or plan again after a setback. With no usable plan, one contract takes the issue."""
    run, tools = context.run, context.settings.worker_tools
    if tools is not None and (run.request.worker or run.request.worker_cmd):
        await context.record.warn("`worker_tools` does not bind an outside worker.")
        tools = None
    proposal = None if run.request.diagnose else await _propose(context)
    if proposal:
        earlier, terms = run.jobs, [job.contract for job in run.jobs]
        run.jobs = _jobs(run, list(proposal.contracts), tools)
        run.plan_approved &= terms == [job.contract for job in run.jobs]
        run.warnings += [
            f"The new plan drops contract {job.contract.id}. Its work is kept in the mirror, as "
            f"commit {job.commit}."
            for job in earlier
            if job not in run.jobs and job.commit != job.start
        ]
        run.acceptance = proposal.acceptance
    elif not run.jobs:
        goal = run.request.issue.title
        run.jobs = _jobs(run, [PlannedContract(id="fix", goal=goal)], tools)
    run.setback = ""
    await context.record.log(
        EventKind.PLANNED, f"plan: {', '.join(job.contract.id for job in run.jobs)}"
    )


def require_approval(run: Run) -> None:
    if run.request.approve_plan and not run.plan_approved:
        detail = "The plan awaits approval."
        question = Question(kind="plan", text=describe_for_person(run.jobs))
        raise HaltError(Ending.because(StopReason.NEEDS_HUMAN, detail, question))


def describe_for_person(jobs: list[Job]) -> str:
    steps = {job.contract.id: str(number) for number, job in enumerate(jobs, 1)}
    lines = []
    for job in jobs:
        contract = job.contract
        scope = "any file" if "**" in contract.scope else ", ".join(contract.scope)
        terms = [f"It may change {scope}."]
        if contract.depends_on:
            terms.append(
                f"It follows step {', '.join(steps[each] for each in contract.depends_on)}."
            )
        terms += ["It is done already."] * (job.state == JobState.DONE)
        lines.append(f"{steps[contract.id]}. {contract.goal}\n   {' '.join(terms)}")
    return "\n".join(lines)


def describe(jobs: list[Job]) -> str:
    """For the planner."""
    return "\n".join(
        f"- {job.contract.id} ({job.state}; scope {', '.join(job.contract.scope)}"
        + "".join(f"; after {other}" for other in job.contract.depends_on)
        + f"): {job.contract.goal}"
        for job in jobs
    )


async def _propose(context: Context) -> Plan | None:
    run = context.run
    model = run.request.model or context.settings.models.planner
    spec = context.spec("planner", run.plans + 1, model, await context.mirror.tree_of(run.base))
    spec = replace(spec, budget=planner_budget(context.limits))
    role = partial(
        plan,
        assignment=context.assignment,
        max_contracts=context.limits.max_contracts,
        files=await context.mirror.files(run.base),
        setback=run.setback,
    )
    outcome = await context.launcher.send(spec, Outcome[Plan], role)
    fatal = await context.fatal(outcome.stop, spec.agent)
    run.plans += 1
    run.count(outcome.tally)
    if fatal:
        raise HaltError(Ending(fatal))
    if outcome.result is None:
        run.warnings.append(f"The planner gave no usable plan. {outcome.stop.detail}")
    return outcome.result


def _jobs(run: Run, proposed: list[PlannedContract], tools: tuple[str, ...] | None) -> list[Job]:
    """In an order that puts each contract after those it needs. One that a new plan keeps by id
    keeps its owner, its hops and its files."""
    limits = run.request.target.limits
    by_id = {each.id: each for each in proposed}
    order = TopologicalSorter({each.id: () for each in proposed})
    for each in proposed:
        order.add(each.id, *each.depends_on)
    earlier = {job.contract.id: job for job in run.jobs}
    jobs = []
    for name in order.static_order():
        terms = {
            "goal": by_id[name].goal,
            "scope": by_id[name].scope,
            "depends_on": by_id[name].depends_on,
        }
        if job := earlier.get(name):
            revised = job.contract.model_copy(update=terms)
            if revised != job.contract and len(job.hops) < revised.max_hops:
                job.contract, job.state, job.stop = revised, JobState.PENDING, None
            else:
                # Its old dependencies may be gone from the plan, or wait for it in turn.
                job.contract = job.contract.model_copy(update={"depends_on": revised.depends_on})
        else:
            fields = terms | contract_limits(limits) | {"id": name, "owner": f"worker-{name}"}
            fields["tools"] = tools
            job = Job(contract=Contract.model_validate(fields))
        jobs.append(job)
    return jobs
