"""A change that alters dependencies. `setup` runs on it only once a person has approved it."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from agents.outcome import StopReason
from orchestrator.flow.context import Context, HaltError
from orchestrator.flow.record import Ending
from orchestrator.gate.findings import Judgement, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.state import Candidate, Question
from orchestrator.verification import excusing_new_packages
from worktrees.errors import SetupError


def needs_install(context: Context, judgement: Judgement) -> bool:
    changed = any(each.kind == Kind.DEPENDENCIES_CHANGED.label for each in judgement.findings)
    return changed and bool(context.run.request.target.project.setup)


def pending_install(context: Context, judgement: Judgement) -> Judgement:
    """Tests that only lack a new package are held, not vetoed: `installed` runs them again."""
    if not needs_install(context, judgement):
        return judgement
    findings = tuple(excusing_new_packages(judgement.findings))
    return judgement.model_copy(update={"findings": findings})


@asynccontextmanager
async def installed(context: Context, candidate: Candidate) -> AsyncIterator[Context | None]:
    """The context in which to deliver an accepted change, with the packages that it asks for.

    None means that with those the gate found more than was approved.
    """
    run = context.run
    if not needs_install(context, run.judgement):
        yield context
        return
    await context.gate.baseline(run.base)  # Cached now, so that the base keeps its own packages.
    context.record.show("setup on the approved change")
    target = run.request.target.model_copy(update={"base": candidate.commit})
    async with AsyncExitStack() as held:
        try:
            opening = context.crew.services.sites.open(context.mirror, target)
            site = await held.enter_async_context(opening)
        except SetupError as error:
            candidate.approved = False
            detail = f"The change's dependencies cannot be installed. {error.cause}"
            question = Question(kind="change", text=detail)
            raise HaltError(Ending.because(StopReason.NEEDS_HUMAN, detail, question)) from error
        judgement = await site.gate.judge(run.base, candidate.commit)
        if not _objections(judgement) <= _objections(run.judgement):
            candidate.approved, candidate.review = False, None
        candidate.judgement = judgement
        await context.record.save(f"gate with the new dependencies: {judgement.tests_run} ran")
        there = replace(context, crew=replace(context.crew, site=site))
        yield there if candidate.approved else None


def _objections(judgement: Judgement) -> set[tuple[str, str]]:
    weighty = judgement.weighing(Weight.VETO, Weight.HOLD, Weight.QUESTION)
    return {(each.kind, each.message) for each in weighty}
