"""A landing is the merge queue's result: which refs were merged, which were refused, and why."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, Field

from orchestrator.gate.findings import Decision, Finding, Weight

_QUOTED = 3


class MergeMethod(StrEnum):
    MERGE = "merge"
    """A fast-forward where that is possible, and otherwise a merge commit."""
    SQUASH = "squash"
    REBASE = "rebase"


class RefusalKind(StrEnum):
    VETOED = "vetoed"
    HELD = "held"
    CONFLICT = "conflict"
    TARGET_REWRITTEN = "target_rewritten"
    """The ref rests on commits that the target does not have, and would bring them in."""
    INSTALL_FAILED = "install_failed"
    COMMIT_REFUSED = "commit_refused"
    """One of the user's git hooks refuses the commit that would land it."""


class Refusal(BaseModel, frozen=True, extra="forbid"):
    ref: str
    reason: str
    outcome: RefusalKind = RefusalKind.VETOED
    needs_human: bool = False
    findings: tuple[Finding, ...] = ()

    @classmethod
    def for_findings(cls, ref: str, findings: Sequence[Finding], lead: str = "") -> Self:
        said = [finding.message for finding in findings[:_QUOTED]]
        more = [f"There are {len(findings) - _QUOTED} more."] if len(findings) > _QUOTED else []
        held = all(finding.weight == Weight.HOLD for finding in findings)
        return cls(
            ref=ref,
            reason=lead + " ".join(said + more),
            outcome=RefusalKind.HELD if held else RefusalKind.VETOED,
            needs_human=held,
            findings=tuple(findings),
        )


class Acceptance(BaseModel, frozen=True, extra="forbid"):
    """Holds of one ref, which a person let through by naming their kinds."""

    ref: str
    by: str
    findings: tuple[Finding, ...]

    @property
    def kinds(self) -> list[str]:
        return sorted({finding.kind for finding in self.findings})

    @property
    def trailer(self) -> str:
        """The line that the commit's message gains."""
        return f"Accepted-by: {' '.join(self.by.split())} ({', '.join(self.kinds)})"


class Landing(BaseModel, extra="forbid"):
    commit: str
    merged: list[str] = []
    rejected: list[Refusal] = []
    check_runs: int = 0
    findings: list[Finding] = []
    """Questions and notes, which are reported and stop nothing."""
    tests_run: int = 0
    warnings: list[str] = []
    accepted: list[Acceptance] = []
    onto: dict[str, str] = Field({}, exclude=True)
    """For each ref that added a commit, in their order, the commit that it was put on."""

    @property
    def verdict(self) -> Decision:
        if not all(refusal.needs_human for refusal in self.rejected):
            return Decision.REJECTED
        return Decision.NEEDS_HUMAN if self.rejected else Decision.ACCEPTED
