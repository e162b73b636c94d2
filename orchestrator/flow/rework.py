"""These rules decide when work goes back to its worker for another hop."""

import hashlib
from collections.abc import Sequence

from agents.briefs import Objection
from agents.outcome import Stop, StopReason
from orchestrator.dispatch.hop_budget import BUDGET_STOPS
from orchestrator.gate.findings import Finding, Judgement, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.records.run import Job, JobState, Run


def send_back(run: Run, job: Job, objections: Sequence[Objection]) -> str:
    """Give the contract another hop, unless that is pointless or not allowed. Says what it did."""
    hop, name = job.hops[-1], job.contract.id
    said = sorted((each.kind, each.message) for each in objections)
    hop.fingerprint = hashlib.sha256(ascii((job.tree, said)).encode()).hexdigest()[:16]
    job.objections = hop.objections = tuple(objections)
    # A hop that ended early was not judged, and only carries the earlier findings on.
    if not hop.stop or hop.stop.reason == StopReason.SUCCESS:
        for each in objections:
            run.caught[each.kind] = run.caught.get(each.kind, 0) + 1
    still = " ".join(map(_fact, objections))
    job.state, job.stop = JobState.FAILED, None
    if len(job.hops) >= job.contract.max_hops:
        spent = hop.stop.reason if hop.stop and hop.stop.reason in BUDGET_STOPS else None
        detail = f"Contract {name} is out of hops ({len(job.hops)} used). {still}"
        job.stop = Stop(reason=spent or StopReason.OUT_OF_HOPS, detail=detail)
    elif len(job.hops) > 1 and job.hops[-2].fingerprint == hop.fingerprint:
        detail = f"Contract {name} made no progress: two hops left the same files and findings. "
        job.stop = Stop(reason=StopReason.NO_PROGRESS, detail=detail + still)
    else:
        job.state = JobState.PENDING
    return f"hop {len(job.hops)} rejected: {still}"


def to_answer_for(run: Run, job: Job, judgement: Judgement) -> list[Finding]:
    """Every veto, and each hold once, while there is a hop left to act on it."""
    vetoes = judgement.weighing(Weight.VETO)
    if len(job.hops) >= job.contract.max_hops:
        return vetoes
    holds = [each for each in judgement.weighing(Weight.HOLD) if _key(each) not in run.holds_seen]
    run.holds_seen += map(_key, holds)
    return vetoes + holds


def _fact(objection: Objection) -> str:
    """A person reads this, so the instruction to the worker is left out."""
    kind = next((each for each in Kind if each == objection.kind), None)
    return objection.message.replace(f" {kind.instruction}", "") if kind else objection.message


def _key(hold: Finding) -> str:
    return f"{hold.kind} {hold.file or ''}"
