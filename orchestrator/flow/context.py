"""What each stage of a run works with."""

from dataclasses import dataclass

from agents.briefs import Assignment
from agents.models.model import AgentId
from agents.outcome import Stop, StopReason
from orchestrator.config.limits import Limits
from orchestrator.dispatch.launcher import AgentSpec, Launcher, hop_budget
from orchestrator.flow.record import Ending, Record
from orchestrator.gate.gate import Gate
from orchestrator.records.run import Run
from worktrees.git.mirror import Mirror


class HaltError(Exception):
    """Raised by a stage that ends the run."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.stop.detail)
        self.ending = ending


@dataclass
class Context:
    record: Record
    launcher: Launcher
    failing: tuple[str, ...] = ()
    """Red on the base. Empty until the base check, which agents do not wait for, has ended."""

    @property
    def run(self) -> Run:
        return self.record.run

    @property
    def limits(self) -> Limits:
        return self.run.request.target.limits

    @property
    def mirror(self) -> Mirror:
        return self.launcher.repository.mirror

    @property
    def gate(self) -> Gate:
        return self.launcher.repository.gate

    @property
    def assignment(self) -> Assignment:
        return Assignment(
            issue=self.run.request.issue.text,
            amendments=tuple(amendment.text for amendment in self.run.amendments),
            check=self.run.request.target.project.check,
            failing=self.failing,
            acceptance=self.run.acceptance,
        )

    def spec(self, role: str, hop: int, model: str, tree: str) -> AgentSpec:
        """For an agent that holds no contract."""
        agent = AgentId(run=self.run.id, role=role, hop=hop)
        return AgentSpec(
            agent, model, self.run.base, tree, hop_budget(self.limits), self.limits.deadline
        )

    async def commit(self, tree: str, *parents: str) -> str:
        """A commit of work in progress, kept safe. Making it again gives the same id."""
        commit = await self.mirror.commit(tree, parents, "Work in progress", when=self.run.created)
        await self.launcher.snapshots.keep(commit, commit, *parents)
        return commit

    async def fatal(self, stop: Stop, agent: AgentId) -> Stop | None:
        """The stop that another conversation would meet too, if this was one."""
        if stop.reason in (StopReason.SETUP, StopReason.MODEL_ERROR):
            return stop
        if stop.reason in (StopReason.MONEY, StopReason.TOKENS):
            return (await self.record.standing(agent)).stop
        return None
