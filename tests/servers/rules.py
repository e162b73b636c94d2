"""The requests that the Messages API refuses."""

import base64
import re

SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
SUBSCHEMAS = {
    *("items", "prefixItems", "additionalProperties", "propertyNames", "contains"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else", "unevaluatedProperties"),
}
BOUNDS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "maxItems", "minProperties", "maxProperties"),
}
PLAIN_KEYWORDS = {
    *("$schema", "$id", "$ref", "$comment", "type", "enum", "const", "required", "title"),
    *("description", "default", "examples", "format", "pattern", "minItems", "uniqueItems"),
    *("deprecated", "readOnly", "writeOnly", "dependentRequired", "contentMediaType"),
}
IMAGE_STARTS = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}


class Invalid(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Invalid(message)


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def check_parameters(body):
    for name in ("temperature", "top_p", "top_k"):
        require(name not in body, f"{name}: is not supported")
    require(body.get("model"), "model: is required")
    require(body.get("messages"), "messages: at least one is required")
    require(body["messages"][0]["role"] == "user", "messages.0: must be a user message")
    require(body["messages"][-1]["role"] != "assistant", "prefill is not supported")
    choice = body.get("tool_choice", {"type": "auto"})["type"]
    require(choice in ("auto", "none"), f"tool_choice: {choice} is not supported")
    require("budget_tokens" not in body.get("thinking", {}), "budget_tokens is not supported")
    check_text(blocks_of(body.get("system")), "system")
    names = [tool["name"] for tool in body.get("tools", ())]
    require(len(names) == len(set(names)), "tools: names must be unique")
    require(
        sum(tool.get("strict", False) for tool in body.get("tools", ())) <= 20, "tools: over 20"
    )
    for tool in body.get("tools", ()):
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"]), "tools: invalid name")
        if tool.get("type", "custom") == "custom":
            require(tool["input_schema"].get("type") == "object", "input_schema: not an object")
            check_schema(tool["input_schema"], tool.get("strict", False))


def check_schema(schema, strict):
    if isinstance(schema, list):
        for part in schema:
            check_schema(part, strict)
    if not isinstance(schema, dict):
        return
    if strict and schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "input_schema: an open object")
    for keyword, value in schema.items():
        if keyword in SCHEMA_MAPS:
            check_schema(list(value.values()), strict)
        elif keyword in SUBSCHEMAS:
            check_schema(value, strict)
        else:
            known = keyword in PLAIN_KEYWORDS or (keyword in BOUNDS and not strict)
            require(known, f"input_schema: keyword {keyword} is not supported")


def check_text(blocks, where):
    for block in blocks:
        if block["type"] == "text":
            require(block["text"].strip(), f"{where}: text content blocks must be non-empty")


def check_image(source, where):
    data = base64.b64decode(source["data"], validate=True)
    require(len(source["data"]) <= 5 * 2**20, f"{where}: image exceeds 5 MB maximum")
    require(data.startswith(IMAGE_STARTS[source["media_type"]]), f"{where}: not that media type")


def check_message(messages, index, prefix):
    """`prefix` is the digest of all that precedes the message, which signs its thinking."""
    where = f"messages.{index}"
    blocks = blocks_of(messages[index]["content"])
    require(blocks, f"{where}: content must be non-empty")
    check_text(blocks, where)
    before = blocks_of(messages[index - 1]["content"]) if index else []
    asked = [block["id"] for block in before if block["type"] == "tool_use"]
    results = [block for block in blocks if block["type"] == "tool_result"]
    require(
        sorted(asked) == sorted(block["tool_use_id"] for block in results),
        f"{where}: each tool_use needs exactly one tool_result in the next message",
    )
    require(blocks[: len(results)] == results, f"{where}: tool_result blocks must come first")
    for block in results:
        require(block.get("content") or not block.get("is_error"), f"{where}: an empty error")
    for block in blocks:
        if block["type"] == "image":
            check_image(block["source"], where)
        if block["type"] == "tool_use":
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), f"{where}: invalid tool_use id")
        if block["type"] == "thinking":
            require("cache_control" not in block, f"{where}: thinking cannot be a breakpoint")
            require(
                block.get("signature") == prefix,
                f"{where}: this thinking block is bound to a different conversation",
            )
