"""This module tells which findings stop a change, and the policy that would let it through."""

from collections.abc import Sequence

from orchestrator.gate.findings import Finding, Judgement, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.policy import is_floor
from worktrees.project import PolicyRule


def stopping(judgement: Judgement) -> list[Finding]:
    """Those that keep a change from being accepted."""
    return [f for f in judgement.findings if f.weight != Weight.NOTE or f.kind is Kind.UNCHECKED]


def beyond_policy(judgement: Judgement) -> list[Finding]:
    """What would stop it under any policy."""
    return [
        each
        for each in stopping(judgement)
        if not isinstance(each.kind, Kind)
        or each.kind is Kind.UNCHECKED
        or is_floor(each.kind, each.file or "")
    ]


def lenient_policy(today: Sequence[PolicyRule], merged: Sequence[Judgement]) -> list[PolicyRule]:
    """Today's rules, with each kind that stopped a commit as a note.

    Nothing is lowered for a commit that would be stopped anyway. A protected path is freed alone.
    """
    found = [each for one in merged if not beyond_policy(one) for each in stopping(one)]
    lowered = {
        ((each.file or "") if each.kind is Kind.PROTECTED_PATH else "", str(each.kind))
        for each in found
    }
    kept = [rule for rule in today if not {("", rule.kind), (rule.glob, rule.kind)} & lowered]
    added = [PolicyRule(glob=glob, kind=kind, weight=Weight.NOTE) for glob, kind in sorted(lowered)]
    globs = list(dict.fromkeys(["", *(rule.glob for rule in (*kept, *added))]))
    return sorted([*kept, *added], key=lambda rule: globs.index(rule.glob))
