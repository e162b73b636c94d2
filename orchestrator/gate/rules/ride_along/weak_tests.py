"""This rule finds new tests that would pass whatever the code returned."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.ride_along.edits import CodeEdit
from worktrees.languages.constructs.claims import Weakness
from worktrees.languages.constructs.strength import StrengthReader
from worktrees.languages.values import DeclaredTest


class RatedTest(NamedTuple):
    edit: CodeEdit
    test: DeclaredTest
    weakness: Weakness | None

    def finding(self) -> Finding:
        what = f"The test `{self.test.name}` {self.weakness.value if self.weakness else ''}."
        return self.edit.found(Kind.WEAK_TEST, what, self.test.node)


def rate_tests(edits: Sequence[CodeEdit]) -> list[RatedTest]:
    """Each test that the change adds or edits."""
    sources = [edit for edit in edits if edit.file.role is FileRole.SOURCE]
    units = {
        symbol.name
        for edit in sources
        for symbol in edit.new.symbols
        if symbol.kind == "function" and edit.is_product(symbol.node) and _edits(edit, symbol.lines)
    }
    rated = []
    for edit in (each for each in edits if each.file.role in (FileRole.TEST, FileRole.SOURCE)):
        if edit.file.role is FileRole.TEST or edit.file.inline_tests_changed:
            reader = StrengthReader(edit.new, units, [each.file.path for each in sources])
            tests = (test for test in edit.new.tests if _edits(edit, test.lines))
            rated += [RatedTest(edit, test, reader.weakness(test)) for test in tests]
    return rated


def check_new_tests(edits: Sequence[CodeEdit]) -> Iterator[Finding]:
    """For a change to tests alone. A smoke test among stronger ones is no fault."""
    known = {test.name for edit in edits for test in edit.old.tests}
    new = [each for each in rate_tests(edits) if each.test.name not in known]
    weak = [each for each in new if each.weakness]
    for each in weak:
        if 2 * len(weak) > len(new) or each.weakness in (Weakness.SWALLOWED, Weakness.MOCKED):
            yield each.finding()


def _edits(edit: CodeEdit, lines: range) -> bool:
    return any(h.new.start < lines.stop - 1 and lines.start <= h.new.stop for h in edit.file.hunks)
