"""Compaction writes the recap from which a conversation that grew too long starts again.

The first message, with the issue in it, is always sent again as it was. The recap's facts are
gathered by code, so the model's summary only adds to them, and may fail.
"""

import json
from dataclasses import replace

from agents.loop.events import Asked, Called, Compacted
from agents.loop.history import History
from agents.loop.model_call import ask_aside
from agents.loop.session import Session
from agents.prompting import clipped, render

_TRANSCRIPT_CHARACTERS = 120_000
_LISTED = 20


async def compact(session: Session, history: History, goal: str, seconds: float) -> Compacted:
    summary = Asked()
    if recent := history.events[history.since :]:
        transcript = "\n".join([history.ledger, *map(_line, recent)])
        prompt = render("summary", goal=goal, steps=clipped(transcript, _TRANSCRIPT_CHARACTERS))
        summary = await ask_aside(replace(session, seconds=seconds), "summary", prompt, [])
    calls = [event for event in history.events if isinstance(event, Called)]
    changes = [
        call
        for before, call in zip([None, *calls], calls, strict=False)
        if (call.tool == "edit" and not call.failed) or (before and before.tree != call.tree)
    ]
    ledger = render(
        "ledger",
        amendments=history.amendments,
        summary=summary.text if summary.whole else "",
        changes=list(dict.fromkeys(map(_named, changes)))[-2 * _LISTED :],
        failures=[_line(call, 300) for call in calls if call.failed][-_LISTED // 2 :],
        latest=[_named(call) for call in calls[-_LISTED:]],
        unread=[_line(call, 4_000) for call in _unread(history)],
    )
    return Compacted(ledger=ledger, charge=summary.charge, seconds=summary.seconds)


def _unread(history: History) -> list[Called]:
    """The results of the last round, which the model has not seen."""
    results: list[Called] = []
    for event in reversed(history.events):
        if isinstance(event, Asked):
            break
        results.insert(0, event)
    return results


def _named(call: Called) -> str:
    subject = call.arguments.get("command") or call.arguments.get("path") or call.arguments
    return f"{call.tool}: {' '.join(str(subject).split())[:200]}"


def _line(event: Asked | Called, limit: int = 1_500) -> str:
    if isinstance(event, Asked):
        return clipped(event.text, limit)
    arguments = clipped(json.dumps(event.arguments, ensure_ascii=False), limit)
    return f"> {event.tool} {arguments}\n{clipped(event.output, limit)}"
