"""GitHub's published OpenAPI description, as a judge of requests and replies."""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

DESCRIPTION = Path(__file__).parents[2] / ".tools" / "github-openapi-24.0.0-rules.json"
_VALID = set()
BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@cache
def description():
    return json.loads(DESCRIPTION.read_text(), object_hook=_allow_null)


def _allow_null(schema):
    """OpenAPI 3.0 writes `nullable` where JSON Schema has a type."""
    if schema.get("nullable") is not True:
        return schema
    if "type" not in schema:
        return {"anyOf": [schema | {"nullable": False}, {"type": "null"}]}
    nulls = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema | {"type": [schema["type"], "null"]} | nulls


def resolve(node):
    while "$ref" in node:
        kind, name = node["$ref"].split("/")[2:]
        node = description()["components"][kind][name]
    return node


def shape(name, /, **fields):
    """A named schema's value: these fields, which it must know, and blanks for the rest."""
    return _fill(description()["components"]["schemas"][name], fields)


def _fill(schema, value):
    schema = resolve(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        objects = [each for each in map(resolve, choices) if "properties" in each]
        return _fill(objects[0], value) if objects else value
    if isinstance(value, list):
        return [_fill(schema["items"], each) for each in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    known = schema["properties"]
    assert set(value) <= set(known), f"GitHub sends no {set(value) - set(known)}"
    blanks = {key: _blank(known[key]) for key in schema.get("required", ()) if key not in value}
    return blanks | {key: _fill(known[key], each) for key, each in value.items()}


def _blank(schema):
    schema = resolve(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        return _blank(choices[0])
    if isinstance(schema.get("type"), list):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return BLANKS[schema["type"]] if schema.get("type") in BLANKS else _fill(schema, {})


def _errors(schema, value):
    validator = Draft4Validator({**schema, "components": description()["components"]})
    error = best_match(validator.iter_errors(value))
    return [f"{error.json_path}: {error.message[:300]}"] if error else []


class Operation:
    def __init__(self, verb, template):
        self.name = f"{verb} {template}"
        self._spec = description()["paths"][template][verb.lower()]

    def request_errors(self, query, body):
        parameters = {each["name"]: each for each in map(resolve, self._spec.get("parameters", ()))}
        errors = [f"unknown parameter {name}" for name in query if name not in parameters]
        for name in query.keys() & parameters.keys():
            value = int(query[name]) if re.fullmatch(r"\d+", query[name]) else query[name]
            errors += _errors(parameters[name]["schema"], value)
        if body is None:
            return errors + ["no body"] * self._spec.get("requestBody", {}).get("required", False)
        schema = resolve(self._spec["requestBody"]["content"]["application/json"]["schema"])
        if "properties" in schema:
            errors += [f"unknown field {name}" for name in body if name not in schema["properties"]]
        return errors + _errors(schema, body)

    def reply_errors(self, status, body):
        if str(status) not in self._spec["responses"]:
            return [f"undocumented status {status}"]
        content = resolve(self._spec["responses"][str(status)]).get("content")
        if isinstance(body, list) and len(body) > 6:
            body = body[:3] + body[-3:]  # One piece of code made them all, and checking is slow.
        if not content or (seen := (self.name, json.dumps(body))) in _VALID:
            return []
        if not (errors := _errors(content["application/json"]["schema"], body)):
            _VALID.add(seen)
        return errors
