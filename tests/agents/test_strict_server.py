"""The other tests lean on the local server's refusals, so these show that it does refuse."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.servers.chat import as_messages
from tests.servers.messages import MessagesServer, use
from tests.servers.prefixes import Prefixes
from tests.servers.rules import Invalid

HEADERS = {"authorization": "Bearer key", "anthropic-version": "2026-10-21"}
ASK = {"role": "user", "content": "Hello"}
MARKED = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}
NULLABLE = {"type": "object", "properties": {"a": {"type": "string", "nullable": True}}}
SYSTEM = {"role": "system", "content": "Help."}
CLOSED = {"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": False}
OPTIONAL = {"name": "t", "strict": True, "parameters": CLOSED}


@pytest.fixture(scope="module")
def post():
    def post(path="/v1/messages", headers=HEADERS, **fields):
        body = {"model": "m", "max_tokens": 10, "messages": [ASK]} | fields
        with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
            connection.request("POST", path, json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    with MessagesServer(lambda call: use("bash", command="ls")) as server:
        yield post


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"headers": {"anthropic-version": "2026-10-21"}}, "API key"),
        ({"headers": {"x-api-key": "key"}}, "version"),
        ({"temperature": 0}, "temperature"),
        ({"tool_choice": {"type": "any"}}, "tool_choice"),
        ({"messages": [ASK, {"role": "assistant", "content": "{"}]}, "prefill"),
        ({"messages": [{"role": "user", "content": " "}]}, "non-empty"),
        ({"system": [MARKED] * 5}, "maximum of 4"),
        ({"tools": [{"name": "t", "input_schema": NULLABLE}]}, "nullable"),
        ({"tools": [{"name": "t", "input_schema": {"type": "object"}, "strict": True}]}, "open"),
        ({"system": [MARKED, MARKED | {"cache_control": {"ttl": "1h"}}]}, "1h"),
        ({"model": "claude-haiku-4-5", "output_config": {"effort": "low"}}, "effort"),
    ],
)
def test_an_invalid_request_is_refused(post, fields, said):
    status, body = post(**fields)
    assert status in (400, 401) and said in body["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"max_tokens": 10}, "max_tokens"),
        ({"messages": [SYSTEM, {"role": "user", "content": [MARKED]}]}, "cache_control"),
        (
            {"messages": [SYSTEM, ASK, {"role": "tool", "tool_call_id": "a", "content": "b"}]},
            "tool",
        ),
        ({"tools": [{"type": "function", "function": OPTIONAL}]}, "optional field"),
    ],
)
def test_an_invalid_request_for_chat_completions_is_refused(fields, said):
    request = {"model": "m", "stream": True, "messages": [SYSTEM, ASK]} | fields
    with pytest.raises(Invalid, match=said):
        Prefixes.of(as_messages(request), None)


def test_history_must_be_paired_and_unchanged(post):
    reply = {"role": "assistant", "content": post()[1]["content"]}
    result = {"type": "tool_result", "tool_use_id": reply["content"][-1]["id"], "content": "ok"}
    history = [ASK, reply, {"role": "user", "content": [result]}]

    assert post(messages=history)[0] == 200
    assert post("/v1/messages/count_tokens", messages=history)[1]["input_tokens"] > 0
    assert "tool_result" in str(post(messages=[ASK, reply, ASK]))
    assert "different conversation" in str(post(messages=history, system="Changed."))
    assert "different conversation" in str(post(messages=[ASK | {"content": "Hi"}, *history[1:]]))
