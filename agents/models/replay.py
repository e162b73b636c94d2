"""`Replay` is a model that plays back a script, so that the demo needs no key."""

import asyncio
from collections.abc import Mapping, Sequence

from agents.models.model import Arguments, Charge, ModelRequest, Reply

Script = Mapping[tuple[str, str, int], Sequence[tuple[str, Arguments]]]
"""The calls of each conversation, as (tool, arguments), by (contract or "-", role, hop)."""


class Replay:
    def __init__(self, script: Script, pause: float = 0.0) -> None:
        """`pause` is the seconds that each reply takes, so that a person can follow along."""
        self._script = script
        self._pause = pause

    async def warm_up(self) -> None:
        """A script has nothing to load."""

    async def ask(self, request: ModelRequest) -> Reply:
        agent = request.agent
        calls = self._script.get((agent.contract, agent.role, agent.hop), ())
        step = sum(message["role"] == "assistant" for message in request.messages)
        charge = Charge(model="replay")
        if step >= len(calls):
            said = {"type": "text", "text": "The script has nothing more for this conversation."}
            return Reply(content=[said], stop_reason="end_turn", charge=charge)
        await asyncio.sleep(self._pause)
        name, arguments = calls[step]
        call = {"type": "tool_use", "id": f"replay_{step}", "name": name, "input": arguments}
        return Reply(content=[call], stop_reason="tool_use", charge=charge)
