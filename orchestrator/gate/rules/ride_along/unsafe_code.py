"""This rule asks about new code that is unsafe on its face, and about changed access checks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.ride_along.edits import AUXILIARY, CodeEdit, brought
from worktrees.languages.constructs.access import access_checks
from worktrees.languages.constructs.hazards import find_hazards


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
    before = [(edit, check) for edit in edits for check in access_checks(edit.old)]
    after = [(edit, check) for edit in edits for check in access_checks(edit.new)] if before else []
    lost = Counter(check.form for _, check in before) - Counter(check.form for _, check in after)
    stayed = Counter((edit.file.path, check) for edit, check in after)
    for edit, check in before:
        stayed[edit.file.path, check] -= 1
        if lost[check.form] and stayed[edit.file.path, check] < 0:
            homes = (s for s in edit.new.symbols if (s.owner, s.name) == (check.owner, check.name))
            home = next(homes, None)
            if home and home.kind == "function" and edit.is_product(home.node):
                what = f"`{home.name}` no longer refuses access on the same condition."
                yield edit.found(Kind.UNSAFE_CODE, what, home.node)
