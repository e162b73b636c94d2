"""The context holds what each stage of a run works with."""

from dataclasses import dataclass

from agents.briefs import Assignment, Picture
from agents.models.model import AgentId
from agents.outcome import Stop, StopReason
from orchestrator.changes.repositories import OpenRepository
from orchestrator.config.limits import Limits
from orchestrator.config.settings import Settings
from orchestrator.dispatch.adviser import Adviser
from orchestrator.dispatch.hop_budget import hop_budget
from orchestrator.dispatch.launcher import AgentSpec, Launcher
from orchestrator.dispatch.services import Services
from orchestrator.dispatch.workspace import Snapshots
from orchestrator.flow.record import RunRecord
from orchestrator.gate.gate import Gate
from orchestrator.records.ending import Ending
from orchestrator.records.run import Run
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project


class HaltError(Exception):
    """Raised by a stage that ends the run."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.stop.detail)
        self.ending = ending


@dataclass
class Context:
    record: RunRecord
    launcher: Launcher
    failing: tuple[str, ...] = ()
    """Red on the base. Empty until the base check, which agents do not wait for, has ended."""
    pictures: tuple[Picture, ...] = ()

    @property
    def run(self) -> Run:
        return self.record.run

    @property
    def limits(self) -> Limits:
        return self.run.request.target.limits

    @property
    def services(self) -> Services:
        return self.launcher.services

    @property
    def settings(self) -> Settings:
        return self.launcher.settings

    @property
    def project(self) -> Project:
        return self.run.request.target.project

    @property
    def repository(self) -> OpenRepository:
        return self.launcher.repository

    @property
    def pool(self) -> Pool:
        return self.repository.pool

    @property
    def snapshots(self) -> Snapshots:
        return self.launcher.snapshots

    @property
    def adviser(self) -> Adviser:
        return self.launcher.adviser

    @property
    def mirror(self) -> Mirror:
        return self.repository.mirror

    @property
    def gate(self) -> Gate:
        return self.repository.gate

    @property
    def assignment(self) -> Assignment:
        return Assignment(
            issue=self.run.request.issue.text,
            amendments=tuple(amendment.text for amendment in self.run.amendments),
            check=self.project.check,
            failing=self.failing,
            acceptance=self.run.acceptance,
            pictures=self.pictures,
            lost_pictures=self.run.request.issue.lost_pictures,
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
        await self.snapshots.keep(commit, commit, *parents)
        return commit

    async def fatal(self, stop: Stop, agent: AgentId) -> Stop | None:
        """The stop that another conversation would meet too, if this was one."""
        if stop.reason in (StopReason.SETUP, StopReason.MODEL_ERROR):
            return stop
        if stop.reason in (StopReason.MONEY, StopReason.TOKENS):
            return (await self.launcher.meter.standing(agent)).stop
        return None
