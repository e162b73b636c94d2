"""This module reads what a relayed reply cost, be it whole or cut short, streamed or not."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agents.models.model import Block, Charge
from agents.models.options import OPENAI_PREFIX, Price
from agents.models.pricing import charge_for


@dataclass
class ReplyUsage:
    usage: dict[str, Any] = field(default_factory=dict)
    text: str = ""
    tool_calls: int = 0

    def add(self, event: Block) -> None:
        match event:
            case {"type": "message_start", "message": {"usage": dict(usage)}}:
                # Its output count is a placeholder, which would make a cut stream look cheap.
                self.usage |= usage | {"output_tokens": 0}
            case {"type": "message_delta", "usage": dict(usage)}:
                self.usage |= {name: count for name, count in usage.items() if count}
            case {"type": "content_block_start", "content_block": dict(block)}:
                self.add(block)
            case {"type": "response.output_item.done", "item": dict(block)}:
                self.add(block)
            case {"delta": {"text": str(text)}}:
                self.text += text
            case {"type": "text" | "output_text", "text": str(text)}:
                self.text += text
            case {"type": str(kind)} if kind == "tool_use" or kind.endswith("_call"):
                self.tool_calls += 1
            case {"response": {"usage": dict(usage)}}:
                self.usage = usage
            case {"content": list(blocks)} | {"output": list(blocks)}:
                self.usage = event.get("usage") or self.usage
                for block in blocks:
                    self.add(block)


def read_reply(body: bytes) -> ReplyUsage:
    reading = ReplyUsage()
    for event in _events(body):
        reading.add(event)
    return reading


def _events(body: bytes) -> Iterator[Block]:
    whole = body.lstrip().startswith(b"{")
    for line in [body] if whole else body.splitlines():
        if whole or line.startswith(b"data:"):
            with suppress(ValueError):
                yield json.loads(line.removeprefix(b"data:"))


def price_reply(
    api: str, model: str, usage: Block, sent: int, received: int, prices: Mapping[str, Price]
) -> Charge:
    if api == "anthropic":
        return charge_for(model, usage, sent=sent, received=received, prices=prices)
    # OpenAI counts cached tokens among the input, and Anthropic beside it.
    cached = (usage.get("input_tokens_details") or {}).get("cached_tokens") or 0
    fresh = (usage.get("input_tokens") or 0) - cached
    counts = usage | {"input_tokens": fresh, "cache_read_input_tokens": cached}
    # The settings know the model by its prefixed id. A gateway may serve Claude by this API too.
    prefixed = OPENAI_PREFIX + model
    named = model if "claude" in model and prefixed not in prices else prefixed
    charge = charge_for(named, counts, sent=sent, received=received, prices=prices)
    return charge.model_copy(update={"model": model})
