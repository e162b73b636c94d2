"""`Artifacts` stores output that is too long to show, and lets an agent page through it."""

import asyncio
import hashlib
import re
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import Field

from agents.models.model import Arguments
from agents.prompting import clipped
from agents.protocols import Workspace
from agents.tools.forms import ExactForm, fill, schema_of
from agents.tools.tool import Tool, ToolError

_LONGEST_RESULT = 20_000
PAGE = 18_000
_LONGEST_KEPT = 2_100_000
_MOST_MATCHES = 40


class Page(ExactForm, frozen=True):
    id: str = Field(pattern=r"^[0-9a-f]{12}$")
    offset: int = Field(0, ge=0, description="The character to start from.")
    find: str = Field("", description="List where this text occurs, in place of a page.")


class Artifacts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def fit(self, output: str, limit: int = _LONGEST_RESULT) -> str:
        """The output if it is short, or else its two ends and the way to the rest."""
        if len(output) <= limit:
            return output
        kept = clipped(output, _LONGEST_KEPT)
        name = await asyncio.to_thread(self._keep, kept.encode(errors="replace"))
        return clipped(kept, limit * 2 // 3, f"Use the `artifact` tool on artifact {name}.")

    def tool(self) -> Tool:
        return Tool(
            name="artifact",
            description="Read or search the part of a long result that was left out.",
            schema=schema_of(Page),
            call=self._read,
            validate=partial(fill, Page),
        )

    def _keep(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()[:12]
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / f"{name}.txt").write_bytes(content)
        return name

    async def _read(self, arguments: Arguments, _: Workspace) -> str:
        page = fill(Page, arguments)
        try:
            text = (await asyncio.to_thread((self._folder / f"{page.id}.txt").read_bytes)).decode()
        except FileNotFoundError:
            raise ToolError("There is no such artifact here. Run the command again.") from None
        if page.find:
            return _matches(text, page)
        end = min(page.offset + PAGE, len(text))
        return f"{text[page.offset : end]}\n[Up to offset {end} of {len(text)}.]"


def _matches(text: str, page: Page) -> str:
    found = re.compile(re.escape(page.find)).finditer(text, page.offset)
    lines = []
    for match in islice(found, _MOST_MATCHES):
        start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - 100)
        line = text[start : start + 300].partition("\n")[0]
        lines.append(f"offset {start}: {line}")
    if next(found, None):
        lines.append("[There are more. Search again from a later offset.]")
    return "\n".join(lines) or "That text does not occur."
