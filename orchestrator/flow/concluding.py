"""A run whose change is delivered is done, whatever happens to it afterwards."""

from agents.outcome import StopReason
from orchestrator.dispatch.workspace import Snapshots
from orchestrator.flow.commit_message import branch_name
from orchestrator.flow.record import RunRecord
from orchestrator.gate.summary import without_proof
from orchestrator.records.ending import Ending
from orchestrator.records.run import Run, State
from worktrees.git.branches import Branches
from worktrees.git.mirror import Mirror


def is_delivered(run: Run) -> bool:
    return run.state == State.REVIEWING and run.result in ("fixed", "unproven")


async def note_delivery(record: RunRecord) -> None:
    record.run.result = "fixed" if record.run.judgement.proof.fail_to_pass else "unproven"
    await record.save()


async def look_for_delivery(record: RunRecord, mirror: Mirror, snapshots: Snapshots) -> None:
    """A cancellation can fall between the move of a branch and the record of that move."""
    run = record.run
    if run.state != State.REVIEWING or run.request.pr or not run.candidate:
        return
    name = run.request.into or run.branch or branch_name(run)
    tip = await Branches(mirror).tip(name)
    ours = tip in (await snapshots.latest()).values()
    if tip and ours and await mirror.tree_of(tip) == run.candidate.tree:
        run.branch, run.commit = name, tip
        await note_delivery(record)


async def conclude(record: RunRecord) -> Ending:
    run = record.run
    for late in run.amendments[run.candidate.revision :] if run.candidate else ():
        await record.warn(f"This came after the change was accepted: {late.text}")
    if run.result == "fixed":
        return Ending.because(StopReason.SUCCESS, "Fixed, with proof.")
    detail = f"Accepted, but unproven: {without_proof(run.judgement)}."
    return Ending.because(StopReason.SUCCESS, detail)
