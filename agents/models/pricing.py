"""This module prices replies. None counts as free because its price or usage is missing."""

from collections.abc import Mapping
from typing import Any

from agents.models.model import Charge
from agents.models.options import Price

# Newer than the price library, and documented as costing the same as their forerunners.
_PRICED_AS = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
# That of the dearest current model, which turns any money cap into a token cap.
_CAUTIOUS = Price(input=10, output=50)
_BYTES_PER_TOKEN = 3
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

    named = (prices or {}).get(model)
    cost = None if named else _listed_cost(model, fresh, read, written, output, usage)
    priced = measured and (named is not None or cost is not None)
    if cost is None:
        price = named or _CAUTIOUS
        cost = (price.input * (fresh + 0.1 * read + 1.25 * written) + price.output * output) / 1e6
    return Charge(
        model=model,
        input_tokens=fresh,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cost=cost,
        priced=priced,
    )


def estimate_tokens(size: int) -> int:
    return size // _BYTES_PER_TOKEN + 1


def _count(usage: object, name: str) -> int:
    value = usage.get(name) if isinstance(usage, Mapping) else None
    return max(value, 0) if isinstance(value, int) else 0


def _listed_cost(
    model: str, fresh: int, read: int, written: int, output: int, usage: Mapping[str, Any]
) -> float | None:
    from genai_prices import Usage, calc_price

    counts = Usage(
        input_tokens=fresh + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(
            written, _count(usage.get("cache_creation"), "ephemeral_1h_input_tokens")
        ),
        output_tokens=output,
    )
    try:
        return float(calc_price(counts, _listed_name(model), provider_id="anthropic").total_price)
    except LookupError:
        return None


def _listed_name(model: str) -> str:
    """The first-party id: `us.anthropic.claude-x` and `claude-x@date` are both `claude-x`."""
    name = model.rpartition("anthropic.")[2].partition("@")[0]
    return next((old for new, old in _PRICED_AS.items() if name.startswith(new)), name)
