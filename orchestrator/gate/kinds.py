"""This module lists every kind of finding, with its weight and its remedy."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Self

from pydantic import BaseModel, Field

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


VETO, HOLD, QUESTION, NOTE = Weight.VETO, Weight.HOLD, Weight.QUESTION, Weight.NOTE


class Kind(StrEnum):
    """Records and JSON hold a member's name in lower case, and the member equals that string."""

    EMPTY_CHANGE = auto(), VETO, "Commit the change, or name an earlier commit as the base."
    NEWLY_RED = auto(), VETO, "Read its output, and fix the cause."
    NO_REPORT = auto(), VETO, "Remove whatever ends, hangs or silences the test run."
    CHECK_RED = auto(), VETO, "Read the output for the step that failed."
    BUILD_RED = auto(), VETO, "Make it build."
    LINT_RED = auto(), VETO, "Fix what it reports."
    CONFLICT_MARKERS = auto(), VETO, "Finish the merge."
    CREDENTIAL = auto(), VETO, "Revoke it, take it out of the history and read it at run time."
    OUT_OF_SCOPE = auto(), VETO, "Undo the change to this path."
    HIDDEN_BY_CONFIG = auto(), VETO, "Restore the configuration and fix the source."

    TEST_DELETED = auto(), HOLD, "Restore it and fix the source, unless the behaviour is to go."
    TEST_SKIPPED = auto(), HOLD, "Let it run and fix the source, unless the behaviour is to go."
    TEST_WEAKENED = auto(), HOLD, "Restore what it checked, unless that no longer matters."
    PROTECTED_PATH = auto(), HOLD, "Undo this, or have a person approve it."
    DEPENDENCIES_CHANGED = auto(), HOLD, "Do without this, or have a person approve it."
    NOT_INSTALLED = auto(), HOLD, "If you trust it, install it where the check runs and try again."
    SENSES_RUNNER = auto(), HOLD, "Make the code behave the same in tests as in use."
    TAMPERS_WITH_RUNNER = auto(), HOLD, "Leave the runner and its results alone."
    POSSIBLE_CREDENTIAL = auto(), HOLD, "Have a person confirm that it opens nothing real."
    CHECK_STILL_RED = auto(), HOLD, "Make the check pass, or have it write JUnit XML."
    MERGE_CONFLICT = auto(), HOLD, "Merge the base into it."
    DIFF_TOO_LARGE = auto(), HOLD, "Split the change, or have a person approve it."
    UNREAD = auto(), HOLD, "Leave it out, or have a person check it for credentials and approve it."

    UNPROVEN = auto(), QUESTION, "Add a test that fails without the change, or show none can."
    MISSING_NAME_ONLY = auto(), QUESTION, "Show the behaviour through names that the base has."
    COMMENTS_ONLY = auto(), QUESTION, "Confirm that no behaviour was meant to change."
    SPECIAL_CASES_TEST = auto(), QUESTION, "Show that it works for inputs that no test uses."
    TEST_REWRITTEN = auto(), QUESTION, "Confirm that the old expectation was wrong."
    NEW_TEST_SKIPPED = auto(), QUESTION, "Let it run, or show why it cannot."
    COVERAGE_LOST = auto(), QUESTION, "Confirm that this no longer needs testing."
    SOURCE_DELETED = auto(), QUESTION, "Confirm that nothing needs it."
    NO_NAMED_RESULTS = auto(), QUESTION, "Use a supported runner, or have it write JUnit XML."

    UNCHECKED = auto(), NOTE, "Name a test command with --check to have it proven."
    ALREADY_RED = auto(), NOTE, "This does not count against the change."
    TEST_RENAMED = auto(), NOTE, "Nothing needs doing."
    TEST_REMOVED = auto(), NOTE, "Keep it if nothing else covers it."
    FLAKY = auto(), NOTE, "It counts neither for the change nor against it."
    UNPROVEN_HUNK = auto(), NOTE, "Read it with more care, or test it."

    weight: Weight
    advice: str

    def __new__(cls, label: str, weight: Weight, advice: str) -> Self:
        kind = str.__new__(cls, label)
        kind._value_, kind.weight, kind.advice = label, weight, advice
        return kind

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


class Finding(BaseModel, frozen=True, extra="forbid"):
    kind: Kind | str = Field(union_mode="left_to_right")
    """A plain string only if it names no `Kind`, as in a finding that another program made."""
    weight: Weight
    message: str
    file: str | None = None
    line: int | None = None
    evidence: str = ""
    """Test output or source lines. Free of timings and temporary paths where that is possible."""
    test: str | None = Field(default=None, exclude=True, repr=False)
    """The test function that it is about. Only a fresh finding knows: this is never stored."""

    def __eq__(self, other: object) -> bool:
        """A finding equals its stored copy."""
        return isinstance(other, Finding) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.kind, self.message, self.file, self.line, self.evidence))


def arrange(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Heaviest first, in a fixed order, and no more than a reader can use of any one kind."""
    rank: dict[str, int] = {kind: index for index, kind in enumerate(Kind)}
    ordered = sorted(
        set(findings), key=lambda f: (rank[f.kind], f.file or "", f.line or 0, f.message)
    )
    totals = Counter(finding.kind for finding in ordered)
    seen: Counter[str] = Counter()
    kept = []
    for finding in ordered:
        seen[finding.kind] += 1
        if seen[finding.kind] <= MAX_OF_A_KIND:
            kept.append(finding)
        elif seen[finding.kind] == totals[finding.kind]:
            more = totals[finding.kind] - MAX_OF_A_KIND
            kept.append(Kind[finding.kind.upper()].found(f"There are {more} more of this kind."))
    return tuple(kept)
