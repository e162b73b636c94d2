"""The local server speaks Chat Completions too: this is what that API refuses, and how it streams.

A request is retold as one to the Messages API, so that the same scripts answer both.
"""

import json
import re

from tests.servers.rules import blocks_of, require
from tests.servers.turns import halves

PARAMETERS = {
    *("model", "messages", "tools", "tool_choice", "stream", "stream_options"),
    *("max_completion_tokens", "reasoning_effort"),
}
FINISH_REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}


def as_messages(request):
    for name in request:
        require(name in PARAMETERS, f"Unknown parameter: '{name}'.")
    require(request.get("stream"), "This server only streams.")
    system, *rest = request["messages"]
    require(system["role"] == "system", "messages[0]: expected the system message")
    messages = []
    for message in rest:
        role, blocks = _turn(message)
        if messages and messages[-1]["role"] == role == "user":
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    return {
        "model": request["model"],
        "max_tokens": request.get("max_completion_tokens", 128_000),
        "system": system["content"],
        "tools": [_tool(tool) for tool in request.get("tools", ())],
        "messages": messages,
        "cache_control": {"type": "ephemeral"},  # This API caches prefixes unasked.
    }


def _turn(message):
    _only(message, "role", "content", "tool_calls", "tool_call_id")
    if message["role"] == "tool":
        require(isinstance(message["content"], str), "A tool message holds text alone.")
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
        return "user", [result | {"content": message["content"]}]
    require(message["role"] in ("user", "assistant"), f"Invalid role: {message['role']}")
    require(message.get("tool_calls") != [], "tool_calls: empty array")
    parts = [_part(part) for part in blocks_of(message["content"] or None)]
    return message["role"], parts + [_call(call) for call in message.get("tool_calls", ())]


def _part(part):
    if part["type"] == "text":
        return _only(part, "type", "text")
    require(part["type"] == "image_url", f"Invalid content type: {part['type']}")
    kind, data = re.fullmatch(r"data:(.+?);base64,(.+)", part["image_url"]["url"]).groups()
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _call(call):
    require(call["type"] == "function" and len(call["id"]) <= 40, "tool_calls: invalid call")
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    return {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}


def _tool(tool):
    require(tool["type"] == "function", "tools: expected a function")
    function = _only(tool["function"], "name", "description", "parameters", "strict")
    require("properties" in function["parameters"], "object schema missing properties")
    if function.get("strict"):
        _check_strict(function["parameters"])
    return {"name": function["name"], "input_schema": function["parameters"]}


def _check_strict(schema):
    require("default" not in schema, "Invalid schema: 'default' is not permitted")
    require("$ref" not in schema or len(schema) == 1, "Invalid schema: $ref cannot have keywords")
    fields = schema.get("properties", {})
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "Invalid schema: open object")
        require(set(schema.get("required", ())) == set(fields), "Invalid schema: optional field")
    parts = [*fields.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    for part in [*parts, *([schema["items"]] if "items" in schema else [])]:
        _check_strict(part)


def _only(value, *names):
    require(value.keys() <= set(names), f"Unknown parameter among: {sorted(value)}")
    return value


def chat_error(failure):
    detail = {"message": failure.message, "type": failure.body["error"]["type"], "param": None}
    return {"error": detail | {"code": failure.code}}


def chat_stream(request, message, turn, failure):
    """The bytes that deliver a message. `failure` ends it if the turn is cut by an error."""
    deltas, calls = [{"role": "assistant", "content": ""}], 0
    for block in message["content"]:
        if block["type"] == "text":
            deltas += [{"content": half} for half in halves(block["text"])]
        else:
            pieces = [{"id": block["id"], "type": "function", "function": {"name": block["name"]}}]
            pieces += [{"function": {"arguments": h}} for h in halves(json.dumps(block["input"]))]
            deltas += [{"tool_calls": [piece | {"index": calls}]} for piece in pieces]
            calls += 1
    chunks = [{"choices": [{"index": 0, "delta": each, "finish_reason": None}]} for each in deltas]
    if turn.cut:
        chunks = chunks[: 1 if turn.cut == "thinking" else -1]
        chunks += [chat_error(failure)] * (turn.cut == "error")
    else:
        reason = FINISH_REASONS.get(turn.stop_reason, turn.stop_reason)
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
        if message.get("usage") and request.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": _usage(message["usage"])})
    lines = [*map(json.dumps, chunks), *([] if turn.cut else ["[DONE]"])]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def _usage(usage):
    prompt = sum(count for name, count in usage.items() if name.endswith("input_tokens"))
    details = {"cached_tokens": usage.get("cache_read_input_tokens", 0)}
    counts = {"prompt_tokens": prompt, "completion_tokens": usage.get("output_tokens", 1)}
    return counts | {"prompt_tokens_details": details}
