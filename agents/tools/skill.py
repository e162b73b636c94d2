"""The skill tool loads a skill's text on demand."""

from collections.abc import Sequence
from functools import partial

from pydantic import Field

from agents.models.model import Arguments
from agents.prompting import data
from agents.protocols import Workspace
from agents.tools.forms import ExactForm, fill, schema_of
from agents.tools.tool import Tool, ToolError
from skills.loader import Skill


class Wanted(ExactForm, frozen=True):
    name: str
    file: str = Field("", description="One of the skill's bundled files, in place of its text.")


def skill_tool(skills: Sequence[Skill]) -> Tool:
    by_name = {skill.name: skill for skill in skills}

    async def load(arguments: Arguments, _: Workspace) -> str:
        wanted = fill(Wanted, arguments)
        skill = by_name.get(wanted.name)
        if skill is None:
            raise ToolError(f"There is no such skill. The skills are: {', '.join(by_name)}.")
        files = f"Bundled files: {', '.join(skill.files) or 'none'}."
        text = skill.files.get(wanted.file.removeprefix("./")) if wanted.file else skill.body
        if text is None:
            raise ToolError(f"The skill has no such file. {files}")
        if skill.origin == "repository":
            text = data(text, "skill")
        return f"{text}\n\n{files}" if skill.files and not wanted.file else text

    return Tool(
        name="skill",
        description="Load one of the listed skills, when its description fits what you are doing.",
        schema=schema_of(Wanted),
        call=load,
        validate=partial(fill, Wanted),
    )
