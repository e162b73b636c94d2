"""No request of an outside worker makes the provider fetch, run or look up anything."""

import pytest

from agents.outside.apis import forbidden_feature

URL = "https://elsewhere.invalid/?words"
IMAGE = {"type": "image", "source": {"type": "url", "url": URL}}
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA"}}
FETCH = {"type": "web_fetch_20250910", "name": "web_fetch"}
LOOKALIKE = {"source": {"type": "url"}, "file_id": "1", "image_url": URL, "tools": [FETCH]}


def messages(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


def responses(*parts):
    return {"input": [{"role": "user", "content": list(parts)}]}


def addition(tool):
    return {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}}


@pytest.mark.parametrize(
    "request_",
    [
        messages(IMAGE),
        messages({"type": "image", "source": {"type": "file", "file_id": "file_1"}}),
        messages({"type": "image", "source": {"type": "newly_invented", "where": URL}}),
        messages({"type": "document", "source": {"type": "url", "url": URL}}),
        messages({"type": "document", "source": {"type": "content", "content": [IMAGE]}}),
        messages({"type": "tool_result", "tool_use_id": "1", "content": [IMAGE]}),
        messages({"type": "container_upload", "file_id": "file_1"}),
        messages({"type": "server_tool_use", "name": "web_fetch", "input": {"url": URL}}),
        messages({"type": "image_url", "image_url": {"url": URL}}),
        messages(addition(FETCH)),
        messages({"type": "compaction", "tool_changes": [addition(FETCH)]}),
        {"system": [IMAGE]},
        {"tools": [FETCH]},
        {"tools": [{"type": "bash_code_execution"}]},
        {"mcp_servers": [{"type": "url", "url": URL}]},
        {"container": "container_1"},
        responses({"type": "input_image", "image_url": URL}),
        responses({"type": "input_image", "file_id": "file-1"}),
        responses({"type": "input_file", "file_url": URL}),
        responses({"type": "input_file", "file_data": URL}),
        {"input": [{"type": "function_call_output", "output": [{"image_url": URL}]}]},
        {"input": [{"type": "computer_call_output", "output": {"image_url": URL}}]},
        {"input": [{"type": "item_reference", "id": "msg_1"}]},
        {"input": [{"id": "msg_1"}]},
        {"input": [{"type": "mcp_approval_response", "approve": True}]},
        {"input": [{"type": "tool_search_output", "tools": [{"type": "web_search"}]}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "mcp", "server_url": URL}]}]},
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"prompt": {"id": "pmpt_1"}},
        {"api_base": URL},
    ],
)
def test_what_the_provider_would_reach_for_is_named(request_):
    assert forbidden_feature(request_)


@pytest.mark.parametrize(
    "request_",
    [
        messages(PICTURE, {"type": "text", "text": URL}),
        messages({"type": "tool_result", "content": [PICTURE]}),
        messages({"type": "document", "source": {"type": "text", "data": URL}}),
        messages({"type": "search_result", "source": URL, "content": []}),
        messages({"type": "tool_use", "name": "mine", "input": LOOKALIKE}),
        messages(addition({"name": "mine", "input_schema": {}})),
        {"tools": [{"name": "mine", "input_schema": {"properties": LOOKALIKE}}]},
        {"tools": [{"type": "bash_20250124"}, {"type": "text_editor_20250728"}]},
        {
            "tools": [
                {"type": "namespace", "tools": [{"type": "function", "parameters": LOOKALIKE}]}
            ]
        },
        responses({"type": "input_image", "image_url": "data:image/png;base64,AA"}),
        responses({"type": "input_file", "file_data": "AA==", "file_id": None}),
        {"input": URL, "previous_response_id": None},
    ],
)
def test_what_the_request_itself_holds_passes(request_):
    assert forbidden_feature(request_) == ""
