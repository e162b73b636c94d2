"""This module rewrites an MCP tool's schema as one that the Messages API accepts.

One refused schema fails every request, and servers often add keywords of their own. The server
still checks the arguments, so dropping a constraint loses only a hint.
"""

from typing import Any

from agents.models.model import Block

_PLAIN = {"type", "title", "description", "default", "enum", "const", "format", "pattern", "$ref"}
_LIMITS = {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "multipleOf"}
_ONE_SCHEMA = ("items", "additionalProperties")
_CHOICES = ("anyOf", "oneOf", "allOf")
_NAMED_SCHEMAS = ("properties", "$defs", "definitions")


def input_schema(schema: Block) -> Block:
    """The API wants one plain object at the top, so the fields of alternatives are pooled."""
    top = _standard(schema)
    properties = top.get("properties", {})
    for keyword in _CHOICES:
        for choice in top.pop(keyword, ()):
            properties = choice.get("properties", {}) | properties
    return top | {"type": "object", "properties": properties}


def _standard(schema: Any) -> Block:
    if not isinstance(schema, dict):
        return {}
    kept: Block = {}
    for keyword, value in schema.items():
        if keyword in _PLAIN | _LIMITS or (keyword == "required" and isinstance(value, list)):
            kept[keyword] = value
        elif keyword in _ONE_SCHEMA:
            kept[keyword] = value if isinstance(value, bool) else _standard(value)
        elif keyword in (*_CHOICES, "prefixItems") and isinstance(value, list):
            kept[keyword] = [_standard(choice) for choice in value]
        elif keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            kept[keyword] = {name: _standard(inner) for name, inner in value.items()}
    if schema.get("nullable") and isinstance(kept.get("type"), str):
        kept["type"] = [kept["type"], "null"]
    return kept
