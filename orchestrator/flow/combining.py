"""This stage merges the contracts' work, gates it, and finds which contract caused a failure."""

from dataclasses import dataclass, field

from agents.briefs import Objection
from agents.contract import WHOLE_REPOSITORY
from orchestrator.dispatch.review import instruction
from orchestrator.flow.committing import sent_back_by_git
from orchestrator.flow.context import Context
from orchestrator.flow.installing import pending_install
from orchestrator.flow.rework import send_back, to_answer_for
from orchestrator.gate.findings import Judgement, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.running.comparison import Depth
from orchestrator.gate.summary import describe_difference
from orchestrator.records.events import EventKind
from orchestrator.records.run import Candidate, Job
from worktrees.pool.merge_drivers import merge_with_drivers


@dataclass
class Stack:
    """Jobs merged one after another onto the base, up to the first that conflicts."""

    head: str
    layers: list[tuple[Job, str]] = field(default_factory=list)
    """Each job, with the commit that it was merged onto."""
    conflicted: Job | None = None


async def stack(context: Context, jobs: list[Job]) -> Stack:
    mirror, pile = context.mirror, Stack(context.run.base)
    for job in jobs:
        # What a worker wrote while finding that there is nothing to fix is not a change.
        commit = job.commit if job.claim == "done" else job.start
        if not commit:
            continue
        below = pile.head
        if await mirror.is_ancestor(below, commit):
            pile.head = commit
        elif not await mirror.is_ancestor(commit, below):
            merged = await merge_with_drivers(context.pool, below, commit)
            if merged.conflicts:
                pile.conflicted = job
                break
            pile.head = await context.commit(merged.tree, below, commit)
        pile.layers.append((job, below))
    return pile


async def rebase(context: Context, job: Job, onto: str) -> tuple[str, ...]:
    """Move a job's work onto others', leaving markers where they conflict, and say where."""
    if onto == job.start:
        return ()
    merged = await merge_with_drivers(context.pool, onto, job.commit)
    commit = await context.commit(merged.tree, job.commit, onto)
    job.start, job.tree, job.commit = onto, merged.tree, commit
    return merged.conflicts


async def combine(context: Context) -> Candidate | None:
    """The merged work, past the gate. None means that it went back to a worker."""
    run = context.run
    pile = await stack(context, run.jobs)
    if job := pile.conflicted:
        paths = ", ".join(await rebase(context, job, pile.head))
        message = f"The change conflicts with work that was merged first, in {paths}."
        advice = "That work is in your files now, with markers where the two clash. Keep both aims."
        conflict = Objection(kind=Kind.MERGE_CONFLICT, message=message, evidence=advice)
        await context.record.log(EventKind.HOP_REJECTED, send_back(run, job, [conflict]), job)
        return None
    tree = await context.mirror.tree_of(pile.head)
    fresh = Candidate(base=run.base, tree=tree, commit=pile.head, revision=len(run.amendments))
    candidate = run.candidate
    if not candidate or (candidate.base, candidate.tree) != (fresh.base, fresh.tree):
        candidate = run.candidate = fresh
    if all(job.claim != "done" for job in run.jobs):
        candidate.judgement = None
        return candidate
    if candidate.judgement is None:
        context.record.show("gate on the combined tree")
        scope = run.jobs[0].contract.scope if len(run.jobs) == 1 else WHOLE_REPOSITORY
        judgement = await context.gate.judge(run.base, pile.head, scope=scope)
        candidate.judgement = pending_install(context, judgement)
        proof = len(judgement.proof.fail_to_pass)
        said = f"gate: {judgement.tests_run} tests ran, {proof} prove the change"
        if unshown := [each for each in judgement.differences or () if not each.intended]:
            said += f"; no test shows {describe_difference(unshown[0])}"
        await context.record.log(EventKind.GATED, said)
    if await _sent_back(context, pile, candidate.judgement):
        return None
    last, below = [layer for layer in pile.layers if layer[0].claim == "done"][-1]
    if await sent_back_by_git(context, candidate, last):
        await rebase(context, last, below)
        return None
    return candidate


async def _sent_back(context: Context, pile: Stack, judgement: Judgement) -> bool:
    if not judgement.weighing(Weight.VETO, Weight.HOLD):
        return False
    job, below = await _culprit(context, pile, judgement)
    findings = to_answer_for(context.run, job, judgement)
    if not findings:
        return False
    await rebase(context, job, below)
    told = send_back(context.run, job, [instruction(finding) for finding in findings])
    await context.record.log(EventKind.HOP_REJECTED, told, job)
    return True


async def _culprit(context: Context, pile: Stack, judgement: Judgement) -> tuple[Job, str]:
    """For a veto, the first job whose work turns the stack red. For a hold, its file's owner."""
    layers = [(job, below) for job, below in pile.layers if job.claim == "done"]
    if not judgement.weighing(Weight.VETO):
        files = {hold.file for hold in judgement.weighing(Weight.HOLD)}
        for job, below in layers:
            if files & {each.path for each in await context.mirror.changes(job.start, job.commit)}:
                return job, below
        return layers[-1]
    green, red = 0, len(layers)
    while red - green > 1:
        middle = (green + red) // 2
        part = await context.gate.judge(context.run.base, layers[middle][1], depth=Depth.MERGE)
        green, red = (green, middle) if part.weighing(Weight.VETO) else (middle, red)
    return layers[green]
