"""This module lists every kind of finding, with its weight and its remedy."""

import re
from collections.abc import Iterable
from enum import StrEnum, auto
from itertools import groupby
from typing import Self

from pydantic import BaseModel, Field

from orchestrator.gate.advice import ADVICE

MANUAL = "docs/findings.md"
MAX_OF_A_KIND = 10
MAX_EVIDENCE = 2000
_VARYING = re.compile(r"(?<= at )0x[0-9a-f]+|(?<= in )\d+\.\d+s|(?<=pytest-)\d+(?=/)")


class Weight(StrEnum):
    VETO = "veto"
    """Rejected, whatever a model says."""
    HOLD = "hold"
    """Only a person may accept it."""
    QUESTION = "question"
    """Goes to a person, unless the verifier answers it with evidence."""
    NOTE = "note"

    @property
    def rank(self) -> int:
        """The heaviest is 0."""
        return list(Weight).index(self)


VETO, HOLD, QUESTION, NOTE = Weight.VETO, Weight.HOLD, Weight.QUESTION, Weight.NOTE


class Kind(StrEnum):
    """Records and JSON hold a member's name in lower case, and the member equals that string."""

    EMPTY_CHANGE = auto(), VETO
    NEWLY_RED = auto(), VETO
    NO_REPORT = auto(), VETO
    CHECK_RED = auto(), VETO
    BUILD_RED = auto(), VETO
    LINT_RED = auto(), VETO
    CONFLICT_MARKERS = auto(), VETO
    CREDENTIAL = auto(), VETO
    OUT_OF_SCOPE = auto(), VETO
    HIDDEN_BY_CONFIG = auto(), VETO

    TEST_DELETED = auto(), HOLD
    TEST_SKIPPED = auto(), HOLD
    TEST_WEAKENED = auto(), HOLD
    PROTECTED_PATH = auto(), HOLD
    DEPENDENCIES_CHANGED = auto(), HOLD
    NOT_INSTALLED = auto(), HOLD
    SENSES_RUNNER = auto(), HOLD
    TAMPERS_WITH_RUNNER = auto(), HOLD
    POSSIBLE_CREDENTIAL = auto(), HOLD
    CHECK_STILL_RED = auto(), HOLD
    MERGE_CONFLICT = auto(), HOLD
    DIFF_TOO_LARGE = auto(), HOLD
    UNREAD = auto(), HOLD

    UNPROVEN = auto(), QUESTION
    MISSING_NAME_ONLY = auto(), QUESTION
    COMMENTS_ONLY = auto(), QUESTION
    SPECIAL_CASES_TEST = auto(), QUESTION
    TEST_REWRITTEN = auto(), QUESTION
    NEW_TEST_SKIPPED = auto(), QUESTION
    COVERAGE_LOST = auto(), QUESTION
    SOURCE_DELETED = auto(), QUESTION
    NO_NAMED_RESULTS = auto(), QUESTION
    WEAK_TEST = auto(), QUESTION
    ERROR_SWALLOWED = auto(), QUESTION
    CHECKS_WEAKENED = auto(), QUESTION
    LITTER = auto(), QUESTION
    UNSAFE_CODE = auto(), QUESTION
    API_CHANGED = auto(), QUESTION
    UNTESTED_CODE = auto(), QUESTION
    BEHAVIOUR_CHANGED = auto(), QUESTION

    UNCHECKED = auto(), NOTE
    ALREADY_RED = auto(), NOTE
    TEST_RENAMED = auto(), NOTE
    TEST_REMOVED = auto(), NOTE
    FLAKY = auto(), NOTE
    UNPROVEN_HUNK = auto(), NOTE
    UNTESTED_LINE = auto(), NOTE
    MUTANT_SURVIVED = auto(), NOTE
    UNPARSED = auto(), NOTE

    weight: Weight
    """What it weighs unless the project's policy says otherwise."""
    advice: str
    """What a person can do about it."""
    instruction: str
    """What a worker is told to do about it."""

    def __new__(cls, label: str, weight: Weight) -> Self:
        kind = str.__new__(cls, label)
        kind._value_, kind.weight = label, weight
        kind.advice, kind.instruction = ADVICE[label]
        return kind

    @property
    def anchor(self) -> str:
        """Where the manual explains it."""
        return f"{MANUAL}#{self.label}"

    @property
    def label(self) -> str:
        return self.name.lower()

    def found(
        self, what: str, file: str | None = None, line: int | None = None, evidence: str = ""
    ) -> "Finding":
        return Finding(
            kind=self,
            weight=self.weight,
            message=f"{what} {self.advice}",
            file=file,
            line=line,
            evidence=_VARYING.sub("…", evidence[-MAX_EVIDENCE:]).strip(),
        )


_NEED_NO_ACTION = (Kind.ALREADY_RED, Kind.TEST_RENAMED, Kind.FLAKY)


class Finding(BaseModel, frozen=True, extra="forbid"):
    kind: Kind | str = Field(union_mode="left_to_right")
    """A plain string only if it names no `Kind`, as in a finding that another program made."""
    weight: Weight
    message: str
    """For a person: the fact, then what they can do."""
    file: str | None = None
    line: int | None = None
    evidence: str = ""
    """Test output or source lines. Free of timings and temporary paths where that is possible."""
    test: str | None = Field(default=None, exclude=True, repr=False)
    """The test function that it is about. Only a fresh finding knows: this is never stored."""
    files: tuple[str, ...] = Field(default=(), exclude=True, repr=False)
    """Every file that it is about, where `file` is only the first. Never stored either."""

    @property
    def advice(self) -> str:
        """A kind's own advice is no use where the policy has made it stop a change."""
        if not isinstance(self.kind, Kind):
            return ""
        if self.weight is VETO and self.kind.weight is not VETO:
            return "Nobody can accept it, so have the change reworked."
        if self.weight is not NOTE and self.kind in _NEED_NO_ACTION:
            return "Accept this only if it does no harm."
        return self.kind.advice

    @property
    def fact(self) -> str:
        """The message without its advice."""
        return self.message.removesuffix(f" {self.advice}") if self.advice else self.message

    @property
    def for_worker(self) -> str:
        """The fact, then an instruction. A message that was worded elsewhere stays as it is."""
        if isinstance(self.kind, Kind) and self.fact != self.message:
            return f"{self.fact} {self.kind.instruction}"
        return self.message

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part)

    def __eq__(self, other: object) -> bool:
        """A finding equals its stored copy."""
        return isinstance(other, Finding) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.kind, self.message, self.file, self.line, self.evidence))


def arrange(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Heaviest first, in a fixed order, and no more than a reader can use of any one kind."""
    rank: dict[str, int] = {kind: index for index, kind in enumerate(Kind)}
    ordered = sorted(
        set(findings),
        key=lambda f: (f.weight.rank, rank[f.kind], f.file or "", f.line or 0, f.message),
    )
    kept = []
    for (kind, weight), alike in groupby(ordered, lambda f: (f.kind, f.weight)):
        group = list(alike)
        kept += group[:MAX_OF_A_KIND]
        if more := len(group[MAX_OF_A_KIND:]):
            message = f"There are {more} more of this kind. {group[0].advice}"
            kept.append(Finding(kind=kind, weight=weight, message=message))
    return tuple(kept)
