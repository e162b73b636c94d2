"""This module finds what in a request would make the provider fetch, run or look up something.

Any of it would give the sandbox a network or the account's stored data, or be billed apart from
tokens. The whole request is searched, since both APIs nest content and tools in many places.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# The worker runs these itself, or they only search the request's own list of tools.
_LOCAL_TOOL = re.compile(
    r"custom|function|namespace|local_shell|apply_patch|tool_search(_tool_(regex|bm25)(_\d+)?)?"
    r"|(bash|text_editor|memory)_\d+|tool_reference"
)
_REMOTE_SETTINGS = (
    *("mcp_servers", "container", "thread"),
    *("background", "conversation", "previous_response_id", "prompt", "web_search_options"),
    *("api_base", "base_url"),  # A gateway may take these as where to send the request.
)
_REFERENCES = ("file_id", "file_ids", "file_url", "server_url", "container_id", "vector_store_ids")
_REMOTE_BLOCKS = ("item_reference", "server_tool_use", "container_upload", "mcp_")
_INLINE_SOURCES = ("base64", "text", "content")
# Schemas and labels are the worker's own data, where any word may be a key.
_DATA = ("input_schema", "input_examples", "parameters", "output_schema", "schema", "metadata")
_ARGUMENTS = (("tool_use", "input"), ("tool_search_call", "arguments"))


def remote_parts(request: Mapping[str, Any]) -> Iterator[str]:
    yield from (name for name in _REMOTE_SETTINGS if request.get(name))
    items = request.get("input")
    for item in items if isinstance(items, list) else ():
        if not item.get("type") and not item.get("role"):  # A reference may omit its type.
            yield "item_reference"
    yield from _search(request)


def _search(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _search(item)
    elif isinstance(value, Mapping):
        yield from _faults(value)
        for key, item in value.items():
            if key not in _DATA and (value.get("type"), key) not in _ARGUMENTS:
                yield from _search(item)


def _faults(part: Mapping[str, Any]) -> Iterator[str]:
    kind = str(part.get("type"))
    if kind.startswith(_REMOTE_BLOCKS):
        yield kind
    yield from (name for name in _REFERENCES if part.get(name))
    source = part.get("source")
    if source and kind != "search_result" and "location" not in kind and not _is_inline(source):
        yield f"{kind} content that is not in the request itself"
    for name in ("image_url", "file_data"):
        if part.get(name) and not _is_data(part[name], bare=name == "file_data"):
            yield f"{name} that is not a data: URL"
    for tool in [*(part.get("tools") or ()), *filter(None, [part.get("definition")])]:
        if not _LOCAL_TOOL.fullmatch(name := str(tool.get("type") or "custom")):
            yield name


def _is_inline(source: object) -> bool:
    return isinstance(source, Mapping) and source.get("type") in _INLINE_SOURCES


def _is_data(value: object, *, bare: bool) -> bool:
    """`bare` allows base64 with no prefix, which unlike an address has no colon."""
    return isinstance(value, str) and (value.startswith("data:") or (bare and ":" not in value))
