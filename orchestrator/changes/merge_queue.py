"""The merge queue owns every rule for landing, whether `merge`, `fix --into` or the bot asks.

A branch only ever moves to a commit that the gate has passed.
"""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import takewhile

from orchestrator.changes.committer import Committer
from orchestrator.changes.landing import Landing, Refusal, RefusalKind
from orchestrator.changes.packages import (
    InstallError,
    changes_dependencies,
    installs_differ,
    pool_of_approved,
    pool_of_base,
    require_setup,
    say_which_packages,
)
from orchestrator.changes.repositories import OpenRepository
from orchestrator.changes.stacking import Link, Stacker
from orchestrator.concurrency import together
from orchestrator.config.settings import CommitOptions
from orchestrator.gate.findings import Finding, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.running.comparison import Depth
from worktrees.errors import InputError, OutageError, ProjectError
from worktrees.git.branches import Branches
from worktrees.pool.pool import Pool
from worktrees.project import Project

MAX_ROUNDS = 5
_BLOCKING = (Weight.VETO, Weight.HOLD)
_NO_SETUP = (
    "The dependencies changed, but no `setup` command installs them, so the tests may have run "
    "on the old packages."
)


async def check_target(
    branches: Branches,
    into: str,
    project: Project,
    *,
    under_review: bool = False,
    unsigned: bool = False,
) -> None:
    """Raise if nothing could land there. The queue asks, and a caller may ask before it spends."""
    if project.check == ("none",) and not under_review:
        raise ProjectError(
            "Nothing lands untested, and the check is `none`.",
            "Give the test command with --check, or as `check` in mergewright.toml.",
        )
    await branches.check_advanceable(into, unsigned=unsigned)


