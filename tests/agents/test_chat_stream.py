"""Servers that copy Chat Completions each stream a little differently."""

import pytest

from agents.models.chat_stream import Chunks
from agents.models.stream import Draft


def read(*deltas):
    chunks, draft = Chunks({"messages": [{"role": "tool", "tool_call_id": "old"}]}), Draft()
    for choice in [*({"delta": delta} for delta in deltas), {"finish_reason": "stop"}]:
        for event in chunks.events({"choices": [choice]}):
            draft.add(event)
    return draft


def call(arguments, **fields):
    return {"tool_calls": [{"function": {"name": "bash", "arguments": arguments}, **fields}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [call('{"n": 1}', index=0), call('{"n": 2}', index=1)],
        [call('{"n": 1}', index=0, id="a"), call('{"n": 2}', index=0, id="b")],
        [call('{"n":', id="old"), call(" 1}", id="old"), call({"n": 2}, id="bash:1")],
    ],
    ids=["no ids", "one index", "odd ids and ready arguments"],
)
def test_calls_are_told_apart_and_get_ids_that_any_provider_takes(deltas):
    content, stop_reason = read(*deltas).finish()
    assert ([block["input"] for block in content], stop_reason) == (
        [{"n": 1}, {"n": 2}],
        "tool_use",
    )
    assert len({block["id"] for block in content if block["id"].isalnum()} - {"old"}) == 2


@pytest.mark.parametrize("arguments", ['{"command": "ls', "[1]"])
def test_broken_arguments_run_nothing(arguments):
    assert read(call(arguments, id="a")).finish() == ([], "invalid_tool_call")


def test_a_refusal_keeps_its_words():
    draft = read({"refusal": "I can't "}, {"refusal": "help."})
    assert (draft.finish()[1], draft.refusal("m")) == ("refusal", "m refused. I can't help.")
