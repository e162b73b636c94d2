"""These types store what the verifiers said of a change."""

from pydantic import BaseModel

from orchestrator.gate.findings import Decision, Finding


class Blocker(BaseModel, frozen=True, extra="forbid"):
    contract: str
    summary: str
    evidence: str
    command: str = ""
    """A shell line that was seen to fail on the reviewed files, and passes once they are mended."""


class SettledQuestion(BaseModel, frozen=True, extra="forbid"):
    """The verifier's answer to the gate's questions of one kind."""

    kind: str
    evidence: str


class Review(BaseModel, frozen=True, extra="forbid"):
    """What the verifiers' verdicts come to."""

    decision: Decision
    blockers: tuple[Blocker, ...] = ()
    doubts: tuple[str, ...] = ()
    """Why a person must look."""
    evidence: str = ""
    confidence: float = 0.0
    remarks: tuple[str, ...] = ()
    """What does not block, but a maintainer should know."""
    answers: tuple[SettledQuestion, ...] = ()

    def answer_to(self, finding: Finding) -> str:
        return next((each.evidence for each in self.answers if each.kind == finding.kind), "")
