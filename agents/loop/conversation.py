"""One loop serves every role: it checks the limits, asks the model, runs tools and records.

All I/O happens inside a journal step, and the code between steps depends only on their results.
So after a crash the same code rebuilds the same conversation without spending again.
"""

from functools import partial
from typing import Generic, TypeVar

from pydantic import BaseModel

from agents.loop.compaction import compact
from agents.loop.events import Asked, Called, Compacted, Opened
from agents.loop.history import History
from agents.loop.hop_meter import HopMeter
from agents.loop.model_call import take_turn
from agents.loop.recovery import Recovery
from agents.loop.repetition import Repetition
from agents.loop.role import Role
from agents.loop.session import Session
from agents.loop.toolbox import Toolbox
from agents.models.model import Fault
from agents.outcome import Outcome, Stop, StopReason
from agents.prompting import render

T = TypeVar("T", bound=BaseModel)


class Conversation(Generic[T]):
    def __init__(self, session: Session, role: Role[T]) -> None:
        self._session, self._role, self._step = session, role, session.journal.step
        self._meter = HopMeter(session.budget, session.seconds)
        self._repetition = Repetition(self._meter.tally)
        self._recovery = Recovery(session.context_tokens)
        self._toolbox = Toolbox(session, role, self._meter)
        self._result: T | None = None

    async def run(self) -> Outcome[T]:
        opening = await self._step("open", Opened, self._open)
        history = History(opening, self._role.assignment.amendments, self._role.images)
        stop = self._meter.spent()
        while stop is None:
            advance = self._compact if self._recovery.must_compact else self._round
            stop = await advance(history) or self._meter.spent()
        tree = self._session.workspace.tree
        return Outcome(stop=stop, result=self._result, tree=tree, tally=self._meter.tally)

    async def _open(self) -> Opened:
        session, role = self._session, self._role
        shared = render("assignment", assignment=role.assignment, knowledge=session.knowledge)
        return Opened(
            agent=session.agent,
            model=session.model_id,
            system=role.system,
            tools=self._toolbox.definitions(),
            message=(shared, role.task),
        )

    async def _round(self, history: History) -> Stop | None:
        brakes = self._meter, self._recovery, self._repetition.nudge
        ask = partial(take_turn, self._session, self._role, history, *brakes)
        asked = await self._step("ask", Asked, ask)
        self._meter.add_reply(asked)
        stop = self._recovery.observe(asked)
        if asked.fault is Fault.PICTURES:
            history.drop_pictures()
        if stop or not asked.whole:
            return stop
        history.add_reply(asked)
        return await self._act(asked, history)

    async def _act(self, asked: Asked, history: History) -> Stop | None:
        closing, results = self._role.closing, list[Called]()
        # The closing call goes last, so that no call beside it is left without a result.
        for call in sorted(asked.calls, key=lambda call: call["name"] == closing.name):
            run = partial(self._toolbox.run, call, results, history)
            called = await self._step("tool", Called, run)
            self._session.workspace.tree = called.tree
            self._meter.add_call(called, closing=called.tool == closing.name)
            history.add_result(called)
            results.append(called)
            if called.tool == closing.name and not called.failed:
                self._result = closing.form.model_validate(called.arguments)
                return Stop(reason=StopReason.SUCCESS)
        return self._repetition.observe(results)

    async def _compact(self, history: History) -> None:
        write = partial(compact, self._session, history, self._role.goal, self._meter.seconds_left)
        compacted = await self._step("compact", Compacted, write)
        self._meter.add_reply(compacted)
        history.restart(compacted)
        self._recovery.compacted()
        self._repetition.forget()
