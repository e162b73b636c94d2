"""The view tool shows a file or a folder."""

import asyncio
import stat
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field, model_validator

from agents.models.model import Arguments
from agents.protocols import Workspace
from agents.tools.artifacts import PAGE
from agents.tools.files import explain, lines_of, locate, numbered
from agents.tools.forms import ExactForm, fill, schema_of
from agents.tools.tool import Tool, ToolError

if TYPE_CHECKING:
    from worktrees.pool.worktree import Worktree


class Window(ExactForm, frozen=True):
    path: str
    start: int = Field(1, ge=0, description="The first line to show, counted from 1.")
    lines: int = Field(400, gt=0, description="How many lines to show at most.")

    @model_validator(mode="before")
    @classmethod
    def _from_range(cls, value: object) -> object:
        """Models know `view_range` from Anthropic's own editor, where -1 means the last line."""
        match value:
            case {"view_range": [int(first), int(last)], **rest}:
                return rest | {"start": first, "lines": PAGE if last == -1 else last - first + 1}
        return value


def _show(worktree: "Worktree", window: Window) -> str:
    place = locate(worktree, window.path)
    if place.is_folder:
        entries = place.holder.entries(place.path).items()
        names = (name + "/" * stat.S_ISDIR(kind) for name, kind in entries if name != ".git")
        return "\n".join(names)
    lines, start = lines_of(place.read()), max(window.start - 1, 0)
    if not lines:
        return "(empty file)"
    if start >= len(lines):
        raise ToolError(f"{place.name} has only {len(lines)} lines.")
    shown = numbered(lines, start, start + window.lines, PAGE)
    if len(shown) < len(lines):
        shown.append(f"[Lines {start + 1} to {start + len(shown)} of {len(lines)}.]")
    return "\n".join(shown)


async def _view(arguments: Arguments, workspace: Workspace) -> str:
    window = fill(Window, arguments)
    worktree = await workspace.open()
    try:
        return await asyncio.to_thread(_show, worktree, window)
    except OSError as error:
        raise explain(error, window.path) from None


VIEW = Tool(
    name="view",
    description=(
        "Show a text file, each line after its number and a tab, or list a folder. In a large "
        "file, find the line with grep first and view around it."
    ),
    schema=schema_of(Window),
    call=_view,
    validate=partial(fill, Window),
)
