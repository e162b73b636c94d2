"""`review_ref` has the verifier review a ref that the gate has judged and that is in no run."""

import secrets

from agents.briefs import Assignment
from agents.knowledge.gathering import gather
from agents.models.model import AgentId
from agents.outcome import StopReason
from orchestrator.changes.repositories import OpenRepository
from orchestrator.changes.verify import Verification
from orchestrator.config.settings import config_folder
from orchestrator.dispatch.hop_budget import hop_budget
from orchestrator.dispatch.launcher import AgentSpec, Launcher
from orchestrator.dispatch.review import ask_verifiers, decide, write_brief
from orchestrator.dispatch.run_budget import RunBudget
from orchestrator.dispatch.services import Services
from orchestrator.dispatch.workspace import Snapshots
from orchestrator.gate.findings import Weight
from orchestrator.records.request import Issue, Target
from orchestrator.records.run import Progress
from worktrees.errors import MachineError
from worktrees.progress import stage


@stage("reviewing")
async def review_ref(
    services: Services,
    repository: OpenRepository,
    target: Target,
    gated: Verification,
    issue: Issue | None,
) -> Verification:
    """With no issue, the commit messages say what the change is for. A veto needs no review."""
    judgement, mirror, settings = gated.judgement, repository.mirror, services.settings
    if judgement.weighing(Weight.VETO):
        return gated
    if issue:
        text = issue.text
    else:
        log = await mirror.git("log", "--no-merges", "--format=%B", f"{gated.base}..{gated.commit}")
        text = f"No issue was given. The change's commit messages say:\n\n{log[:20_000]}"
    name = f"verify-{secrets.token_hex(4)}"
    meter = RunBudget(services.store.ledger, Progress(), target.limits, settings.max_daily_cost)
    skills = config_folder() / "skills"
    knowledge = await gather(mirror, target.base, text, operator_skills=skills, lessons=())
    launcher = Launcher(
        services, repository, Snapshots(services.store, mirror, name), meter, knowledge
    )
    assignment = Assignment(
        issue=text,
        check=target.project.check,
        pictures=issue.pictures if issue else (),
        lost_pictures=issue.lost_pictures if issue else (),
    )
    brief = await write_brief(mirror, gated.base, gated.commit, assignment, judgement)
    spec = AgentSpec(
        agent=AgentId(run=name, role="verifier"),
        model=settings.models.verifier,
        commit=gated.base,
        tree=await mirror.tree_of(gated.commit),
        budget=hop_budget(target.limits),
        seconds=target.limits.deadline,
    )
    try:
        outcomes = await ask_verifiers(launcher, spec, brief)
    finally:
        # Nothing resumes a review, so only its charges are kept.
        await mirror.unpin(name)
        await services.store.runs.delete(name)
    for outcome in outcomes:
        if outcome.stop.reason == StopReason.SETUP:
            raise MachineError(outcome.stop.detail, "`--no-review` needs no model.")
    review = decide(outcomes, brief, settings.review.verifiers)
    return gated.model_copy(update={"review": review, "cost": meter.progress.spend.cost})
