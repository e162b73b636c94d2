"""This module assembles a model's reply from the events of its stream."""

import time
from typing import Any

from pydantic_core import from_json

from agents.models.model import Block

_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class Draft:
    """Unlike the SDK's accumulator, this tells a cut reply from a whole one, keeps the usage of
    either, and parses each call's arguments once instead of at every piece."""

    def __init__(self) -> None:
        self.started = False
        self.received = 0
        self.usage: dict[str, Any] = {}
        self._stop_reason: str | None = None
        self._stop_details: Block = {}
        self._thinking_since: float | None = time.monotonic()
        self._thought = 0.0
        self._blocks: dict[int, Block] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}

    def add(self, event: Block) -> None:
        match event["type"]:
            case "message_start":
                self.started = True
                # The count of output here is a placeholder. The real one comes last, or never.
                self.usage = (event["message"].get("usage") or {}) | {"output_tokens": 0}
            case "content_block_start":
                self._blocks[event["index"]] = block = event["content_block"]
                self._thought = self.thinking_seconds
                self._thinking_since = time.monotonic() if "thinking" in block["type"] else None
            case "content_block_delta" if field := _DELTA_FIELDS.get(event["delta"]["type"]):
                piece = event["delta"][field]
                self._pieces.setdefault((event["index"], field), []).append(piece)
                self.received += len(piece)
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason")
                self._stop_details = event["delta"].get("stop_details") or {}
                counts = (event.get("usage") or {}).items()
                self.usage |= {name: count for name, count in counts if count is not None}

    @property
    def thinking_seconds(self) -> float:
        """The time in which the model may have written tokens that the stream does not show."""
        since = self._thinking_since
        return self._thought + (0.0 if since is None else time.monotonic() - since)

    @property
    def cut_while_thinking(self) -> bool:
        return self._stop_reason is None and self._thinking_since is not None

    def refusal(self, model: str) -> str:
        category = self._stop_details.get("category")
        explanation = " ".join(str(self._stop_details.get("explanation") or "").split())[:500]
        return f"{model} refused{f' ({category})' if category else ''}. {explanation}".strip()

    def finish(self) -> tuple[list[Block], str | None]:
        """The content and the stop reason, which is None unless all of the reply arrived."""
        try:
            for (index, field), pieces in self._pieces.items():
                block, text = self._blocks[index], "".join(pieces)
                if field != "partial_json":
                    # Mends a surrogate pair that was split between two pieces.
                    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                    block[field] = (block.get(field) or "") + text
                elif text:
                    block["input"] = from_json(text.encode(), allow_inf_nan=False)
            content = [block for block in self._blocks.values() if _is_kept(block)]
        except (KeyError, TypeError, ValueError):
            broken = "invalid_tool_call" if self._stop_reason == "tool_use" else self._stop_reason
            return [], broken
        return content, self._stop_reason


def _is_kept(block: Block) -> bool:
    if block["type"] == "tool_use" and not (
        block["id"] and isinstance(block["name"], str) and isinstance(block["input"], dict)
    ):
        raise ValueError("a malformed tool call")
    # The API sends blank text blocks, but refuses to take them back.
    return block["type"] != "text" or bool(block["text"].strip())
