"""`Bisector` tests a stack of refs as a whole, and finds the first one that may not land."""

from dataclasses import dataclass, field

from orchestrator.changes.acceptance import Consent
from orchestrator.changes.landing import Landing, MergeMethod
from orchestrator.changes.packages import (
    changes_dependencies,
    installs_differ,
    pool_of_approved,
    pool_of_base,
    say_which_packages,
)
from orchestrator.changes.repositories import OpenRepository
from orchestrator.changes.stacking import Link
from orchestrator.gate.findings import Finding, Judgement, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.running.comparison import Depth
from worktrees.errors import InputError
from worktrees.pool.pool import Pool
from worktrees.progress import stage

_NO_SETUP = (
    "The dependencies changed, but no `setup` command installs them, so the tests may have run "
    "on the old packages."
)


@dataclass(frozen=True)
class Bisector:
    repository: OpenRepository
    into: str
    consent: Consent
    method: MergeMethod
    under_review: bool
    install: bool
    _awaiting_record: dict[tuple[str, str, bool], Judgement] = field(default_factory=dict)
    """Trees that only accepted holds have stopped. Their commits come again with a new message."""

    async def green_length(self, landing: Landing, chain: list[Link]) -> tuple[int, list[Finding]]:
        """How many links may land, and what the next one breaks."""
        good, bad, blocking = 0, len(chain) + 1, list[Finding]()
        length = len(chain)
        while bad - good > 1:
            # A red test is rerun, in case it is flaky, until it is known to be really red.
            red = not all(map(self.consent.allows, blocking))
            found = await self._test(landing, chain[:length], rerun=not red)
            if found and red and _faults(found).isdisjoint(_faults(blocking)):
                found = await self._test(landing, chain[:length], rerun=True)
            if found:
                bad, blocking = length, found
            else:
                good = length
            length = (good + bad) // 2
        return good, blocking

    async def installs(self, tip: str, commit: str) -> bool:
        """Whether `setup` is to run on this commit."""
        if not self.install:
            return False
        fork = await self.repository.mirror.merge_base(tip, commit) or tip
        return await installs_differ(self.repository.pool, fork, commit)

    async def _test(self, landing: Landing, chain: list[Link], *, rerun: bool) -> list[Finding]:
        gate, base, head = self.repository.gate, landing.commit, chain[-1].commit
        if not await self.repository.mirror.changes(base, head):
            return []
        refs, read = [link.ref for link in chain], await gate.inspect(base, head)
        pool = base_pool = await self._base_pool(base)
        bumps = changes_dependencies(read) and self.consent.covers(Kind.DEPENDENCIES_CHANGED, refs)
        if (bumps and pool.project.setup) or await self.installs(base, head):
            pool = await pool_of_approved(pool, head)
        own = pool is not base_pool
        tested = base, await self.repository.mirror.tree_of(head), own
        async with stage(f"merging {refs[0]}" + (f" and {len(refs) - 1} more" if refs[1:] else "")):
            judgement = self._awaiting_record.get(tested) or await gate.judge(
                base, head, depth=Depth.MERGE, rerun=rerun, pool=pool, base_pool=base_pool
            )
        seen = self._settled(read, chain)
        if (self.install or own) and not bumps:
            seen = {each for each in seen if each.kind is not Kind.DEPENDENCIES_CHANGED}
        findings = [finding for finding in judgement.findings if finding not in seen]
        findings = say_which_packages(findings, pool, own=own)
        blocking = self.consent.blocking(findings, refs)
        if not blocking:
            findings = [each for each in findings if not self.consent.allows(each)]
            landing.findings += [each for each in findings if each not in landing.findings]
            landing.tests_run = judgement.tests_run
            if bumps and not pool.project.setup:
                landing.warnings += [] if _NO_SETUP in landing.warnings else [_NO_SETUP]
        elif all(map(self.consent.allows, blocking)):
            self._awaiting_record[tested] = judgement
        return blocking

    def _settled(self, read: tuple[Finding, ...], chain: list[Link]) -> set[Finding]:
        """Each ref was inspected alone. A batch is not held for, say, the sum of their sizes."""
        holds = {each for each in read if each.weight == Weight.HOLD}
        if self.method is not MergeMethod.REBASE:
            return holds
        # A rebase leaves commits out, so it can bring back an edit that one of them undid.
        return {each for each in holds if each.kind is Kind.DIFF_TOO_LARGE and len(chain) > 1}

    async def _base_pool(self, base: str) -> Pool:
        """The target may have moved to other packages since the repository was opened."""
        pool = self.repository.pool
        if not self.under_review:
            return await pool_of_base(pool, base)
        if pool.project.setup and changes_dependencies(
            await self.repository.gate.inspect(pool.base, base)
        ):
            raise InputError(
                f"{self.into} has moved to dependencies that nobody has approved.",
                "Approve them, and repeat the order.",
            )
        return pool


def _faults(findings: list[Finding]) -> set[tuple[str, str | None, str | None]]:
    """What is wrong and where, in terms that hold from one stack of refs to the next."""
    return {(finding.kind, finding.file, finding.test) for finding in findings}
