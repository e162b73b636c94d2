"""This stage runs `setup` on a change to dependencies, but only after a person approves it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agents.outcome import StopReason
from orchestrator.changes.packages import NewPackagesError, changes_dependencies, pool_of_approved
from orchestrator.changes.verify import excusing_new_packages
from orchestrator.flow.context import Context, HaltError
from orchestrator.gate.findings import Judgement, Weight
from orchestrator.gate.rules.untested_packages import (
    check_untested_packages,
    is_waived,
    may_serve_tests,
)
from orchestrator.records.ending import Ending
from orchestrator.records.events import EventKind
from orchestrator.records.run import Candidate, Question


def needs_install(context: Context, judgement: Judgement) -> bool:
    project = context.project
    findings = (
        f for f in judgement.findings if not is_waived(f) or may_serve_tests(f.file, project)
    )
    return changes_dependencies(findings) and bool(project.setup)


def pending_install(context: Context, judgement: Judgement) -> Judgement:
    """Tests that only lack a new package are held, not vetoed: `installed` runs them again."""
    if not needs_install(context, judgement):
        # The queue would hold these in any case, and here a person can still be asked.
        lands = context.run.request.into
        held = check_untested_packages(judgement.findings, context.project) if lands else []
        held = context.gate.policy.weigh(held)
        return judgement.model_copy(update={"findings": (*held, *judgement.findings)})
    findings = tuple(excusing_new_packages(judgement.findings, context.gate.policy))
    return judgement.model_copy(update={"findings": findings})


@asynccontextmanager
async def installed(context: Context, candidate: Candidate) -> AsyncIterator[Context | None]:
    """The context in which to deliver an accepted change, judged on the packages that it asks for.

    None means that with those the gate found more than was approved.
    """
    run = context.run
    if not needs_install(context, run.judgement):
        yield context
        return
    context.record.show("setup on the approved change")
    try:
        pool = await pool_of_approved(context.pool, candidate.commit)
    except NewPackagesError as error:
        candidate.approved = False
        question = Question(kind="change", text=error.cause)
        raise HaltError(Ending.because(StopReason.NEEDS_HUMAN, error.cause, question)) from error
    judgement = await context.gate.judge(run.base, candidate.commit, pool=pool)
    if not _objections(judgement) <= _objections(run.judgement):
        candidate.approved, candidate.review = False, None
    candidate.judgement = judgement
    await context.record.log(
        EventKind.GATED_AFTER_SETUP, f"gate with the new dependencies: {judgement.tests_run} ran"
    )
    yield context if candidate.approved else None


def _objections(judgement: Judgement) -> set[tuple[str, str]]:
    weighty = judgement.weighing(Weight.VETO, Weight.HOLD, Weight.QUESTION)
    return {(each.kind, each.message) for each in weighty}
