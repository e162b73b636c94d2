"""The edit tool changes or creates a file within a contract's scope."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from agents.models.model import Arguments
from agents.protocols import Workspace
from agents.tools.files import Place, explain, lines_of, locate, numbered
from agents.tools.forms import ExactForm, fill, schema_of
from agents.tools.replacing import replace_text
from agents.tools.tool import Tool, ToolError
from worktrees.scope import in_scope

if TYPE_CHECKING:
    from worktrees.pool.worktree import Worktree


class Edit(ExactForm, frozen=True):
    path: str
    old_text: str = Field("", description="The exact text to replace. Omit it to create the file.")
    new_text: str
    replace_all: bool = False


def edit_tool(scope: Sequence[str]) -> Tool:
    async def edit(arguments: Arguments, workspace: Workspace) -> str:
        form = fill(Edit, arguments)
        worktree = await workspace.open()
        try:
            return await asyncio.to_thread(_apply, worktree, form, scope)
        except OSError as error:
            raise explain(error, form.path) from None

    return Tool(
        name="edit",
        description=(
            "Replace old_text with new_text in a file, or create a file, and its folders, from "
            "new_text alone. old_text must match exactly and only once, so include a few lines "
            "around the change. The file's encoding and line endings are kept: always write LF."
        ),
        schema=schema_of(Edit),
        call=edit,
        validate=partial(fill, Edit),
        writes=True,
    )


def _apply(worktree: "Worktree", edit: Edit, scope: Sequence[str]) -> str:
    place = locate(worktree, edit.path)
    if not place.scratch and not in_scope(scope, place.name):
        raise ToolError(
            f"{place.name} is outside your scope ({', '.join(scope) or 'no files'}). Scratch files "
            f"go in {worktree.scratch_inside}. If the goal needs this file, report that as blocked."
        )
    if not edit.old_text:
        return _create(place, edit.new_text)
    before = place.read()
    after, places = replace_text(before, edit.old_text, edit.new_text, everywhere=edit.replace_all)
    if after == before:
        raise ToolError("old_text and new_text are the same, so nothing changed.")
    place.write(after)
    end = places[0] + edit.new_text.count("\n") + 4
    shown = "\n".join(numbered(lines_of(after), places[0] - 3, end, 2_500))
    done = f"Edited {place.name}{' at every match' if len(places) > 1 else ''}:\n{shown}"
    return done + _syntax_warning(place, before, after)


def _create(place: Place, text: str) -> str:
    if place.exists and place.read() and not place.scratch:
        raise ToolError(f"{place.name} exists. Give old_text to change it, or delete it first.")
    place.write(text.encode())
    return f"Created {place.name}." + _syntax_warning(place, b"", text.encode())


def _syntax_warning(place: Place, before: bytes, after: bytes) -> str:
    from worktrees.languages.parsing import parse

    def problem(content: bytes) -> str:
        code = parse(place.name, content.decode("utf-8-sig", errors="replace"))
        return code.problem if code and not code.refusal else ""

    if not (now := problem(after)):
        return ""
    old = " It did not parse before this edit either." if problem(before) else ""
    return f"\nWarning: the file is saved, but it {now}.{old}"
