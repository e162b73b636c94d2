"""What agents know about a repository before their first step."""

from pydantic import BaseModel

from skills.loader import Skill


class Knowledge(BaseModel, frozen=True, extra="forbid"):
    instructions: str = ""
    """AGENTS.md and CLAUDE.md, as the base commit has them."""
    skills: tuple[Skill, ...] = ()
    lessons: tuple[str, ...] = ()
    repo_map: str = ""
    warnings: tuple[str, ...] = ()
    """For the user, not for the model."""
