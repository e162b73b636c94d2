"""This module puts our text under the headings of a repository's pull request template."""

import re

from orchestrator.bot.thread.text import visible
from worktrees.git.mirror import Mirror

_PATH = re.compile(r"(\.github/|\.gitea/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)
_HEADING = re.compile(r"^(#{1,6} .*)$", re.MULTILINE)
_TOPICS = {
    "proof": r"test|verif|proof",
    "change": r"summary|descri|what|why|overview|motivation|^#+ (proposed )?changes?\b",
}
MAX_TEMPLATE = 8000


async def read_template(mirror: Mirror, commit: str) -> str:
    paths = sorted(filter(_PATH.fullmatch, await mirror.files(commit)))
    data = await mirror.read(commit, paths[0]) if paths else None
    return visible((data or b"").decode(errors="replace"))[:MAX_TEMPLATE]


def fill(template: str, change: str, proof: str) -> str:
    """What fits no heading goes on top. Checklists stay unticked: they are for people."""
    unplaced = {"change": change, "proof": proof}
    parts = _HEADING.split(template)
    for index in range(1, len(parts), 2):
        for topic, pattern in _TOPICS.items():
            if topic in unplaced and re.search(pattern, parts[index], re.IGNORECASE):
                parts[index] += f"\n\n{unplaced.pop(topic)}"
                break
    return "\n\n".join(part.strip() for part in (*unplaced.values(), *parts) if part.strip())
