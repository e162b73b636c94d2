"""Each model call is checked against the shared budgets, bound by the deadline, and charged."""

import asyncio
import time
from dataclasses import replace
from functools import partial
from typing import Any

from agents.loop.events import Asked
from agents.loop.history import History, text_block
from agents.loop.hop_meter import HopMeter
from agents.loop.recovery import Recovery
from agents.loop.role import Role
from agents.loop.session import Session
from agents.models.model import Block, Charge, ModelError, ModelRequest
from agents.outcome import Stop, StopReason
from agents.prompting import render

_SIDE_SECONDS = 120
_SIDE_PATIENCE = 3
_SIDE_MAX_TOKENS = 8_000


async def take_turn(
    session: Session,
    role: Role[Any],
    history: History,
    meter: HopMeter,
    recovery: Recovery,
    nudge: str,
) -> Asked:
    """Send the last results, with any notice that is due, and ask for the next move."""
    standing = await session.supervisor.standing(session.agent)
    if standing.stop:
        return Asked(stop=standing.stop)
    amendments = tuple(text for text in standing.amendments if text not in history.amendments)
    passed_on = tuple(render("amendment", amendment=text) for text in amendments)
    wrap_up, warning = meter.nearly_spent(standing.cost_left), recovery.advice or nudge
    note = ""
    # Text after every round of results teaches a model to end its turn and wait for it, and to
    # take a person's real words for an injection.
    if wrap_up or warning or not history.ends_in_results:
        left = meter.cost_left(standing.cost_left)
        facts = {"cost_left": left, "wrap_up": wrap_up, "warning": warning}
        note = render("work_order", role=role, meter=meter, **facts)
    opening = history.opening
    report = partial(session.supervisor.report, session.agent, meter.tally.steps + 1)
    request = ModelRequest(
        agent=session.agent,
        model=opening.model,
        system=[text_block(opening.system)],
        tools=opening.tools,
        messages=history.messages(note, passed_on),
        max_tokens=recovery.max_tokens,
        prefer_fallback=recovery.prefer_fallback,
        waited=recovery.waited,
        waited_for=recovery.waited_for,
        long_waits=meter.long_waits,
        retrying=lambda problem: report(f"retrying: {problem}"),
    )
    report("thinking")
    asked = await _ask(session, request, meter.seconds_left)
    return asked.model_copy(update={"note": note, "amendments": amendments, "passed_on": passed_on})


async def ask_aside(session: Session, role: str, prompt: str, tools: list[Block]) -> Asked:
    """A single question under a role name of its own, whose answer the run can do without."""
    standing = await session.supervisor.standing(session.agent)
    if standing.stop:
        return Asked(stop=standing.stop)
    request = ModelRequest(
        agent=session.agent.model_copy(update={"role": role}),
        model=session.model_id,
        system=[text_block(render("aside"))],
        tools=tools,
        messages=[{"role": "user", "content": [text_block(prompt)]}],
        max_tokens=_SIDE_MAX_TOKENS,
        patience=_SIDE_PATIENCE,
    )
    return await _ask(session, request, min(session.seconds, _SIDE_SECONDS))


async def _ask(session: Session, request: ModelRequest, seconds: float) -> Asked:
    charges: list[Charge] = []
    started = time.monotonic()
    try:
        async with asyncio.timeout(seconds):
            reply = await session.model.ask(replace(request, abandoned=charges.append))
        charges.append(reply.charge)
        asked = Asked(
            content=reply.content,
            stop_reason=reply.stop_reason,
            retries=reply.retries,
            problem=reply.problem,
        )
    except TimeoutError:
        detail = "The deadline passed while waiting for the model."
        asked = Asked(stop=Stop(reason=StopReason.TIME, detail=detail))
    except ModelError as error:
        asked = Asked(fault=error.fault, problem=str(error), retries=error.retries)
    finally:
        for charge in charges:
            await asyncio.shield(session.supervisor.charge(request.agent, charge))
    paid = charges[0] if charges else None
    return asked.model_copy(update={"charge": paid, "seconds": time.monotonic() - started})
