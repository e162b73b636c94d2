"""Assignments and objections tell an agent what the job is and what is wrong with its work."""

from pydantic import BaseModel, Field


class Picture(BaseModel, frozen=True, extra="forbid"):
    """An image that an issue shows."""

    name: str
    """The link or the path, as the issue gives it."""
    media_type: str
    data: str = Field(default="", exclude=True, repr=False)
    """In base64. No record holds it: it is stored once, beside its run."""


class Assignment(BaseModel, frozen=True, extra="forbid"):
    """What every agent of a run shares."""

    issue: str
    amendments: tuple[str, ...] = ()
    """What a person has added to the goal, oldest first."""
    check: tuple[str, ...]
    failing: tuple[str, ...] = ()
    """Tests that are red on the base, where that is known."""
    acceptance: tuple[str, ...] = ()
    pictures: tuple[Picture, ...] = ()
    lost_pictures: tuple[str, ...] = ()
    """For each image of the issue that is not among `pictures`, a sentence that says why."""


class Objection(BaseModel, frozen=True, extra="forbid"):
    """A gate finding, a blocking issue, a conflict, or a person's answer."""

    kind: str
    message: str
    evidence: str = ""
