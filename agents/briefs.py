"""Assignments and objections tell an agent what the job is and what is wrong with its work."""

from pydantic import BaseModel


class Assignment(BaseModel, frozen=True, extra="forbid"):
    """What every agent of a run shares."""

    issue: str
    amendments: tuple[str, ...] = ()
    """What a person has added to the goal, oldest first."""
    check: tuple[str, ...]
    failing: tuple[str, ...] = ()
    """Tests that are red on the base, where that is known."""
    acceptance: tuple[str, ...] = ()


class Objection(BaseModel, frozen=True, extra="forbid"):
    """A gate finding, a blocking issue, a conflict, or a person's answer."""

    kind: str
    message: str
    evidence: str = ""
