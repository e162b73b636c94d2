"""This module retells the chunks of a Chat Completions stream as the events that `Draft` reads."""

import json
import re
import secrets
from collections.abc import Iterator

from agents.models.model import Block

_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
_ENDS = ("stop", "tool_calls", "eos")
_CALL_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")


class Chunks:
    def __init__(self, body: Block) -> None:
        self._taken = {message.get("tool_call_id") for message in body["messages"]}
        self._started = False
        self._blocks: dict[object, int] = {}
        self._ids: dict[object, object] = {}
        self._refusal = ""
        self._ending: Block = {}

    def events(self, chunk: Block) -> Iterator[Block]:
        if not self._started:
            self._started = True
            yield {"type": "message_start", "message": {}}
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or {}
            self._refusal += delta.get("refusal") or ""
            if text := delta.get("content"):
                yield from self._begin("text", {"type": "text", "text": ""})
                yield self._piece("text", {"type": "text_delta", "text": text})
            for call in delta.get("tool_calls") or ():
                yield from self._call(call)
            if reason := choice.get("finish_reason"):
                self._ending = self._stop(reason)
        yield {"type": "message_delta", "delta": self._ending, "usage": _usage(chunk)}

    def _call(self, call: Block) -> Iterator[Block]:
        # Some servers give every call the same index, or none. A new id then tells them apart.
        index, function = call.get("index"), call.get("function") or {}
        self._ids[index] = call.get("id") or self._ids.get(index)
        key = (index, self._ids[index])
        if key not in self._blocks:
            block = {"type": "tool_use", "id": self._id(call), "name": function.get("name")}
            yield from self._begin(key, block | {"input": {}})
        if arguments := function.get("arguments"):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield self._piece(key, {"type": "input_json_delta", "partial_json": text})

    def _id(self, call: Block) -> str:
        """The server's own, unless it is missing, odd or used before."""
        given = str(call.get("id") or "")
        if given in self._taken or not _CALL_ID.fullmatch(given):
            given = secrets.token_hex(5)[:9]  # Mistral's templates take no other length.
        self._taken.add(given)
        return given

    def _begin(self, key: object, block: Block) -> Iterator[Block]:
        if key not in self._blocks:
            self._blocks[key] = index = len(self._blocks)
            yield {"type": "content_block_start", "index": index, "content_block": block}

    def _piece(self, key: object, delta: Block) -> Block:
        return {"type": "content_block_delta", "index": self._blocks[key], "delta": delta}

    def _stop(self, reason: str) -> Block:
        if self._refusal:
            return {"stop_reason": "refusal", "stop_details": {"explanation": self._refusal}}
        if reason in _ENDS:  # Many servers say `stop` after a call too.
            return {"stop_reason": "tool_use" if self._ids else "end_turn"}
        return {"stop_reason": _STOP_REASONS.get(reason, reason)}


def _usage(chunk: Block) -> Block:
    """Chat Completions counts cached tokens among the input, and the Messages API beside it."""
    if not (usage := chunk.get("usage")):
        return {}
    details = usage.get("prompt_tokens_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return {
        "input_tokens": (usage.get("prompt_tokens") or 0) - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": usage.get("completion_tokens"),
    }
