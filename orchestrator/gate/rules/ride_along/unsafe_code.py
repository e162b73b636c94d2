"""This rule asks about new code that is unsafe on its face, and about changed access checks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.ride_along.edits import AUXILIARY, CodeEdit, brought
from worktrees.languages.constructs.calls import squeezed
from worktrees.languages.constructs.hazards import access_checks, find_hazards
from worktrees.languages.nodes import line


def check_safety(edits: Sequence[CodeEdit]) -> Iterator[Finding]:
    edits = [
        e for e in edits if e.file.role is FileRole.SOURCE and not AUXILIARY.search(e.file.path)
    ]
    # A hazard that was only edited is as old as before, so they are counted by what they are.
    for edit, hazard in brought(edits, find_hazards, lambda h: h.node, lambda h: h.what):
        if edit.is_product(hazard.node):
            yield edit.found(Kind.UNSAFE_CODE, hazard.what, hazard.node)
    yield from _changed_access_checks(edits)


def _changed_access_checks(edits: Sequence[CodeEdit]) -> Iterator[Finding]:
    """Those that are gone or different, in a function that is still there."""
    kept = Counter(squeezed(check) for edit in edits for check in access_checks(edit.new))
    for edit in edits:
        for check in access_checks(edit.old):
            kept[squeezed(check)] -= 1
            homes = {(s.owner, s.name) for s in edit.old.symbols if line(check) in s.lines}
            now = [s for s in edit.new.symbols if (s.owner, s.name) in homes]
            if kept[squeezed(check)] < 0 and now and now[-1].kind == "function":
                what = f"`{now[-1].name}` no longer refuses access on the same condition."
                yield edit.found(Kind.UNSAFE_CODE, what, now[-1].node)
