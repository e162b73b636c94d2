"""A ruling is the stored outcome of one `verify` or one `merge`."""

from typing import Literal

from pydantic import BaseModel

from orchestrator.gate.findings import Decision

PINS = "rulings"
"""In a mirror, the pin `rulings/ID` keeps a ruling's commit, and so its base."""


class Ruling(BaseModel, frozen=True, extra="forbid"):
    """What lists and statistics need. The whole report is stored beside it."""

    id: str
    kind: Literal["verify", "merge"]
    subject: str
    """What was judged: a ref, the working tree, or refs and their target."""
    into: str = ""
    repo: str
    mirror: str
    base: str
    commit: str
    """What was tested. For a merge, where the target then stood."""
    verdict: Decision
    """A merge is accepted if every ref landed."""
    caught: tuple[str, ...] = ()
    """The kinds of finding that stood against it."""
    tests_run: int = 0
    cost: float = 0.0
    created: float
    ended: float

    @property
    def title(self) -> str:
        return f"{self.kind} {self.subject}"
