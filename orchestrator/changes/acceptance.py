"""This module decides which holds a person has accepted, and keeps a record for each ref."""

import difflib
import getpass
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from orchestrator.changes.landing import Acceptance
from orchestrator.gate.findings import Finding, Weight
from orchestrator.gate.kinds import MANUAL, Kind
from worktrees.errors import InputError
from worktrees.git.mirror import Mirror


def acceptable_kinds(names: Iterable[str]) -> frozenset[Kind]:
    """The kinds that `--accept` names. Raises for one that nobody may accept."""
    return frozenset(map(_acceptable, names))


def _acceptable(name: str) -> Kind:
    if name not in set(Kind):
        near = difflib.get_close_matches(name.lower(), list(Kind), n=1)
        hint = f"Did you mean `{near[0]}`?" if near else f"The kinds are in {MANUAL}."
        raise InputError(f"--accept names `{name}`, which is no kind of finding.", hint)
    kind = Kind[name.upper()]
    if kind.weight is Weight.VETO:
        raise InputError(f"`{kind}` is a veto, and a veto cannot be accepted.", kind.advice)
    if kind is Kind.NOT_INSTALLED:
        raise InputError(
            f"`{kind}` stands for tests that could not run, and cannot be accepted.",
            f"`--accept {Kind.DEPENDENCIES_CHANGED}` installs the packages, and runs them.",
        )
    return kind


def person_at_keyboard(mirror: Mirror) -> str:
    """As git knows them, since the operator's `[commit]` name may be a robot's."""
    name, email = mirror.config.identity("committer")
    return (name or getpass.getuser()) + (f" <{email}>" if email else "")


@dataclass(frozen=True)
class Consent:
    """What a person lets through in one round of the queue."""

    approved: Collection[str]
    """Refs whose every hold was accepted, and recorded, before they were queued."""
    kinds: Collection[Kind]
    by: str
    given: dict[str, Acceptance] = field(default_factory=dict)

    def blocking(self, findings: Iterable[Finding], refs: Sequence[str]) -> list[Finding]:
        """A hold of an accepted kind still blocks until `record` has put it down to one ref."""
        return [
            each
            for each in findings
            if each.weight is Weight.VETO
            or (each.weight is Weight.HOLD and not self.covers(each.kind, refs))
        ]

    def covers(self, kind: str, refs: Sequence[str]) -> bool:
        return all(
            ref in self.approved or (ref in self.given and kind in self.given[ref].kinds)
            for ref in refs
        )

    def allows(self, finding: Finding) -> bool:
        return finding.weight is Weight.HOLD and finding.kind in self.kinds

    def record(self, ref: str, findings: Sequence[Finding]) -> list[Finding]:
        """Put the accepted holds down to the ref. Returns the other findings."""
        if accepted := [each for each in findings if self.allows(each)]:
            earlier = self.given[ref].findings if ref in self.given else ()
            self.given[ref] = Acceptance(ref=ref, by=self.by, findings=(*earlier, *accepted))
        return [each for each in findings if each not in accepted]
