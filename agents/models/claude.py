"""This module words a request for Anthropic's Messages API, and marks what is to be cached."""

from agents.models.model import Block, Message, ModelRequest


def messages_body(request: ModelRequest, extras: frozenset[str]) -> Block:
    """`extras` names the optional parts that the model has not refused."""
    body = {
        "model": request.model,
        "max_tokens": request.max_tokens,
        "stream": True,
        "system": request.system,
        "messages": request.messages,
    }
    if request.tools:
        body["tools"] = request.tools if "strict" in extras else list(map(_lax, request.tools))
    if request.effort and "effort" in extras:
        body["output_config"] = {"effort": request.effort}
    # A lone question is never asked again, and writing to the cache costs extra.
    if len(request.messages) > 1 or len(request.messages[0]["content"]) > 1:
        mark = {"type": "ephemeral"}
        if request.long_waits and "ttl" in extras:
            mark["ttl"] = "1h"
        body["system"] = _marked(request.system, -1, mark)
        body["messages"] = _with_breakpoints(request.messages, mark)
    return body


def _lax(tool: Block) -> Block:
    return {name: value for name, value in tool.items() if name != "strict"}


def _with_breakpoints(messages: list[Message], mark: Block) -> list[Message]:
    """Mark what a run's agents share, the end, and where the last request ended.

    The API looks back only 20 blocks from a mark, which a reply with many calls would outrun.
    """
    marked = list(messages)
    for index, position in ((0, 0), (len(messages) - 3, -1), (len(messages) - 1, -1)):
        if index >= 0:
            content = _marked(marked[index]["content"], position, mark)
            marked[index] = marked[index] | {"content": content}
    return marked


def _marked(blocks: list[Block], position: int, mark: Block) -> list[Block]:
    marked = list(blocks)
    marked[position] = marked[position] | {"cache_control": mark}
    return marked
