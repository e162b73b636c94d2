"""This module gives a kind and fields to events that were stored as a bare sentence.

It is the only code that reads an event's text. The patterns describe what is already stored, so
they do not follow changes of wording.
"""

import re

from orchestrator.records.events import EventKind, RunEvent

_SENTENCES = {
    EventKind.ENTERED: r"(?P<state>planning|running|reviewing)$",
    EventKind.PLANNED: r"plan: ",
    EventKind.HOP_REPORTED: (
        r"hop (?P<hop>\d+): (?P<status>done|blocked|already fixed|cannot reproduce): "
    ),
    EventKind.HOP_STARTED: r"hop (?P<hop>\d+): \S+ starts$",
    EventKind.HOP_PASSED: r"hop (?P<hop>\d+) passed its gate$",
    EventKind.HOP_REJECTED: r"hop (?P<hop>\d+) rejected: ",
    EventKind.GATED: r"gate: ",
    EventKind.GATED_AFTER_SETUP: r"gate with the new dependencies: ",
    EventKind.REVIEWED: r"verifier: ",
    EventKind.TARGET_MOVED: r"\S+ has moved, and the change no longer fits it$",
    EventKind.AMENDED: r"goal amended: ",
    EventKind.WARNED: r"warning: ",
    EventKind.STOPPED: r"(?P<state>done|escalated|failed|cancelled): ",
    EventKind.REOPENED: r"(resumed|approved|rejected)\b",
}


def with_kind(event: RunEvent) -> RunEvent:
    if event.kind == EventKind.OTHER:
        for kind, pattern in _SENTENCES.items():
            if found := re.match(pattern, event.text):
                fields = {name: text.replace(" ", "_") for name, text in found.groupdict().items()}
                return RunEvent.model_validate(dict(event) | fields | {"kind": kind})
    return event
