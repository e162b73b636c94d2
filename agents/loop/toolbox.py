"""The toolbox checks each tool call, runs it under the deadline, and checkpoints the files."""

import asyncio
import json
import time
from typing import Any

from agents.loop.events import Called, ToolRefusal
from agents.loop.history import History
from agents.loop.hop_meter import HopMeter
from agents.loop.role import Role
from agents.loop.session import Session
from agents.models.model import Arguments, Block
from agents.prompting import sendable
from agents.tools.artifacts import Artifacts
from agents.tools.forms import fill, schema_of, strictly
from agents.tools.skill import skill_tool
from agents.tools.tool import Tool, ToolError

_MOST_CALLS_IN_A_REPLY = 32
_MEND = "This comes back to you once, so that you can mend it:"


class _Refused(ToolError):
    def __init__(self, check: ToolRefusal, message: str) -> None:
        super().__init__(message)
        self.check = check


class Toolbox:
    def __init__(self, session: Session, role: Role[Any], meter: HopMeter) -> None:
        self._session, self._role, self._meter = session, role, meter
        self._artifacts = Artifacts(session.artifacts)
        skills = session.knowledge.skills
        self._readers = [self._artifacts.tool(), *([skill_tool(skills)] if skills else [])]
        self._tools: dict[str, Tool] = {}
        for tool in (*role.tools, *self._readers, *session.extra_tools):
            if tool.name != role.closing.name:
                self._tools.setdefault(tool.name, tool)

    def definitions(self) -> list[Block]:
        closing = self._role.closing
        last = {"name": closing.name, "description": closing.description}
        # Another program's schema may use keywords that a strict tool cannot have.
        tools = [
            tool.definition if tool in self._session.extra_tools else strictly(tool.definition)
            for tool in self._tools.values()
        ]
        return [*tools, strictly(last | {"input_schema": schema_of(closing.form)})]

    async def run(self, call: Block, earlier: list[Called], history: History) -> Called:
        """`earlier` holds the results of the calls before this one in the same reply."""
        refusal, seconds = None, 0.0
        try:
            if call["name"] == self._role.closing.name:
                await self._check_closing(call["input"], earlier, history)
                output, failed = "Recorded.", False
            else:
                tool = await self._admit(call, len(earlier))
                output, failed, seconds = await self._execute(tool, call["input"])
        except _Refused as refused:
            output, failed, refusal = f"Not run. {refused}", True, refused.check
        workspace = self._session.workspace
        wrote = call["name"] in self._tools and self._tools[call["name"]].writes and not refusal
        return Called(
            id=call["id"],
            tool=call["name"],
            arguments=call["input"],
            output=await self._artifacts.fit(sendable(output) if output.strip() else "(no output)"),
            failed=failed,
            refusal=refusal,
            seconds=seconds,
            tree=await workspace.checkpoint() if wrote else workspace.tree,
        )

    async def _admit(self, call: Block, position: int) -> Tool:
        tool = self._tools.get(call["name"])
        if tool is None:
            names = ", ".join([*self._tools, self._role.closing.name])
            raise _Refused("unknown", f"There is no such tool. The tools are: {names}.")
        try:
            if tool.validate:
                tool.validate(call["input"])
        except ToolError as error:
            raise _Refused("arguments", str(error)) from None
        allowed = self._role.allowed
        if allowed is not None and tool.name not in allowed and tool not in self._readers:
            names = ", ".join([*allowed, self._role.closing.name])
            raise _Refused("contract", f"Your contract allows only these tools: {names}.")
        self._check_budget(position)
        if tool.risky:
            description = f"{tool.name} {json.dumps(call['input'])}"
            if not await self._session.supervisor.permit(
                self._session.agent, call["id"], description
            ):
                raise _Refused(
                    "risk", "A person refused this call. Go on without it, or say why not."
                )
        return tool

    def _check_budget(self, position: int) -> None:
        if self._meter.seconds_left <= 0:
            raise _Refused("budget", "The deadline has passed.")
        if self._meter.out_of_tool_calls:
            closing = self._role.closing.name
            raise _Refused("budget", f"No tool calls are left. Call {closing} now.")
        if position >= _MOST_CALLS_IN_A_REPLY:
            raise _Refused("budget", f"One reply may hold {_MOST_CALLS_IN_A_REPLY} calls at most.")

    async def _execute(self, tool: Tool, arguments: Arguments) -> tuple[str, bool, float]:
        session = self._session
        subject = str(arguments.get("command") or arguments.get("path") or "")
        action = sendable(f"{tool.name} {' '.join(subject[:200].split())}".strip())
        session.supervisor.report(session.agent, self._meter.tally.steps, action, in_tool=True)
        if tool.writes:
            # Waiting for a worktree is not the agent's time.
            await session.workspace.open()
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._meter.seconds_left):
                output, failed = await tool.call(arguments, session.workspace), False
        except ToolError as error:
            output, failed = str(error), True
        except TimeoutError:
            output, failed = "Stopped: the deadline has passed.", True
        return output, failed, time.monotonic() - started

    async def _check_closing(
        self, arguments: Arguments, earlier: list[Called], history: History
    ) -> None:
        closing = self._role.closing
        try:
            result = fill(closing.form, arguments)
            if closing.check:
                await asyncio.to_thread(closing.check, result)
        except ToolError as error:
            raise _Refused("arguments", str(error)) from None
        if any(called.failed for called in earlier):
            raise _Refused("contract", "Another call in this reply failed. Look at that first.")
        standing = await self._session.supervisor.standing(self._session.agent)
        if set(standing.amendments) - set(history.amendments):
            raise _Refused(
                "contract",
                "A person has just added to the goal; see the amendment below. "
                f"Take that into account, then call {closing.name} again.",
            )
        # With no step left to mend it in, a flawed result is better than none.
        if not (standing.stop or self._meter.spent()):
            await self._proofread(result, history)

    async def _proofread(self, result: Any, history: History) -> None:
        closing = self._role.closing
        sent_back = any(
            isinstance(event, Called) and event.tool == closing.name and _MEND in event.output
            for event in history.events
        )
        if sent_back or not closing.proofread:
            return
        if faults := await closing.proofread(result, self._session.workspace):
            again = f"Then call {closing.name} again. That call is taken, even if it is the same."
            raise _Refused("contract", "\n\n".join([_MEND, *faults, again]))
