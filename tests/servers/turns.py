"""What a scripted model can answer, and how each answer looks on the wire."""

import json
from dataclasses import dataclass, replace

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Turn:
    blocks: tuple = ()
    stop_reason: str = "end_turn"
    cut: str | None = None
    usage: dict | None = None
    """Replaces the simulated usage. An empty one leaves usage out."""
    stop_details: dict | None = None


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    retry_after: float | None = None
    code: str | None = None

    @property
    def body(self):
        detail = {"type": ERROR_TYPES.get(self.status, "api_error"), "message": self.message}
        if self.code:
            detail["details"] = {"error_code": self.code}
        return {"type": "error", "error": detail}


OVERLOADED = Failure(529, "Overloaded")


def use(tool, /, **arguments):
    return Turn(({"type": "tool_use", "name": tool, "input": arguments},), "tool_use")


def say(text):
    return Turn(({"type": "text", "text": text},) if text else ())


def together(*turns):
    calls = any(turn.stop_reason == "tool_use" for turn in turns)
    blocks = tuple(block for turn in turns for block in turn.blocks)
    return Turn(blocks, "tool_use" if calls else "end_turn")


def error(status, retry_after=None, *, message="A scripted failure.", code=None):
    return Failure(status, message, retry_after, code)


def refusal(category=None, explanation=None):
    details = {"type": "refusal", "category": category, "explanation": explanation}
    return Turn((), "refusal", stop_details=details)


def too_long():
    return error(400, message="prompt is too long: 1000001 tokens > 1000000 maximum")


def cut(turn, how="clean"):
    """Stop inside the last block: `clean`ly, by a `reset`, with an `error` event, or `stall`.

    `thinking` stops before anything that can be seen has been sent."""
    return replace(turn, cut=how)


def stopped(reason, turn):
    return replace(turn, stop_reason=reason)


def with_usage(turn, **usage):
    """Report these token counts. With none, the reply has no usage at all."""
    return replace(turn, usage=usage)


def events(message, cut):
    """The stream that delivers a message."""
    start = message | {"content": [], "stop_reason": None, "stop_details": None}
    ending = {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}}
    ending["delta"] |= {"stop_sequence": None, "stop_details": message["stop_details"]}
    if usage := message.get("usage"):
        start["usage"] = usage | {"output_tokens": 1}
        ending["usage"] = {"output_tokens": usage.get("output_tokens", 1)}
    stream = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, block in enumerate(message["content"]):
        empty, deltas = _pieces(block)
        stream.append({"type": "content_block_start", "index": index, "content_block": empty})
        stream += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        stream.append({"type": "content_block_stop", "index": index})
    if not cut:
        return [*stream, ending, {"type": "message_stop"}]
    if cut == "thinking":
        return stream[:3]
    stream = stream[:-2] if message["content"] else stream
    return [*stream, OVERLOADED.body] if cut == "error" else stream


def _pieces(block):
    if block["type"] == "thinking":
        return block | {"signature": ""}, [
            {"type": "signature_delta", "signature": block["signature"]}
        ]
    if block["type"] == "text":
        parts = halves(block["text"])
        return block | {"text": ""}, [{"type": "text_delta", "text": half} for half in parts]
    parts = halves(json.dumps(block["input"]))
    return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": h} for h in parts]


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
