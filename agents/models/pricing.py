"""This module prices replies. None counts as free because its price or usage is missing."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from agents.models.model import Charge, ModelRequest
from agents.models.options import OPENAI_PREFIX, Price
from agents.models.stream import Draft

# Newer than the price library, and documented as costing the same as their forerunners.
_PRICED_AS = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
# That of the dearest current model, which turns any money cap into a token cap.
_CAUTIOUS = Price(input=10, output=50)
_BYTES_PER_TOKEN = 3
_TOKENS_PER_PICTURE = 5_000
# Hidden thinking is billed, and leaves no trace in a cut stream but the time that it took.
_THOUGHT_TOKENS_PER_SECOND = 150
_LEAST_THOUGHT_TOKENS = 1_024
_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def charge_for(
    model: str,
    usage: Mapping[str, Any] | None,
    *,
    sent: int = 0,
    received: int = 0,
    prices: Mapping[str, Price] | None = None,
) -> Charge:
    """Price the API's `usage` object.

    `sent` and `received` are the sizes in bytes of the request and the reply. They stand in for
    the counts that `usage` lacks.
    """
    usage = usage or {}
    fresh, read, written = (_count(usage, name) for name in _INPUTS)
    output = _count(usage, "output_tokens")
    measured = fresh + read + written > 0 and output > 0
    if not fresh + read + written:
        fresh = estimate_tokens(sent)
    output = output or estimate_tokens(received)
    for_an_hour = min(written, _count(usage.get("cache_creation"), "ephemeral_1h_input_tokens"))

    prices = prices or {}
    named = prices.get(model) or prices.get(model.removeprefix(OPENAI_PREFIX))
    cost = None if named else _listed_cost(model, fresh, read, written, for_an_hour, output)
    priced = measured and (named is not None or cost is not None)
    if cost is None:
        price = named or _CAUTIOUS
        weighed = fresh + 0.1 * read + 1.25 * (written - for_an_hour) + 2 * for_an_hour
        cost = (price.input * weighed + price.output * output) / 1e6
    return Charge(
        model=model,
        input_tokens=fresh,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cost=cost,
        priced=priced,
    )


def charge_draft(request: ModelRequest, draft: Draft, prices: Mapping[str, Price]) -> Charge:
    """Price a streamed reply, whole or cut."""
    thought = int(draft.thinking_seconds * _THOUGHT_TOKENS_PER_SECOND)
    if draft.cut_while_thinking:
        thought = max(thought, _LEAST_THOUGHT_TOKENS)
    output = min(estimate_tokens(draft.received) + thought, request.max_tokens)
    usage = draft.usage
    if not any(_count(usage, name) for name in _INPUTS):
        sizes = {"sent": _size(request), "received": output * _BYTES_PER_TOKEN}
        return charge_for(request.model, usage, **sizes, prices=prices)
    # A cut reply never reports its output. That is no sign of a service that hides its usage.
    usage = usage | {"output_tokens": _count(usage, "output_tokens") or output}
    return charge_for(request.model, usage, prices=prices)


def _size(request: ModelRequest) -> int:
    """In bytes of text. A picture's tokens have nothing to do with its bytes."""
    each = _TOKENS_PER_PICTURE * _BYTES_PER_TOKEN
    pictures = sum(each - len(block["source"]["data"]) for block in request.pictures)
    return len(to_json([request.system, request.tools, request.messages])) + pictures


def estimate_tokens(size: int) -> int:
    return size // _BYTES_PER_TOKEN + 1


def _count(usage: object, name: str) -> int:
    value = usage.get(name) if isinstance(usage, Mapping) else None
    return max(value, 0) if isinstance(value, int) else 0


def _listed_cost(
    model: str, fresh: int, read: int, written: int, for_an_hour: int, output: int
) -> float | None:
    from genai_prices import Usage, calc_price

    counts = Usage(
        input_tokens=fresh + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=for_an_hour,
        output_tokens=output,
    )
    provider = "openai" if model.startswith(OPENAI_PREFIX) else "anthropic"
    try:
        price = calc_price(counts, _listed_name(model), provider_id=provider)
    except LookupError:
        return None
    return float(price.total_price) or None


def _listed_name(model: str) -> str:
    """The first-party id: `us.anthropic.claude-x` and `claude-x@date` are both `claude-x`."""
    name = model.removeprefix(OPENAI_PREFIX).rpartition("anthropic.")[2].partition("@")[0]
    return next((old for new, old in _PRICED_AS.items() if name.startswith(new)), name)
