"""A story holds all that is known of one run, redacted, for the terminal and pages to render."""

import asyncio
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from orchestrator.gate.findings import Judgement, Shift
from orchestrator.insight.diff import FileDiff, parse_diff
from orchestrator.insight.reports import is_orphaned, job_state, next_steps, run_object
from orchestrator.insight.transcript import Transcript, read_transcript
from orchestrator.records.events import RunEvent
from orchestrator.records.run import ACTIVE, Hop, Job, JobState, Run, Spend, State
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.store import Store
from worktrees.errors import GitError, SetupError
from worktrees.git.objects import Objects

MAX_DIFF_CHARACTERS = 500_000


@dataclass(frozen=True)
class Story:
    run: Run
    live: bool
    events: list[RunEvent]
    patch: str
    patch_note: str
    """Why `patch` is not the whole change, if it is not."""
    spend: dict[str, Spend]
    """By role."""
    transcript: list[Transcript]
    is_judged: bool = False
    """Whether `patch` is what the gate last judged, and not later work."""

    @property
    def state(self) -> str:
        return "orphaned" if is_orphaned(self.run, self.live) else self.run.state.value

    @property
    def seconds(self) -> float | None:
        end = time.time() if self.live else self.run.ended
        return end and end - self.run.created

    @property
    def issue_body(self) -> str:
        """What the issue says beyond its title."""
        issue = self.run.request.issue
        first, _, rest = issue.text.partition("\n")
        return rest.strip("\n") if first.lstrip("# \t").strip() == issue.title else issue.text

    @property
    def files(self) -> list[FileDiff]:
        return parse_diff(self.patch)

    @property
    def judgement_of_patch(self) -> Judgement:
        return self.run.judgement if self.is_judged else Judgement()

    @property
    def tests(self) -> list[Shift]:
        """The tests whose outcome changed, the proof first. The gate saw each of those fail on
        the base's source, even one that is new."""
        proof, shifts = self.run.judgement.proof.fail_to_pass, self.run.judgement.shifts
        proven = [Shift(test=test, before="failed", after="passed") for test in proof]
        return proven + [shift for shift in shifts if shift.test not in proof]

    @property
    def next_steps(self) -> list[tuple[str, str]]:
        itself = f"mergewright show {self.run.id}"
        return [step for step in next_steps(self.run, live=self.live) if step[0] != itself]

    def standing(self, job: Job) -> str:
        """A contract's state. One that was at work when its run stopped is at work no more."""
        at_work = job.state in (JobState.RUNNING, JobState.CHECKING)
        return "interrupted" if at_work and not self.live else job_state(self.run, job)

    def outcome(self, job: Job, hop: Hop) -> str:
        """What came of a hop, in a word or two."""
        if hop.objections:
            return "sent back"
        if hop.ended is None:
            return "running" if self.live else "interrupted"
        if hop is not job.hops[-1] or job.state == JobState.PENDING:
            return "reopened"
        return self.standing(job)

    def as_object(self) -> dict[str, Any]:
        """The object that `status` gives, and more."""
        told = run_object(self.run, live=self.live)
        for contract, job in zip(told["contracts"], self.run.jobs, strict=True):
            contract["history"] = [
                hop.model_dump(mode="json", exclude={"fingerprint"})
                | {"outcome": self.outcome(job, hop)}
                for hop in job.hops
            ]
        return told | {
            "acceptance": self.run.acceptance,
            "tests": [shift.model_dump() for shift in self.tests],
            "diff": self.patch,
            "diff_note": self.patch_note or None,
            "cost_by_role": {role: spend.cost for role, spend in self.spend.items()},
            "events": [
                event.model_dump(include={"text", "contract", "at"}) for event in self.events
            ],
            "next": [{"command": command, "does": does} for command, does in self.next_steps],
        }

    def step_objects(self) -> list[dict[str, Any]]:
        return [
            asdict(step) | {"agent": each.key, "charge": step.charge and step.charge.model_dump()}
            for each in self.transcript
            for step in each.steps
        ]


async def read_story(store: Store, run: Run, redactor: Redactor, *, transcript: bool) -> Story:
    """Without `transcript`, the engine is not even imported."""
    shown = _shown(run)
    patch, note = await read_patch(run.mirror, run.base, shown) if shown else ("", "")
    events = await store.runs.events(run.id)
    run_told, events, patch = await asyncio.to_thread(redactor.value, (run, events, patch))
    conversations = []
    if transcript:
        conversations = await asyncio.to_thread(read_transcript, store.database, run.id, redactor)
    return Story(
        run=run_told,
        live=run.state in ACTIVE and await store.is_live(run.id),
        events=events,
        patch=patch,
        patch_note=note,
        spend=await store.ledger.totals("role", run=run.id),
        transcript=conversations,
        is_judged=bool(patch) and await _is_candidate(run, shown or ""),
    )


def _shown(run: Run) -> str | None:
    # A delivered commit may also hold what others landed meanwhile. The candidate is the change.
    merged = run.state in ACTIVE or (run.state == State.DONE and run.commit)
    return run.candidate.tree if merged and run.candidate else run.commit


async def _is_candidate(run: Run, shown: str) -> bool:
    if not run.candidate or shown in (run.candidate.tree, run.candidate.commit):
        return bool(run.candidate)
    return await Objects(Path(run.mirror)).tree_of(shown) == run.candidate.tree


async def read_patch(mirror: str | None, base: str, new: str) -> tuple[str, str]:
    """The diff, and why it is not whole, if it is not."""
    gone = "", "The diff cannot be shown: this machine's mirror of the repository does not hold it."
    if not (mirror and Path(mirror).is_dir()):
        return gone
    try:
        patch = await Objects(Path(mirror)).diff(base, new)
    except (GitError, SetupError):
        return gone
    if len(patch) <= MAX_DIFF_CHARACTERS:
        return patch, ""
    kept = patch[: patch.rfind("\n", 0, MAX_DIFF_CHARACTERS) + 1]
    return kept, f"Only the first {MAX_DIFF_CHARACTERS:,} characters of the diff are shown."