@dataclass(frozen=True)
class MergeQueue:
    repository: OpenRepository
    branches: Branches
    into: str
    author: CommitOptions | tuple[str, str]
    """The operator's `[commit]` settings, or just a name and an address."""
    approved: Collection[str] = ()
    """Refs whose holds a person has accepted."""
    under_review: bool = False
    """The target is a pull request's own branch, which has yet to be approved and merged."""
    install: bool = False
    """A person has asked for `setup` to run on each ref that changes the dependencies."""

    @property
    def _stacker(self) -> Stacker:
        options = self.author
        if isinstance(options, tuple):
            options = CommitOptions(name=options[0], email=options[1])
        committer = Committer(self.repository.pool, options, self.into)
        return Stacker(self.repository, committer, self.into)

    async def land(
        self, refs: Mapping[str, str], *, since: str | None = None, replay: bool = False
    ) -> Landing:
        """`refs` gives each name's commit. Earlier ones win.

        What a ref shares with `since`, by default the target's tip, is no part of its change and
        never lands through it. With `replay`, a ref is one commit, which may be made again on a
        target that lacks its parent.
        """
        project = self.repository.pool.project
        await check_target(self.branches, self.into, project, under_review=self.under_review)
        if self.install:
            require_setup(project)
        runs_before = self.repository.gate.check_runs
        for _ in range(MAX_ROUNDS):
            tip = await self.branches.tip(self.into)
            if tip is None:
                raise InputError(f"The branch {self.into} is gone.", "Name one that exists.")
            since, landing = since or tip, Landing(commit=tip)
            own = await self._stacker.own_changes(landing, refs, since, replay)
            await self._select(landing, await self._admit(tip, own, landing))
            if landing.commit == tip or await self._advance(landing, tip):
                await self._recount(landing, refs)
                landing.check_runs = self.repository.gate.check_runs - runs_before
                return landing
        raise OutageError(
            f"{self.into} moved {MAX_ROUNDS} times while the merge was being tested.",
            "Try again when it is quieter.",
        )

    async def _advance(self, landing: Landing, tip: str) -> bool:
        filters = self.repository.pool.filters
        if self.repository.mirror.config.filters and await self.branches.is_checked_out(self.into):
            self.branches.smudged, left = await filters.for_checkout(tip, landing.commit)
            if left:
                names = shlex.join(left)
                landing.warnings.append(
                    f"These files of your checkout are as git stores them, since their filter "
                    f"could not run here. `rm -- {names} && git restore -- {names}` runs it."
                )
        return await self.branches.advance(self.into, landing.commit, tip)

    async def _recount(self, landing: Landing, refs: Mapping[str, str]) -> None:
        """A refused ref has landed after all if one that mends it was built on top of it."""
        for refusal in list(landing.rejected):
            if await self.repository.mirror.is_ancestor(refs[refusal.ref], landing.commit):
                landing.rejected.remove(refusal)
                landing.merged.append(refusal.ref)
        order = list(refs)
        landing.merged.sort(key=order.index)
        landing.rejected.sort(key=lambda refusal: order.index(refusal.ref))

    async def _select(self, landing: Landing, waiting: dict[str, str]) -> None:
        """Move the landing to the commit that holds every ref that can land, tested as a whole."""
        tip = landing.commit
        # These go alone, so that `setup` runs on nothing else that is new.
        alone = {*self.approved, *[r for r in waiting if await self._installs(tip, waiting[r])]}
        while waiting:
            batch = [*takewhile(lambda ref: ref not in alone, waiting)] or [*waiting][:1]
            if self.repository.gate.policy.demands_proof:  # One ref's must not cover another's.
                batch = batch[:1]
            chain, refusals = await self._stacker.stack(
                landing.commit, {r: waiting[r] for r in batch}
            )
            try:
                good, blocking = await self._green_length(landing, chain)
            except InstallError as error:
                good, blocking, kind = 0, [], RefusalKind.INSTALL_FAILED
                refusals.append(Refusal(ref=batch[0], reason=error.cause, outcome=kind))
            if good:
                landing.commit = chain[good - 1].commit
                landing.merged += [link.ref for link in chain[:good]]
            if blocking:
                company = "" if landing.commit == tip else "With the earlier refs merged: "
                refusals = [Refusal.for_findings(chain[good].ref, blocking, company)]
                # A ref that conflicted may have clashed with the culprit alone, so it goes again.
                batch = [link.ref for link in chain[: good + 1]]
            landing.rejected += refusals
            waiting = {ref: commit for ref, commit in waiting.items() if ref not in batch}

    async def _installs(self, tip: str, commit: str) -> bool:
        if not self.install:
            return False
        fork = await self.repository.mirror.merge_base(tip, commit) or tip
        return await installs_differ(self.repository.pool, fork, commit)

    async def _admit(self, tip: str, refs: Mapping[str, str], landing: Landing) -> dict[str, str]:
        """Settle what needs no test run: refs that are in already, and those the rules refuse."""
        mirror, gate, waiting = self.repository.mirror, self.repository.gate, {}
        for ref, commit in refs.items():
            fork = await mirror.merge_base(tip, commit)
            if fork is None:
                raise InputError(
                    f"{ref} and {self.into} have unrelated histories.",
                    f"Rebase it onto {self.into}, or deepen a shallow clone.",
                )
            if fork == commit:
                landing.merged.append(ref)
                continue
            seen = await together([gate.inspect(fork, commit), gate.inspect_history(tip, commit)])
            blocking = self._blocking([*seen[0], *seen[1]], [ref])
            # With `install`, whoever is to accept new packages first learns how the tests fare.
            tested_first = self.install and all(map(_is_about_packages, blocking))
            if blocking and not (tested_first and await self._installs(tip, commit)):
                landing.rejected.append(Refusal.for_findings(ref, blocking))
            else:
                waiting[ref] = commit
        return waiting

    async def _green_length(self, landing: Landing, chain: list[Link]) -> tuple[int, list[Finding]]:
        """How many links may land, and what the next one breaks. Found by bisection."""
        good, bad, blocking = 0, len(chain) + 1, list[Finding]()
        length = len(chain)
        while bad - good > 1:
            # A red test is rerun, in case it is flaky, until it is known to be really red.
            found = await self._test(landing, chain[:length], rerun=not blocking)
            if found and blocking and _faults(found).isdisjoint(_faults(blocking)):
                found = await self._test(landing, chain[:length], rerun=True)
            if found:
                bad, blocking = length, found
            else:
                good = length
            length = (good + bad) // 2
        return good, blocking

    async def _test(self, landing: Landing, chain: list[Link], *, rerun: bool) -> list[Finding]:
        gate, base, head = self.repository.gate, landing.commit, chain[-1].commit
        if not await self.repository.mirror.changes(base, head):
            return []
        refs, read = [link.ref for link in chain], await gate.inspect(base, head)
        pool = base_pool = await self._base_pool(base)
        bumps = changes_dependencies(read) and all(ref in self.approved for ref in refs)
        if (bumps and pool.project.setup) or await self._installs(base, head):
            pool = await pool_of_approved(pool, head)
        judgement = await gate.judge(
            base, head, depth=Depth.MERGE, rerun=rerun, pool=pool, base_pool=base_pool
        )
        # Each ref was inspected alone. A batch is not held for, say, the sum of their sizes.
        seen = {each for each in read if each.weight == Weight.HOLD}
        if self.install or pool is not base_pool:
            seen = {each for each in seen if bumps or not _is_about_packages(each)}
        findings = [finding for finding in judgement.findings if finding not in seen]
        findings = say_which_packages(findings, pool, own=pool is not base_pool)
        blocking = self._blocking(findings, refs)
        if not blocking:
            landing.findings += [each for each in findings if each not in landing.findings]
            landing.tests_run = judgement.tests_run
            if bumps and not pool.project.setup:
                landing.warnings += [] if _NO_SETUP in landing.warnings else [_NO_SETUP]
        return blocking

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

    def _blocking(self, findings: Collection[Finding], refs: list[str]) -> list[Finding]:
        weights = (Weight.VETO,) if all(ref in self.approved for ref in refs) else _BLOCKING
        return [finding for finding in findings if finding.weight in weights]


def _is_about_packages(finding: Finding) -> bool:
    return finding.kind is Kind.DEPENDENCIES_CHANGED


def _faults(findings: list[Finding]) -> set[tuple[str, str | None, str | None]]:
    """What is wrong and where, in terms that hold from one stack of refs to the next."""
    return {(finding.kind, finding.file, finding.test) for finding in findings}
