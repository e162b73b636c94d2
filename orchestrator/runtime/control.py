"""These functions apply a person's command to a run. The caller drives any run left active."""

from collections.abc import Mapping
from math import inf

from agents.briefs import Objection
from agents.outcome import Stop, StopReason
from orchestrator.config.limits import Limits
from orchestrator.config.reading import explained
from orchestrator.dispatch.hop_budget import contract_limits
from orchestrator.dispatch.run_budget import token_cap
from orchestrator.flow.planning import describe
from orchestrator.records.events import EventKind, RunEvent
from orchestrator.records.run import ACTIVE, Amendment, Question, Run, State
from orchestrator.runtime.runtime import CANCELLED, Runtime
from worktrees.errors import InputError, MachineError

CANCEL_PATIENCE = 30
_WORDS_IGNORED = (
    "The change was approved as it is, so the words with the approval were only logged. "
    "A rejection with words sends a change back."
)


async def cancel(runtime: Runtime, name: str, *, asked: int | None = None) -> Run:
    """End a run wherever it is, keeping its work. One that is over already is left as it is.

    Here and below, `asked` is the number of the question that the person saw, if that is known.
    """
    run = await runtime.store.runs.get(name)
    if asked is not None:
        _question(run, asked)
    if run.state in ACTIVE:
        await runtime.store.runs.add_order(run.id, "cancel", "")
    # Driving takes up a run whose owner is dead, and it then meets the order at once.
    run = await runtime.wait(run, every=0.1, timeout=CANCEL_PATIENCE)
    if run.state in ACTIVE:
        raise MachineError(
            f"The process that holds run {run.id} does not answer.",
            "The run ends as soon as that process wakes or dies.",
        )
    if run.state == State.ESCALATED:
        async with runtime.editing(run.id) as run:
            if asked is not None:
                _question(run, asked)
            await _end(runtime, run, CANCELLED.stop)
    return run


async def resume(runtime: Runtime, name: str, limits: Mapping[str, object] = {}) -> Run:
    """Take up a run that was orphaned, cancelled or failed, with new limits if they are given.
    One that is done, or waits for a person, is left as it is."""
    async with runtime.editing(name) as run:
        if run.state in (State.DONE, State.ESCALATED):
            return run
        _set_limits(run, {name: value for name, value in limits.items() if value is not None})
        if run.state not in ACTIVE:
            for job in run.jobs:
                if job.stop and job.seconds < job.contract.deadline:
                    job.allow_another_hop()
            await _reopen(runtime, run, "resumed")
    return run


async def approve(runtime: Runtime, name: str, text: str = "", *, asked: int | None = None) -> Run:
    """Say yes to what the run asked. No approval overrides a veto: there it grants another hop."""
    async with runtime.editing(name) as run:
        question = _question(run, asked)
        if question.kind == "call":
            run.permits[question.call_id] = True
        elif question.kind == "plan":
            run.plan_approved = True
        elif question.kind == "change" and run.candidate:
            run.candidate.approved = True
            run.warnings += [_WORDS_IGNORED] * bool(text)
        else:
            _hand_back(run, text)
        if text and question.kind in ("call", "plan"):
            run.amendments.append(Amendment(text=text))
        await _reopen(runtime, run, f"approved {text}".strip())
    return run


async def reject(runtime: Runtime, name: str, text: str = "", *, asked: int | None = None) -> Run:
    """Say no. With a reason, the run goes on to act on it. With none it ends, unless it was only
    one call that it asked about."""
    async with runtime.editing(name) as run:
        question = _question(run, asked)
        if question.kind == "call":
            run.permits[question.call_id] = False
            run.amendments += [Amendment(text=text)] if text else []
        elif not text:
            await _end(runtime, run, Stop(reason=StopReason.USER, detail="Rejected by the user."))
            return run
        elif question.kind == "plan":
            run.setback = f"A person rejected the plan: {text}\n\nIt was:\n{describe(run.jobs)}"
        else:
            _hand_back(run, text)
        await _reopen(runtime, run, f"rejected {text}".strip())
    return run


async def answer(runtime: Runtime, name: str, text: str, *, asked: int | None = None) -> Run:
    """Reply to an escalated run in words. Words alone approve nothing."""
    run = await runtime.store.runs.get(name)
    reply = approve if _question(run, asked).kind == "answer" else reject
    return await reply(runtime, name, text, asked=run.escalations)


def ignores_words(run: Run) -> bool:
    """Whether an approval takes the change as it is, so that words with it are only logged."""
    return bool(run.question and run.question.kind == "change" and run.candidate)


def spent_limits(run: Run, raised: Mapping[str, object] = {}) -> dict[str, float]:
    """The limits that would stop a resumed run at once, each with how much of it is used."""
    limits, progress = _limits_with(run, raised), run.progress
    stopped = [job for job in run.jobs if job.stop]
    used = {
        "max_cost": progress.spend.cost,
        "max_tokens": progress.spend.tokens,
        "max_contract_cost": max(
            (progress.costs.get(j.contract.id, 0) for j in stopped), default=0
        ),
        "deadline": max((job.seconds for job in stopped), default=0),
    }
    caps = limits.model_dump() | {"max_tokens": token_cap(limits, progress.spend)}
    return {name: amount for name, amount in used.items() if amount >= (caps[name] or inf)}


def _question(run: Run, asked: int | None) -> Question:
    if run.state != State.ESCALATED or run.question is None:
        raise InputError(
            f"Run {run.id} is {run.state}, and waits for nobody.",
            f"See `mergewright show {run.id}` for what to do next.",
        )
    if asked not in (None, run.escalations):
        raise InputError(f"Run {run.id} now asks something else.", "Read that, then reply.")
    return run.question


def _hand_back(run: Run, text: str) -> None:
    """A person's words join the goal, so that the verifier reads them too."""
    if text:
        run.amendments.append(Amendment(text=text))
    said = (Objection(kind="answer", message=f"A person replied: {text}"),) if text else ()
    stopped = [job for job in run.jobs if job.stop or job.claim == "cannot_reproduce"]
    for job in stopped or run.jobs[-1:]:
        job.objections = (*said, *(job.objections if job.stop else ()))
        job.allow_another_hop()


def _limits_with(run: Run, changes: Mapping[str, object]) -> Limits:
    with explained(Limits, "A new limit"):
        return Limits.model_validate(run.request.target.limits.model_dump() | dict(changes))


def _set_limits(run: Run, changes: Mapping[str, object]) -> None:
    limits = _limits_with(run, changes)
    target = run.request.target.model_copy(update={"limits": limits})
    run.request = run.request.model_copy(update={"target": target})
    for job in run.jobs:
        terms = contract_limits(limits, job.contract.max_hops)
        job.contract = job.contract.model_copy(update=terms)


async def _reopen(runtime: Runtime, run: Run, told: str) -> None:
    runs = runtime.store.runs
    for order in await runs.orders([run.id]):
        if order.kind == "cancel":
            await runs.drop_order(order)
    run.reopen()
    run.result = None
    await runs.add_event(run.id, RunEvent(kind=EventKind.REOPENED, text=told))


async def _end(runtime: Runtime, run: Run, stop: Stop) -> None:
    run.move(State.CANCELLED)
    run.stop, run.question = stop, None
    event = RunEvent(kind=EventKind.STOPPED, state=run.state, text=f"cancelled: {stop.detail}")
    await runtime.store.runs.add_event(run.id, event)
    if runtime.publishers and (publisher := await runtime.publishers(run.request)):
        await publisher.announce(run)
