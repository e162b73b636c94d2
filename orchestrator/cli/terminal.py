"""Writes to the terminal. Whatever issues, models and repositories say stays plain text."""

import json
import sys

from rich.console import Console
from rich.text import Text

from orchestrator.insight.wording import visible

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

COLOURS = {
    **dict.fromkeys(("done", "accepted", "merged"), "green"),
    **dict.fromkeys(("failed", "rejected", "veto"), "red"),
    **dict.fromkeys(("escalated", "needs_human", "blocked", "orphaned", "hold"), "yellow"),
    **dict.fromkeys(("cancelled", "pending", "note"), "dim"),
}


def plain(text: object, style: str = "") -> Text:
    """The style stays on this text, and does not spread to what is added after it."""
    return Text.styled(visible(str(text)), style)


def one_line(text: object, width: int = 200) -> Text:
    line = " ".join(str(text).split())
    return plain(line if len(line) <= width else line[: width - 1] + "…")


def coloured(word: str) -> Text:
    return plain(word, COLOURS.get(word, "cyan"))


def field(label: str, value: Text | str) -> None:
    """One labelled entry of a summary, with its later lines under its first."""
    text = plain(value) if isinstance(value, str) else value
    for number, line in enumerate(text.split("\n")):
        out.print(plain(f"  {'' if number else label:<9} ", "dim") + line)


def emit(value: object) -> None:
    print(json.dumps(value), file=sys.stdout, flush=True)
