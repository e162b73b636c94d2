"""This module words a request for Chat Completions.

Conversations are recorded in the blocks of the Messages API whoever answers, so that one record
serves every provider, and a fallback can take over in the middle.
"""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from agents.models.model import Block, Message, ModelRequest
from agents.models.options import OPENAI_PREFIX


def chat_body(request: ModelRequest, extras: frozenset[str]) -> Block:
    """`extras` names the optional parts that the model has not refused."""
    system = {"role": "system", "content": _text(request.system)}
    body: Block = {
        "model": request.model.removeprefix(OPENAI_PREFIX),
        "stream": True,
        "messages": [system, *(each for turn in request.messages for each in _messages(turn))],
    }
    if request.tools:
        body["tools"] = [_function(tool, "strict" in extras) for tool in request.tools]
    if request.effort and "effort" in extras:
        body["reasoning_effort"] = request.effort
    if "max_tokens" in extras:
        body["max_completion_tokens"] = request.max_tokens
    if "stream_options" in extras:
        body["stream_options"] = {"include_usage": True}
    return body


def _text(blocks: list[Block]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


def _messages(turn: Message) -> Iterator[Message]:
    blocks = turn["content"]
    if turn["role"] == "assistant":
        calls = [_call(block) for block in blocks if block["type"] == "tool_use"]
        reply = {"role": "assistant", "content": _text(blocks)}
        yield {**reply, "tool_calls": calls} if calls else reply
        return
    for result in (block for block in blocks if block["type"] == "tool_result"):
        output = f"Error: {result['content']}" if result.get("is_error") else result["content"]
        yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": output}
    if parts := [_part(block) for block in blocks if block["type"] != "tool_result"]:
        yield {"role": "user", "content": parts}


def _call(block: Block) -> Block:
    function = {"name": block["name"], "arguments": to_json(block["input"]).decode()}
    return {"id": block["id"], "type": "function", "function": function}


def _part(block: Block) -> Block:
    if block["type"] != "image":
        return block
    url = f"data:{block['source']['media_type']};base64,{block['source']['data']}"
    return {"type": "image_url", "image_url": {"url": url}}


def _function(tool: Block, may_be_strict: bool) -> Block:
    function = {"name": tool["name"], "description": tool.get("description", "")}
    function["parameters"] = {"properties": {}} | tool["input_schema"]
    if may_be_strict and tool.get("strict"):
        function |= {"strict": True, "parameters": _all_required(function["parameters"])}
    return {"type": "function", "function": function}


def _all_required(schema: Block) -> Block:
    """Strict functions have no optional fields. One may be null instead, which means absent."""
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    strict: dict[str, Any] = {name: value for name, value in schema.items() if name != "default"}
    if "items" in schema:
        strict["items"] = _all_required(schema["items"])
    if "anyOf" in schema:
        strict["anyOf"] = [_all_required(each) for each in schema["anyOf"]]
    if "$defs" in schema:
        strict["$defs"] = {name: _all_required(each) for name, each in schema["$defs"].items()}
    if "properties" in schema:
        required = schema.get("required", ())
        strict["properties"] = {
            name: _all_required(field if name in required else {"anyOf": [field, {"type": "null"}]})
            for name, field in schema["properties"].items()
        }
        strict |= {"required": list(schema["properties"]), "additionalProperties": False}
    return strict
