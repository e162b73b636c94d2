"""`parse_command` finds a command to the bot in a comment."""

import re
from typing import Literal, get_args

from orchestrator.bot.thread.text import visible

Verb = Literal["fix", "verify", "merge", "approve", "stop", "help"]


def parse_command(body: str, name: str) -> Verb | None:
    """From the first line to start with `@name`, outside quotes and code. Unknown means help."""
    from markdown_it import MarkdownIt  # Slow to import, and only a forge's text needs it.

    if f"@{name.lower()}" not in body.lower():
        return None
    text = visible(body)
    lines = text.split("\n")
    pattern = re.compile(
        rf"\s*@{re.escape(name)}(?:\[bot\])?(?![\w/-])[\s,:]*(?:please\s+)?([\w-]*)", re.IGNORECASE
    )
    for block in MarkdownIt("commonmark").disable("inline").parse(text):
        if block.type != "paragraph_open" or block.level or not block.map:
            continue
        for line in lines[slice(*block.map)]:
            if found := pattern.match(line):
                return next((verb for verb in get_args(Verb) if verb == found[1].lower()), "help")
    return None
