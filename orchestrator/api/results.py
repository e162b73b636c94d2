"""The API returns these models. Each one's dump is the object that `--json` prints."""

from typing import Literal

from pydantic import BaseModel, Field

from agents.outcome import StopReason
from orchestrator.changes.landing import Landing
from orchestrator.gate.findings import (
    ChangeKind,
    CoverageCount,
    Decision,
    Difference,
    Finding,
    Judgement,
    MutantCount,
    Proof,
)
from orchestrator.records.run import Review, RunResult, State


class VerifyResult(Judgement, frozen=True):
    id: str | None = None
    """For `mergewright show`. None if the store could not be written."""
    verdict: Decision
    base: str
    commit: str
    """The ref merged with the base: what was tested."""
    review: Review | None = None
    cost: float = 0.0

    @property
    def decision(self) -> Decision:
        """The verdict, and not the gate's word alone."""
        return self.verdict


class MergeResult(Landing):
    id: str | None = None
    into: str = Field(default="", exclude=True)
    """The target branch. Like `start`, it is no part of the JSON."""
    start: str = Field(default="", exclude=True)
    """Where that branch stood before."""


class ContractSummary(BaseModel, frozen=True, extra="forbid"):
    id: str
    goal: str
    owner: str
    deadline: float
    max_hops: int
    scope: tuple[str, ...]
    depends_on: tuple[str, ...]
    hops: int
    state: str


class RunMetrics(BaseModel, frozen=True, extra="forbid"):
    steps: int
    tool_calls: int
    retries: int
    repeated_actions: int
    no_information_gain_steps: int
    cost: float
    llm_calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    unpriced_calls: int
    hops: int
    tests_run: int
    time_to_done: float | None


class FixResult(BaseModel, frozen=True, extra="forbid"):
    id: str
    kind: Literal["fix"] = "fix"
    issue: str
    title: str
    issue_url: str | None
    repo: str
    base: str
    state: State
    live: bool
    orphaned: bool
    reason: str | None
    stop_reason: StopReason | None
    result: RunResult | None
    waiting_for: Literal["plan", "change", "call", "answer"] | None
    branch: str | None
    commit: str | None
    pull_request: str | None
    contracts: tuple[ContractSummary, ...]
    verdict: Decision | None
    change: ChangeKind | None = None
    coverage: CoverageCount | None = None
    mutants: MutantCount | None = None
    differences: tuple[Difference, ...] | None = None
    inputs_compared: int | None = None
    findings: tuple[Finding, ...]
    proof: Proof
    review: Review | None
    amendments: tuple[str, ...]
    warnings: tuple[str, ...]
    metrics: RunMetrics
