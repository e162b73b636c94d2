"""Reads skills in the Agent Skills format: a folder that holds a SKILL.md."""

from pydantic import BaseModel


class Skill(BaseModel, frozen=True, extra="forbid"):
    name: str
    description: str
    body: str
    files: dict[str, str] = {}
    """The text files beside SKILL.md, by their path inside the skill's folder."""
    origin: str = "package"
    """`repository`, `operator` or `package`."""
