"""The merge queue owns every rule for landing, whether `merge`, `fix --into` or the bot asks.

A branch only ever moves to a commit that the gate has passed.
"""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import takewhile

from orchestrator.changes.acceptance import Consent, acceptable_kinds, person_at_keyboard
from orchestrator.changes.bisection import Bisector
from orchestrator.changes.committer import Committer
from orchestrator.changes.landing import Landing, MergeMethod, Refusal, RefusalKind
from orchestrator.changes.packages import NewPackagesError, require_setup
from orchestrator.changes.repositories import OpenRepository
from orchestrator.changes.stacking import Stacker
from orchestrator.concurrency import together
from orchestrator.config.settings import CommitOptions
from orchestrator.gate.kinds import Kind
from worktrees.errors import InputError, OutageError, ProjectError
from worktrees.git.branches import Branches
from worktrees.project import Project

MAX_ROUNDS = 5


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


def check_installing(project: Project, install: bool, accept: Collection[str]) -> bool:
    """Whether `setup` is to run on the refs. New packages land only after a run on them."""
    if Kind.DEPENDENCIES_CHANGED in accept:
        require_setup(project, f"--accept {Kind.DEPENDENCIES_CHANGED} implies --install, which")
        return True
    if install:
        require_setup(project)
    return install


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
    method: MergeMethod = MergeMethod.MERGE
    accept: Collection[str] = ()
    """Kinds of hold that a person accepts in any of the refs. The commit's message says so."""
    accepted_by: str | None = None
    """That person. By default, whoever git takes to be at work."""
    moves: bool = True
    """False leaves the target as it is, for a caller that has a forge make the same merges."""

    @property
    def _stacker(self) -> Stacker:
        options = self.author
        if isinstance(options, tuple):
            options = CommitOptions(name=options[0], email=options[1])
        committer = Committer(self.repository.pool, options, self.into)
        return Stacker(self.repository, committer, self.into, self.method)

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
        install = check_installing(project, self.install, self.accept)
        runs_before = self.repository.gate.check_runs
        for _ in range(MAX_ROUNDS):
            tip = await self.branches.tip(self.into)
            if tip is None:
                raise InputError(f"The branch {self.into} is gone.", "Name one that exists.")
            since, landing = since or tip, Landing(commit=tip)
            own = await self._stacker.own_changes(landing, refs, since, replay)
            bisector = self._bisector(install)
            await self._select(bisector, landing, await self._admit(bisector, landing, own))
            if landing.commit == tip or not self.moves or await self._advance(landing, tip):
                await self._recount(landing, refs)
                landing.check_runs = self.repository.gate.check_runs - runs_before
                return landing
        raise OutageError(
            f"{self.into} moved {MAX_ROUNDS} times while the merge was being tested.",
            "Try again when it is quieter.",
        )

    def _bisector(self, install: bool) -> Bisector:
        kinds = acceptable_kinds(self.accept)
        by = self.accepted_by or (person_at_keyboard(self.repository.mirror) if kinds else "")
        consent = Consent(self.approved, kinds, by)
        return Bisector(
            self.repository, self.into, consent, self.method, self.under_review, install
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
        rewritten = self.method is not MergeMethod.MERGE
        heads = [landing.commit, *(refs[ref] for ref in landing.merged if rewritten)]
        for refusal in list(landing.rejected):
            outside = "rev-list", "-1", refs[refusal.ref], "--not", *heads
            if not await self.repository.mirror.git(*outside):
                landing.rejected.remove(refusal)
                landing.merged.append(refusal.ref)
        order = list(refs)
        landing.merged.sort(key=order.index)
        landing.rejected.sort(key=lambda refusal: order.index(refusal.ref))

    async def _select(self, bisector: Bisector, landing: Landing, refs: dict[str, str]) -> None:
        """Move the landing to the commit that holds every ref that can land, tested as a whole."""
        tip, consent, waiting = landing.commit, bisector.consent, refs
        installing = [ref for ref in refs if await bisector.installs(tip, refs[ref])]

        def goes_alone(ref: str) -> bool:
            """So that `setup` and a person's word cover nothing else that is new."""
            return ref in self.approved or ref in consent.given or ref in installing

        while waiting:
            batch = [*takewhile(lambda ref: not goes_alone(ref), waiting)] or [*waiting][:1]
            if self.repository.gate.policy.needs_whole_gate:  # No ref's tests may serve another.
                batch = batch[:1]
            landed = [refs[ref] for ref in landing.merged if ref in refs]
            chain, refusals = await self._stacker.stack(
                landing.commit, {ref: refs[ref] for ref in batch}, landed, consent.given
            )
            try:
                good, blocking = await bisector.green_length(landing, chain)
            except NewPackagesError as error:
                good, blocking, kind = 0, [], RefusalKind.INSTALL_FAILED
                refusals.append(Refusal(ref=batch[0], reason=error.cause, outcome=kind))
            for link in chain[:good]:
                if link.ref in consent.given and link.commit != landing.commit:
                    landing.accepted.append(consent.given[link.ref])
                if link.commit != landing.commit:
                    landing.onto[link.ref] = landing.commit
                landing.commit = link.commit
                landing.merged.append(link.ref)
            if blocking:
                # A ref that conflicted may have clashed with the culprit alone, so it goes again.
                culprit, batch, refusals = chain[good].ref, [k.ref for k in chain[:good]], []
                # So does the culprit, under a new message, if all that it does is accepted.
                if blocking := consent.record(culprit, blocking):
                    company = "" if landing.commit == tip else "With the earlier refs merged: "
                    refusals.append(Refusal.for_findings(culprit, blocking, company))
                    batch.append(culprit)
            landing.rejected += refusals
            waiting = {ref: commit for ref, commit in waiting.items() if ref not in batch}

    async def _admit(
        self, bisector: Bisector, landing: Landing, refs: Mapping[str, str]
    ) -> dict[str, str]:
        """Settle what needs no test run: refs that are in already, and those the rules refuse."""
        mirror, gate, waiting = self.repository.mirror, self.repository.gate, {}
        tip, consent = landing.commit, bisector.consent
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
            blocking = consent.record(ref, consent.blocking([*seen[0], *seen[1]], [ref]))
            # With `install`, whoever is to accept new packages first learns how the tests fare.
            tested_first = all(each.kind is Kind.DEPENDENCIES_CHANGED for each in blocking)
            if blocking and not (tested_first and await bisector.installs(tip, commit)):
                landing.rejected.append(Refusal.for_findings(ref, blocking))
            else:
                waiting[ref] = commit
        return waiting
