"""This module asks the model that a request names, with retries, a fallback and a charge."""

import asyncio
import importlib
import re
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from agents.models.failures import Outage, Unreachable, Variables
from agents.models.model import OUTAGE, Block, Fault, ModelError, ModelRequest, Reply
from agents.models.options import ModelOptions
from agents.models.pricing import charge_draft
from agents.models.rate_limit import Breaker, RateLimit
from agents.models.stream import Draft

# An address that has never answered like the API is more likely wrong than down.
_TRIES_AT_FIRST_CONTACT = 7
# How an error names each optional part of a request, which some models and servers refuse.
_EXTRAS = {
    "effort": r"effort",
    "strict": r"\bstrict\b|structured outputs|grammar|Invalid schema for function",
    "ttl": r"\bttl\b",
    "max_tokens": r"\bmax_(completion_)?tokens\b|\d in the completion",
    "stream_options": r"\bstream_options\b",
}


class Wire(Protocol):
    """One provider's API."""

    answered: bool
    variables: Variables
    extras: frozenset[str]

    def body(self, request: ModelRequest, extras: frozenset[str]) -> Block: ...
    def events(self, body: Block, headers: dict[str, str]) -> AsyncIterator[Block]: ...
    async def close(self) -> None: ...


class ModelClient:
    """Make one for a process, so that all its agents share the rate limit and the breakers.

    Only failures that cost nothing are retried here. A cut reply is returned with its charge, so
    that the budget is checked again before the next try.
    """

    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._rate = RateLimit(options.requests_per_minute)
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(options.first_wait))
        self._refused: dict[str, set[str]] = defaultdict(set)
        self._wires: dict[str, Wire] = {}
        # One lock keeps waiters out of the thread pool; the other outlasts a cancelled load.
        self._loading = threading.Lock()
        self._waiting = asyncio.Lock()

    async def close(self) -> None:
        for wire in self._wires.values():
            await wire.close()

    async def warm_up(self) -> None:
        for model in self._options.needed().values():
            with suppress(ModelError):  # The first request gets the same error, and reports it.
                await self.connect(model)

    async def connect(self, model: str | None = None) -> Wire:
        """Load a model's SDK, once. The default is the worker's."""
        provider = self._options.provider_of(model or self._options.worker)
        async with self._waiting:
            return self._wires.get(provider) or await asyncio.to_thread(self._load, provider)

    async def ask(self, request: ModelRequest) -> Reply:
        first = self._options.stand_in(request.model) if request.prefer_fallback else request.model
        if first is None:
            raise ModelError(Fault.SERVICE, "No other model can be asked: set models.fallback.")
        await self.connect(first)
        patience = min(self._options.patience, request.patience) - request.waited
        give_up, retries = time.monotonic() + patience, 0
        problem = request.waited_for or "Other requests to it keep failing."
        while patience >= 0 and (model := await self._admit(first, give_up)):
            admitted = time.monotonic()
            wire = await self.connect(model)
            await self._rate.wait()
            if self._breakers[model].failed_since(admitted):
                continue
            started = time.monotonic()
            try:
                reply = await self._negotiate(wire, request, model)
                return reply.model_copy(update={"retries": retries})
            except Outage as outage:
                self._breakers[model].failed(started, outage.retry_after)
                retries, problem = retries + 1, str(outage)
                if not wire.answered and retries >= _TRIES_AT_FIRST_CONTACT:
                    remedy = f"Check your network, and {wire.variables.address} if you set it."
                    raise ModelError(Fault.SETUP, f"{problem} {remedy}", retries) from outage
                if request.retrying:
                    request.retrying(problem)
            except ModelError as error:
                error.retries = retries
                raise
        raise ModelError(Fault.SERVICE, f"{first} is unavailable. {problem}", retries)

    def _load(self, provider: str) -> Wire:
        with self._loading:
            importlib.import_module("genai_prices")
            if provider not in self._wires:
                self._wires[provider] = _wire(provider)
            return self._wires[provider]

    async def _admit(self, first: str, give_up: float) -> str | None:
        """Wait until a model may be asked, and name it. None if that would take too long."""
        fallback, breaker = self._options.fallback, self._breakers[first]
        while not breaker.admit():
            hopeless = time.monotonic() + breaker.delay > give_up
            if fallback and (breaker.is_open or hopeless):
                if self._breakers[fallback].admit():
                    return fallback
                hopeless &= time.monotonic() + self._breakers[fallback].delay > give_up
            if hopeless:
                return None
            await breaker.pause()
        return first

    async def _negotiate(self, wire: Wire, request: ModelRequest, model: str) -> Reply:
        """Ask again without any optional part that the model refuses, and remember that."""
        fitted, refused = self._fitted(request, model), self._refused[model]
        # An effort that is set for this very role and model is obeyed, or the run stops.
        own = model == request.model and request.agent.setting in self._options.efforts
        while True:
            extras = wire.extras - (refused - {"effort"} if own else refused)
            try:
                return await self._attempt(wire, fitted, wire.body(fitted, extras))
            except (Outage, ModelError) as error:
                said = str(error)
                if request.pictures and _is_about_pictures(error):
                    raise ModelError(Fault.PICTURES, said) from error
                named = {name for name in extras if re.search(_EXTRAS[name], said)}
                if isinstance(error, Outage) or not named:
                    raise
                if own and "effort" in named:
                    remedy = f"Change models.efforts.{request.agent.setting}."
                    raise ModelError(Fault.SETUP, f"{said} {remedy}") from error
                refused |= named
                if request.retrying:
                    request.retrying(f"{said} It is asked without that from now on.")

    def _fitted(self, request: ModelRequest, model: str) -> ModelRequest:
        options, most = self._options, request.max_tokens
        if window := options.window_of(model):
            most = min(most, window - options.prompt_limit(model))
        return replace(
            request,
            model=model,
            max_tokens=most,
            effort=options.efforts.get(request.agent.setting, options.effort),
            long_waits=options.cache == "1h" or (options.cache == "auto" and request.long_waits),
        )

    async def _attempt(self, wire: Wire, request: ModelRequest, body: Block) -> Reply:
        draft, failure, started = Draft(), None, time.monotonic()
        try:
            async for event in wire.events(body, {"x-mergewright-agent": request.agent.header}):
                draft.add(event)
        except asyncio.CancelledError:
            if draft.started and request.abandoned:
                request.abandoned(charge_draft(request, draft, self._options.prices))
            raise
        except (Outage, ModelError) as error:
            if not draft.started:
                raise
            failure = error
        except (KeyError, TypeError, AttributeError):
            pass  # A malformed event ends the stream like any other cut.
        if not draft.started:
            raise Outage("Its answer was not a stream of a message.")
        content, stop_reason = draft.finish()
        problem = draft.refusal(request.model) if stop_reason == "refusal" else ""
        if stop_reason is None:
            self._breakers[request.model].failed(started)
            stop_reason, problem = _ending(failure), str(failure or "")
        else:
            self._breakers[request.model].succeeded()
        charge = charge_draft(request, draft, self._options.prices)
        window = self._options.window_of(request.model)
        if stop_reason == "max_tokens" and window and charge.tokens >= window:
            stop_reason = "model_context_window_exceeded"
        return Reply(content=content, stop_reason=stop_reason, charge=charge, problem=problem)


def _is_about_pictures(error: Outage | ModelError) -> bool:
    # llama.cpp says so with a 500, but a rate limit on images is no reason to drop them.
    lasting = isinstance(error, ModelError) or "not supported" in str(error)
    return lasting and bool(re.search("image|multimodal", str(error), re.IGNORECASE))


def _ending(failure: Exception | None) -> str | None:
    """What to call the end of a reply that never gave a stop reason."""
    if isinstance(failure, ModelError) and failure.fault is Fault.HISTORY:
        return "model_context_window_exceeded"
    return OUTAGE if isinstance(failure, Outage) and not isinstance(failure, Unreachable) else None


def _wire(provider: str) -> Wire:
    if provider != "openai":
        from agents.models.transport import Transport

        return Transport(provider)
    try:
        from agents.models.chat_transport import ChatTransport
    except ImportError as error:
        remedy = "Install Mergewright with its extra: mergewright[openai]."
        raise ModelError(Fault.SETUP, f"{error}. {remedy}") from error
    return ChatTransport()
