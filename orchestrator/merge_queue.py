"""Lands changes on a branch, which only ever moves to a commit that the gate has passed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from orchestrator.gate.findings import Finding, Weight
from orchestrator.gate.gate import Depth
from orchestrator.sites import Site
from orchestrator.tasks import together
from worktrees.branches import Branches
from worktrees.errors import SetupError
from worktrees.merge import merge

MAX_ROUNDS = 5
_QUOTED = 3
_BLOCKING = (Weight.VETO, Weight.HOLD)


class Refusal(BaseModel, frozen=True, extra="forbid"):
    ref: str
    reason: str
    needs_human: bool = False
    findings: tuple[Finding, ...] = ()


class Landing(BaseModel, extra="forbid"):
    commit: str
    merged: list[str] = []
    rejected: list[Refusal] = []
    check_runs: int = 0
    findings: list[Finding] = []
    """Questions and notes, which are reported and stop nothing."""
    tests_run: int = 0


@dataclass(frozen=True)
class _Link:
    """A ref merged on top of those before it."""

    ref: str
    commit: str


@dataclass(frozen=True)
class MergeQueue:
    site: Site
    branches: Branches
    into: str
    author: tuple[str, str]
    approved: Collection[str] = ()
    """Refs whose holds a person has accepted."""

    async def land(self, refs: Mapping[str, str]) -> Landing:
        """`refs` gives each name's commit. Earlier ones win."""
        await self.branches.check_advanceable(self.into)
        runs_before = self.site.gate.check_runs
        for _ in range(MAX_ROUNDS):
            tip = await self.branches.tip(self.into)
            if tip is None:
                raise SetupError(f"The branch {self.into} is gone.", "Name one that exists.")
            landing = await self._select(tip, refs)
            if landing.commit == tip or await self.branches.advance(self.into, landing.commit, tip):
                await self._recount(landing, refs)
                landing.check_runs = self.site.gate.check_runs - runs_before
                return landing
        raise SetupError(
            f"{self.into} moved {MAX_ROUNDS} times while the merge was being tested.",
            "Try again when it is quieter.",
        )

    async def _recount(self, landing: Landing, refs: Mapping[str, str]) -> None:
        """A refused ref has landed after all if one that mends it was built on top of it."""
        for refusal in list(landing.rejected):
            if await self.site.mirror.is_ancestor(refs[refusal.ref], landing.commit):
                landing.rejected.remove(refusal)
                landing.merged.append(refusal.ref)
        order = list(refs)
        landing.merged.sort(key=order.index)
        landing.rejected.sort(key=lambda refusal: order.index(refusal.ref))

    async def _select(self, tip: str, refs: Mapping[str, str]) -> Landing:
        """The commit that holds every ref that can land on `tip`, tested as a whole."""
        landing = Landing(commit=tip)
        waiting = await self._admit(tip, refs, landing)
        while waiting:
            chain, refusals = await self._stack(landing.commit, waiting)
            good, blocking = await self._green_length(landing, chain)
            if good:
                landing.commit = chain[good - 1].commit
                landing.merged += [link.ref for link in chain[:good]]
            if not blocking:
                landing.rejected += refusals
                break
            company = "" if landing.commit == tip else "With the earlier refs merged: "
            landing.rejected.append(_refusal(chain[good].ref, blocking, company))
            # What was refused above may have clashed with the culprit alone, so it goes again.
            settled = {link.ref for link in chain[: good + 1]}
            waiting = {ref: commit for ref, commit in waiting.items() if ref not in settled}
        return landing

    async def _admit(self, tip: str, refs: Mapping[str, str], landing: Landing) -> dict[str, str]:
        """Settle what needs no test run: refs that are in already, and those barred on sight."""
        mirror, gate, waiting = self.site.mirror, self.site.gate, {}
        for ref, commit in refs.items():
            fork = await mirror.merge_base(tip, commit)
            if fork is None:
                raise SetupError(
                    f"{ref} and {self.into} have unrelated histories.",
                    f"Rebase it onto {self.into}, or deepen a shallow clone.",
                )
            if fork == commit:
                landing.merged.append(ref)
                continue
            seen = await together([gate.inspect(fork, commit), gate.inspect_history(tip, commit)])
            if blocking := self._blocking([*seen[0], *seen[1]], [ref]):
                landing.rejected.append(_refusal(ref, blocking))
            else:
                waiting[ref] = commit
        return waiting

    async def _stack(self, head: str, refs: Mapping[str, str]) -> tuple[list[_Link], list[Refusal]]:
        mirror, chain, refusals = self.site.mirror, [], []
        for ref, commit in refs.items():
            if await mirror.is_ancestor(head, commit):
                head = commit
            elif not await mirror.is_ancestor(commit, head):
                merged = await merge(mirror, head, commit)
                if merged.conflicts:
                    reason = f"It conflicts in {', '.join(merged.conflicts[:10])}. "
                    reason += f"Merge {self.into} into it, resolve that, and queue it again."
                    refusals.append(Refusal(ref=ref, reason=reason))
                    continue
                message = f"Merge {ref} into {self.into}"
                head = await mirror.commit(merged.tree, [head, commit], message, author=self.author)
            chain.append(_Link(ref, head))
        return chain, refusals

    async def _green_length(
        self, landing: Landing, chain: list[_Link]
    ) -> tuple[int, list[Finding]]:
        """How many links may land, and what the next one breaks. Found by bisection."""
        good, bad, blocking = 0, len(chain) + 1, list[Finding]()
        length = len(chain)
        while bad - good > 1:
            # A red test is rerun, in case it is flaky, until it is known to be really red.
            found = await self._test(landing, chain[:length], rerun=not blocking)
            if found and blocking and _messages(found).isdisjoint(_messages(blocking)):
                found = await self._test(landing, chain[:length], rerun=True)
            if found:
                bad, blocking = length, found
            else:
                good = length
            length = (good + bad) // 2
        return good, blocking

    async def _test(self, landing: Landing, chain: list[_Link], *, rerun: bool) -> list[Finding]:
        gate, base, head = self.site.gate, landing.commit, chain[-1].commit
        if not await self.site.mirror.changes(base, head):
            return []
        judgement = await gate.judge(base, head, depth=Depth.MERGE, rerun=rerun)
        # Each ref was inspected alone. A batch is not held for, say, the sum of their sizes.
        seen = {each for each in await gate.inspect(base, head) if each.weight == Weight.HOLD}
        findings = [finding for finding in judgement.findings if finding not in seen]
        blocking = self._blocking(findings, [link.ref for link in chain])
        if not blocking:
            landing.findings += [each for each in findings if each not in landing.findings]
            landing.tests_run = judgement.tests_run
        return blocking

    def _blocking(self, findings: Collection[Finding], refs: list[str]) -> list[Finding]:
        weights = (Weight.VETO,) if all(ref in self.approved for ref in refs) else _BLOCKING
        return [finding for finding in findings if finding.weight in weights]


def _messages(findings: list[Finding]) -> set[str]:
    return {finding.message for finding in findings}


def _refusal(ref: str, findings: list[Finding], lead: str = "") -> Refusal:
    said = [finding.message for finding in findings[:_QUOTED]]
    more = [f"There are {len(findings) - _QUOTED} more."] if len(findings) > _QUOTED else []
    return Refusal(
        ref=ref,
        reason=lead + " ".join(said + more),
        needs_human=all(finding.weight == Weight.HOLD for finding in findings),
        findings=tuple(findings),
    )
