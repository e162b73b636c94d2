"""This module writes to the terminal, which in a CI job is the log and the job's summary.

Whatever issues, models and repositories say stays plain text, and loses its secrets.
"""

import json
import logging
import sys

from rich.console import Console
from rich.text import Text

from orchestrator.insight.wording import visible
from orchestrator.secrets.redaction import redact, redact_value

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

COLOURS = {
    **dict.fromkeys(("done", "accepted", "merged"), "green"),
    **dict.fromkeys(("failed", "rejected", "veto"), "red"),
    **dict.fromkeys(("escalated", "needs_human", "blocked", "orphaned", "hold"), "yellow"),
    **dict.fromkeys(("cancelled", "pending", "note"), "dim"),
}


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible(redact(super().format(record)))


if logging.lastResort:  # It prints what libraries log, such as asyncio's stray tracebacks.
    logging.lastResort.setFormatter(_Redacting())


def plain(text: object, style: str = "") -> Text:
    """The style stays on this text, and does not spread to what is added after it."""
    return Text.styled(visible(redact(str(text))), style)


def one_line(text: object, width: int = 200) -> Text:
    line = " ".join(redact(str(text)).split())
    return plain(line if len(line) <= width else line[: width - 1] + "…")


def coloured(word: str) -> Text:
    return plain(word, COLOURS.get(word, "cyan"))


def field(label: str, value: Text | str) -> None:
    """One labelled entry of a summary, with its later lines under its first."""
    text = plain(value) if isinstance(value, str) else value
    for number, line in enumerate(text.split("\n")):
        out.print(plain(f"  {'' if number else label:<9} ", "dim") + line)


def emit(value: object) -> None:
    print(json.dumps(redact_value(value)), file=sys.stdout, flush=True)
