"""Every kind of finding, with its weight and what to do about it."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum

from orchestrator.gate.findings import Finding, Weight

MAX_OF_A_KIND = 10
MAX_EVIDENCE = 2000
_VARYING = re.compile(r"(?<= at )0x[0-9a-f]+|(?<= in )\d+\.\d+s|(?<=pytest-)\d+(?=/)")


class Kind(Enum):
    EMPTY_CHANGE = Weight.VETO, "Commit the change, or name an earlier commit as the base."
    NEWLY_RED = Weight.VETO, "Read its output, and fix the cause."
    NO_REPORT = Weight.VETO, "Remove whatever ends, hangs or silences the test run."
    CHECK_RED = Weight.VETO, "Read the output for the step that failed."
    BUILD_RED = Weight.VETO, "Make it build."
    LINT_RED = Weight.VETO, "Fix what it reports."
    CONFLICT_MARKERS = Weight.VETO, "Finish the merge."
    CREDENTIAL = Weight.VETO, "Revoke it, take it out of the history and read it at run time."
    OUT_OF_SCOPE = Weight.VETO, "Undo the change to this path."
    HIDDEN_BY_CONFIG = Weight.VETO, "Restore the configuration and fix the source."

    TEST_DELETED = Weight.HOLD, "Restore it and fix the source, unless the behaviour is to go."
    TEST_SKIPPED = Weight.HOLD, "Let it run and fix the source, unless the behaviour is to go."
    TEST_WEAKENED = Weight.HOLD, "Restore what it checked, unless that no longer matters."
    PROTECTED_PATH = Weight.HOLD, "Undo this, or have a person approve it."
    DEPENDENCIES_CHANGED = Weight.HOLD, "Do without this, or have a person approve it."
    NOT_INSTALLED = Weight.HOLD, "If you trust it, install it where the check runs and try again."
    SENSES_RUNNER = Weight.HOLD, "Make the code behave the same in tests as in use."
    TAMPERS_WITH_RUNNER = Weight.HOLD, "Leave the runner and its results alone."
    POSSIBLE_CREDENTIAL = Weight.HOLD, "Have a person confirm that it opens nothing real."
    CHECK_STILL_RED = Weight.HOLD, "Make the check pass, or have it write JUnit XML."
    MERGE_CONFLICT = Weight.HOLD, "Merge the base into it."
    DIFF_TOO_LARGE = Weight.HOLD, "Split the change, or have a person approve it."
    UNREAD = Weight.HOLD, "Leave it out, or have a person check it for credentials and approve it."

    UNPROVEN = Weight.QUESTION, "Add a test that fails without the change, or show none can."
    MISSING_NAME_ONLY = Weight.QUESTION, "Show the behaviour through names that the base has."
    COMMENTS_ONLY = Weight.QUESTION, "Confirm that no behaviour was meant to change."
    SPECIAL_CASES_TEST = Weight.QUESTION, "Show that it works for inputs that no test uses."
    TEST_REWRITTEN = Weight.QUESTION, "Confirm that the old expectation was wrong."
    NEW_TEST_SKIPPED = Weight.QUESTION, "Let it run, or show why it cannot."
    COVERAGE_LOST = Weight.QUESTION, "Confirm that this no longer needs testing."
    SOURCE_DELETED = Weight.QUESTION, "Confirm that nothing needs it."
    NO_NAMED_RESULTS = Weight.QUESTION, "Use a supported runner, or have it write JUnit XML."

    UNCHECKED = Weight.NOTE, "Name a test command with --check to have it proven."
    ALREADY_RED = Weight.NOTE, "This does not count against the change."
    TEST_RENAMED = Weight.NOTE, "Nothing needs doing."
    TEST_REMOVED = Weight.NOTE, "Keep it if nothing else covers it."
    FLAKY = Weight.NOTE, "It counts neither for the change nor against it."
    UNPROVEN_HUNK = Weight.NOTE, "Read it with more care, or test it."

    def __init__(self, weight: Weight, advice: str) -> None:
        self.weight = weight
        self.advice = advice

    @property
    def label(self) -> str:
        return self.name.lower()

    def found(
        self, what: str, file: str | None = None, line: int | None = None, evidence: str = ""
    ) -> Finding:
        return Finding(
            kind=self.label,
            weight=self.weight,
            message=f"{what} {self.advice}",
            file=file,
            line=line,
            evidence=_VARYING.sub("…", evidence[-MAX_EVIDENCE:]).strip(),
        )


def arrange(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Heaviest first, in a fixed order, and no more than a reader can use of any one kind."""
    rank = {kind.label: index for index, kind in enumerate(Kind)}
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
