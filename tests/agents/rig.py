"""Runs real agents, on the real SDK and real worktrees, against the local Messages server."""

from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from agents.briefs import Assignment
from agents.contract import Budget, Contract
from agents.knowledge.gathering import Knowledge
from agents.loop.session import Session
from agents.models.client import ModelClient
from agents.models.model import AgentId
from agents.models.options import ModelOptions
from agents.outcome import Stop, StopReason
from agents.protocols import Standing
from agents.tools.tool import Tool
from agents.worker import WorkOrder, work
from tests.servers.messages import MessagesServer, use
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

ASSIGNMENT = Assignment(issue="double(3) gives 9. Keep half() as it is.", check=("pytest -q",))
CONTRACT = Contract(id="fix", goal="double(3) is 6", owner="ada", deadline=600, max_hops=3)
FINISH = use("finish", status="done", summary="Fixed.")


async def _echo(arguments, _):
    return arguments.get("text", "")


ECHO = Tool("echo", "Returns its text, and needs no worktree.", {"type": "object"}, _echo)


def script(*turns):
    """Answer requests with these turns in order, whatever they hold, and then finish."""
    remaining = iter(turns)
    return lambda call: next(remaining, FINISH)


class Crash(Exception):
    pass


class Notebook:
    """A journal that keeps JSON, as the real one does, and can crash before a given step."""

    def __init__(self, records=(), crash_at=None):
        self.records, self.events, self._crash_at = list(records), [], crash_at

    async def step(self, name, kind, action):
        position = len(self.events)
        if position == self._crash_at:
            raise Crash
        if position == len(self.records):
            self.records.append((name, (await action()).model_dump_json()))
        assert self.records[position][0] == name
        self.events.append(kind.model_validate_json(self.records[position][1]))
        return self.events[-1]


class Overseer:
    def __init__(self):
        self.cap, self.amendments, self.allow = 1000.0, (), False
        self.charges, self.requests = [], []

    async def standing(self, agent):
        left = self.cap - sum(charge.cost for charge in self.charges)
        stop = Stop(reason=StopReason.MONEY) if left <= 0 else None
        return Standing(stop=stop, cost_left=left, amendments=self.amendments)

    async def charge(self, agent, charge):
        self.charges.append(charge)

    async def permit(self, agent, call_id, description):
        self.requests.append(description)
        return self.allow

    def report(self, agent, step, action, *, in_tool=False):
        pass


class Desk:
    """A workspace that leases a worktree on first use."""

    def __init__(self, rig):
        self._rig, self.tree, self.worktree = rig, "", None

    async def open(self):
        if not self.worktree:
            pool = await self._rig.pool()
            lease = pool.lease(pool.base, self.tree or None)
            self.worktree = await self._rig.stack.enter_async_context(lease)
        return self.worktree

    async def checkpoint(self):
        return await self.worktree.snapshot()


class Rig:
    def __init__(self, request, stack, server, home):
        self.stack, self.server, self.supervisor = stack, server, Overseer()
        self.sandboxed = False
        self._request, self._home, self._pool = request, home, None
        self.configure()

    def configure(self, **options):
        self.model = ModelClient(ModelOptions(**{"first_wait": 0.001} | options))
        self.stack.push_async_callback(self.model.close)

    async def pool(self):
        if not self._pool:
            mirror = await Mirror.open(str(self._request.getfixturevalue("repo").path), self._home)
            options = SandboxOptions(enabled=self.sandboxed)
            self._pool = await Pool.open(mirror, await mirror.resolve(None), Project(), options)
        return self._pool

    def session(self, respond, role="worker", contract="fix", hop=1, **changes):
        self.server.respond = respond
        session = Session(
            agent=AgentId(run="r1", contract=contract, role=role, hop=hop),
            model=self.model,
            model_id="claude-sonnet-5-6",
            journal=Notebook(),
            workspace=Desk(self),
            supervisor=self.supervisor,
            budget=Budget(),
            seconds=600,
            artifacts=self._home / "artifacts",
            knowledge=Knowledge(),
            extra_tools=[ECHO],
        )
        self.last = replace(session, **changes)
        return self.last

    async def work(self, respond, terms=CONTRACT, assignment=ASSIGNMENT, **changes):
        session = self.session(respond, contract=terms.id, **changes)
        order = WorkOrder(assignment=assignment, contract=terms, hop=session.agent.hop)
        return await work(session, order)

    @property
    def calls(self):
        return self.server.calls

    @property
    def results(self):
        return [event for event in self.last.journal.events if event.kind == "called"]


@asynccontextmanager
async def rigged(request, monkeypatch, home):
    async with AsyncExitStack() as stack:
        server = stack.enter_context(MessagesServer(None, key="test-key"))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test-key")
        yield Rig(request, stack, server, home)
    assert server.violations == []
