"""This stage delivers a run's change as a branch, a merge or a pull request."""

from collections.abc import Awaitable, Callable

from pydantic import BaseModel

from agents.outcome import StopReason
from agents.protocols import Journal
from orchestrator.changes.merge_queue import MergeQueue
from orchestrator.flow.commit_message import branch_name
from orchestrator.flow.committing import squash
from orchestrator.flow.context import Context, HaltError
from orchestrator.gate.findings import Weight
from orchestrator.gate.kinds import Kind
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind
from orchestrator.records.run import Candidate, JobState
from worktrees.errors import InputError
from worktrees.git.branches import Branches

# Pushing these does the harm already: a workflow file runs with the repository's secrets.
_UNPUSHABLE = {Kind.PROTECTED_PATH, Kind.POSSIBLE_CREDENTIAL, Kind.UNREAD}


class Written(BaseModel, frozen=True, extra="forbid"):
    value: str | None


async def require_wanted(context: Context) -> None:
    publisher = context.record.publisher
    if publisher and (why := await publisher.withdrawn(context.run)):
        raise HaltError(Ending.because(StopReason.USER, why))


async def deliver(context: Context, candidate: Candidate) -> bool:
    """False means that the target has moved under the work, which must be merged with it anew."""
    run = context.run
    await require_wanted(context)
    if run.request.into:
        commit = await squash(context, candidate.tree, draft=False)
        if not await _land(context, run.request.into, commit, candidate.approved):
            return False
    elif candidate.delivered == run.pushed:
        run.commit = run.pushed
    else:
        commit = await squash(context, candidate.tree, draft=False)
        await _push(context, commit)
        candidate.delivered = commit
    await _publish(context, draft=False)
    return True


async def offer_draft(context: Context) -> None:
    """Show an escalated run's work as a draft pull request, if no veto stands against it."""
    run, gate = context.run, context.gate
    if not (run.request.pr and run.commit) or run.request.into:
        return
    tree = await context.mirror.tree_of(run.commit)
    judged = run.candidate and run.candidate.tree == tree and run.candidate.judgement
    findings = judged.findings if judged else await gate.inspect(run.base, run.commit)
    # In a run of several, a contract's own gate may have vetoed what was then never combined.
    refused = [each for job in run.jobs if job.state == JobState.FAILED for each in job.objections]
    if any(each.weight is Weight.VETO or each.kind in _UNPUSHABLE for each in findings):
        return
    if {each.kind for each in refused} & gate.policy.possible_vetoes:
        return
    await require_wanted(context)
    if not run.pushed or await context.mirror.tree_of(run.pushed) != tree:
        await _push(context, await squash(context, tree, draft=True))
    await _publish(context, draft=True)


async def _branches(context: Context) -> Branches:
    publisher = context.record.publisher
    if publisher is None or not context.run.request.pr:
        return Branches(context.mirror)

    async def header() -> str | None:
        return (await publisher.remote()).auth_header

    return Branches(context.mirror, url=(await publisher.remote()).url, renew=header)


async def _write(
    context: Context, name: str, key: str, action: Callable[[], Awaitable[str | None]]
) -> str | None:
    """One recorded outside write."""
    run = context.run

    async def act() -> Written:
        # Saving fails if another worker has replaced this one, which then publishes nothing.
        await context.record.save()
        return Written(value=await action())

    async def body(journal: Journal) -> Written:
        return await journal.step(name, Written, act)

    context.record.show(name)
    engine = context.services.engine
    return (await engine.once(f"{run.id}/-/{name}/{key}", Written, body)).value


async def _push(context: Context, commit: str) -> None:
    run = context.run

    async def push() -> str:
        branches, name = await _branches(context), run.branch or branch_name(run)
        if await branches.tip("mergewright"):
            name = name.replace("/", "-")  # Git cannot have a branch and a folder of one name.
        if await branches.create(name, commit):
            return name
        if run.pushed and await branches.advance(name, commit, run.pushed):
            return name
        raise InputError(
            f"Someone else has moved the branch {name}, so it was left alone.",
            "Merge the kept work into it yourself.",
        )

    run.branch = await _write(context, "branch", commit, push)
    run.commit = run.pushed = commit


async def _land(context: Context, into: str, commit: str, approved: bool) -> bool:
    run, options = context.run, context.settings.commit
    name = branch_name(run)

    async def land() -> str | None:
        branches = await _branches(context)
        queue = MergeQueue(
            context.repository,
            branches,
            into,
            options,
            [name] if approved else [],
            under_review=run.request.pr,
        )
        landing = await queue.land({name: commit}, since=run.base, replay=True)
        await context.record.warn(*landing.warnings)
        if landing.rejected and not await _has_grown(context, landing.commit):
            raise InputError(f"{into} refused the change.", landing.rejected[0].reason)
        return None if landing.rejected else landing.commit

    if landed := await _write(context, "merge", commit, land):
        run.branch, run.commit = into, landed
        return True
    tip = await (await _branches(context)).tip(into)
    if not tip or not await _has_grown(context, tip):
        raise InputError(f"{into} moved, and was then reset or deleted.", "Merge the kept work.")
    run.base = tip
    await context.record.log(
        EventKind.TARGET_MOVED, f"{into} has moved, and the change no longer fits it"
    )
    return False


async def _has_grown(context: Context, tip: str) -> bool:
    """Whether the work can go on from that tip. The workers' commits hold all of the old base."""
    return tip != context.run.base and await context.mirror.is_ancestor(context.run.base, tip)


async def _publish(context: Context, *, draft: bool) -> None:
    run, publisher = context.run, context.record.publisher
    if publisher and run.request.pr:
        key = f"{run.commit}-{run.escalations}"
        url = await _write(
            context, "pull-request", key, lambda: publisher.publish(run, draft=draft)
        )
        run.pull_request = url or run.pull_request
