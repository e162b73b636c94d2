"""Findings, a proof and a judgement hold what the gate concludes about a change."""

from enum import StrEnum

from pydantic import BaseModel

from orchestrator.gate.kinds import Finding, Weight

__all__ = [
    "ChangeKind",
    "CoverageCount",
    "Decision",
    "Difference",
    "Finding",
    "Judgement",
    "LinesNotRun",
    "LiveMutant",
    "MutantCount",
    "Proof",
    "QuickRun",
    "Shift",
    "Weight",
]


class Decision(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    NEEDS_HUMAN = "needs_human"


class ChangeKind(StrEnum):
    """It follows from the diff and the test results, never from a commit message."""

    FIX = "fix"
    FEATURE = "feature"
    REFACTOR = "refactor"
    INERT = "inert"
    TESTS = "tests"
    DEPENDENCIES = "dependencies"


class Proof(BaseModel, frozen=True, extra="forbid"):
    fail_to_pass: tuple[str, ...] = ()


class Shift(BaseModel, frozen=True, extra="forbid"):
    """A test whose outcome the change altered. None means that the test is not there."""

    test: str
    before: str | None
    after: str | None


class CoverageCount(BaseModel, frozen=True, extra="forbid"):
    """Changed lines that begin a statement, in the files that were measured."""

    changed: int
    run: int


class MutantCount(BaseModel, frozen=True, extra="forbid"):
    tried: int
    killed: int


class LinesNotRun(BaseModel, frozen=True, extra="forbid"):
    file: str
    lines: tuple[int, ...]


class LiveMutant(BaseModel, frozen=True, extra="forbid"):
    file: str
    line: int
    edit: str


class Difference(BaseModel, frozen=True, extra="forbid"):
    """The smallest example of one way in which the old source and the new differ."""

    call: str
    before: str
    after: str
    intended: bool
    """A proving test shows a difference of this kind."""
    test: str = ""
    """That test, or else the one whose call was varied."""


class QuickRun(BaseModel, frozen=True, extra="forbid"):
    """What came of asking for only the tests that reach the change."""

    left_out: int = 0
    """How many of the base's tests did not run."""
    made_map: bool = False
    fallback: str | None = None
    """Why every test ran after all. The judgement is then a whole one."""


class Judgement(BaseModel, frozen=True, extra="forbid"):
    findings: tuple[Finding, ...] = ()
    proof: Proof = Proof()
    shifts: tuple[Shift, ...] = ()
    tests_run: int = 0
    """Those that passed or failed."""
    check_runs: int = 0
    change: ChangeKind | None = None
    """None where the diff and the results do not tell."""
    tests_passed: int | None = None
    """None where it was not counted."""
    tests_skipped: int = 0
    coverage: CoverageCount | None = None
    mutants: MutantCount | None = None
    differences: tuple[Difference, ...] | None = None
    inputs_compared: int | None = None
    """Each is None where it was not measured."""
    lines_not_run: tuple[LinesNotRun, ...] = ()
    live_mutants: tuple[LiveMutant, ...] = ()
    """All of them, where the findings name only the first few."""
    unmeasured: tuple[str, ...] = ()
    """What was left out, and why."""
    quick: QuickRun | None = None
    """None unless a quick judgement was asked for."""

    def weighing(self, *weights: Weight) -> list[Finding]:
        return [finding for finding in self.findings if finding.weight in weights]

    @property
    def decision(self) -> Decision:
        if self.weighing(Weight.VETO):
            return Decision.REJECTED
        if self.weighing(Weight.HOLD, Weight.QUESTION):
            return Decision.NEEDS_HUMAN
        return Decision.ACCEPTED
