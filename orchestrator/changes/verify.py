"""This module verifies a ref that any person or agent wrote."""

import re

from pydantic import BaseModel

from orchestrator.changes.packages import (
    NewPackagesError,
    installs_differ,
    pool_of_approved,
    say_which_packages,
)
from orchestrator.changes.repositories import OpenRepository
from orchestrator.gate.change_kind import Expectation
from orchestrator.gate.findings import Decision, Finding, Judgement, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.policy import ChangedPaths, Policy
from orchestrator.records.run import Review
from worktrees.errors import InputError, SetupError
from worktrees.git.mirror import Mirror
from worktrees.pool.merge_drivers import merge_with_drivers

_TRUNKS = ("main", "master", "origin/HEAD")
_RED = {Kind.NEWLY_RED, Kind.NO_REPORT, Kind.CHECK_RED, Kind.BUILD_RED}
_NO_PACKAGE = re.compile(
    r"No module named|Cannot find (module|package) '[^./]|no matching package"
    r"|failed to (download|get `)|go: downloading|module lookup disabled"
)


class Verification(BaseModel, frozen=True, extra="forbid"):
    base: str
    commit: str
    """The ref merged with the base: what was tested."""
    judgement: Judgement
    review: Review | None = None
    cost: float = 0.0

    @property
    def verdict(self) -> Decision:
        judgement = self.judgement
        if judgement.weighing(Weight.VETO):
            return Decision.REJECTED
        decision = self.review.decision if self.review else judgement.decision
        # A run marks its branch as unproven. Here there is only the verdict to say so.
        unchecked = any(finding.kind is Kind.UNCHECKED for finding in judgement.findings)
        if decision == Decision.ACCEPTED and (unchecked or judgement.weighing(Weight.HOLD)):
            return Decision.NEEDS_HUMAN
        return decision


async def default_base(mirror: Mirror, ref: str) -> str | None:
    """None, for the checked-out commit, unless that is the ref itself: then the trunk."""
    commit = await mirror.resolve(ref)
    if commit != await mirror.resolve(None):
        return None
    for trunk in _TRUNKS:
        try:
            return trunk if await mirror.resolve(trunk) != commit else None
        except SetupError:
            continue
    return None


async def gate_ref(
    repository: OpenRepository,
    base: str,
    ref: str,
    *,
    expect: Expectation | None = Expectation.FIX,
    install: bool = False,
    quick: bool = False,
) -> Verification:
    """The gate's judgement of what merging the ref into the base would give.

    With `install`, `setup` runs on the change, and each side is tested on its own packages.
    With `quick`, only the tests that reach the change run, so nothing may land on the result.
    """
    mirror, commit = repository.mirror, await repository.mirror.resolve(ref)
    fork = await mirror.merge_base(base, commit)
    if fork is None:
        raise InputError(
            f"{ref} and the base have unrelated histories.",
            "Name the commit that it was written on with --base, or deepen a shallow clone.",
        )
    if fork == commit:
        what = f"The base already holds all of {ref}."
        judgement = Judgement(findings=(Kind.EMPTY_CHANGE.found(what),))
        return Verification(base=base, commit=base, judgement=judgement)
    policy = repository.gate.policy
    findings = list(await repository.gate.inspect_history(base, commit))
    if fork != base:
        merged = await merge_with_drivers(repository.pool, base, commit)
        if merged.conflicts:
            what = f"It conflicts with the base in {', '.join(merged.conflicts[:10])}"
            what += ", so it was judged where it branched off."
            conflict = Kind.MERGE_CONFLICT.found(what, merged.conflicts[0])
            findings += policy.weigh([conflict], ChangedPaths(every=merged.conflicts))
            base = fork
        else:
            commit = await mirror.commit(merged.tree, [base, commit], f"Merge {ref}")
    judgement = await _judge(repository, base, commit, expect, install, quick)
    findings += judgement.findings
    findings.sort(key=lambda finding: finding.weight.rank)
    judgement = judgement.model_copy(update={"findings": tuple(findings)})
    return Verification(base=base, commit=commit, judgement=judgement)


async def _judge(
    repository: OpenRepository,
    base: str,
    commit: str,
    expect: Expectation | None,
    install: bool,
    quick: bool,
) -> Judgement:
    gate, pool = repository.gate, repository.pool
    if own := install and await installs_differ(pool, base, commit):
        try:
            pool = await pool_of_approved(pool, commit)
        except NewPackagesError as error:
            what, _, output = error.cause.partition("\n")
            failure = Kind.BUILD_RED.found(what.removesuffix(":") + ".", evidence=output)
            return Judgement(findings=(failure, *await gate.inspect(base, commit)))
    judgement = await gate.judge(base, commit, expect=expect, pool=pool, quick=quick)
    found = judgement.findings if own else excusing_new_packages(judgement.findings, gate.policy)
    findings = tuple(say_which_packages(found, pool, own=own))
    return judgement.model_copy(update={"findings": findings})


def excusing_new_packages(
    findings: tuple[Finding, ...], policy: Policy | None = None
) -> list[Finding]:
    """Only the base's packages are installed, so a ref that adds one is untested and not wrong.

    Whatever lands a change keeps the veto, which no approval can lift.
    """
    shown = [finding.evidence for finding in findings if finding.kind in _RED and finding.evidence]
    declared = any(finding.kind is Kind.DEPENDENCIES_CHANGED for finding in findings)
    if not (declared and shown and all(map(_NO_PACKAGE.search, shown))):
        return list(findings)
    what = "The tests cannot run without a package that is not installed, so they show nothing."
    others = [finding for finding in findings if finding.kind not in _RED]
    return [
        *others,
        *(policy or Policy()).weigh([Kind.NOT_INSTALLED.found(what, evidence=shown[0])]),
    ]
