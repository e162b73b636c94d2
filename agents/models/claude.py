"""`Claude` implements `Model` with prompt caching, retries, a fallback and a charge per reply."""

import asyncio
import importlib
import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic_core import to_json

from agents.models.model import Block, Charge, Fault, Message, ModelError, ModelRequest, Reply
from agents.models.options import ModelOptions
from agents.models.pricing import charge_for, estimate_tokens
from agents.models.rate_limit import Breaker, RateLimit
from agents.models.stream import Draft

if TYPE_CHECKING:
    from agents.models.transport import Transport

# An address that has never answered like the API is more likely wrong than down.
_TRIES_AT_FIRST_CONTACT = 7


class Claude:
    """Make one for a process, so that all its agents share the rate limit and the breakers.

    Only failures that cost nothing are retried here. A cut reply is returned with its charge, so
    that the budget is checked again before the next try.
    """

    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._rate = RateLimit(options.requests_per_minute)
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(options.first_wait))
        self._transport: Transport | None = None
        # One lock keeps waiters out of the thread pool; the other outlasts a cancelled load.
        self._loading = threading.Lock()
        self._waiting = asyncio.Lock()

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def warm_up(self) -> None:
        with suppress(ModelError):  # The first request gets the same error, and reports it.
            await self.connect()

    async def connect(self) -> "Transport":
        """Load the SDK, once."""
        async with self._waiting:
            return self._transport or await asyncio.to_thread(self._load)

    async def ask(self, request: ModelRequest) -> Reply:
        transport = await self.connect()
        from agents.models.transport import Outage

        give_up = time.monotonic() + min(self._options.patience, request.patience)
        retries, problem = 0, "Other requests to it keep failing."
        while model := await self._admit(request, give_up):
            admitted = time.monotonic()
            await self._rate.wait()
            if self._breakers[model].failed_since(admitted):
                continue
            started = time.monotonic()
            try:
                reply = await self._attempt(transport, request, model, started)
                return reply.model_copy(update={"retries": retries})
            except Outage as outage:
                self._breakers[model].failed(started, outage.retry_after)
                retries, problem = retries + 1, str(outage)
                if not transport.answered and retries >= _TRIES_AT_FIRST_CONTACT:
                    remedy = "Check your network, and ANTHROPIC_BASE_URL if you set it."
                    raise ModelError(Fault.SETUP, f"{problem} {remedy}", retries) from outage
                if request.retrying:
                    request.retrying(problem)
            except ModelError as error:
                error.retries = retries
                raise
        raise ModelError(Fault.SERVICE, f"{request.model} is unavailable. {problem}", retries)

    def _load(self) -> "Transport":
        with self._loading:
            from agents.models.transport import Transport

            importlib.import_module("genai_prices")
            self._transport = self._transport or Transport(self._options.provider)
            return self._transport

    async def _admit(self, request: ModelRequest, give_up: float) -> str | None:
        """Wait until a model may be asked, and name it. None if that would take too long."""
        fallback = self._options.fallback
        first = fallback if fallback and request.prefer_fallback else request.model
        breaker = self._breakers[first]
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

    async def _attempt(
        self, transport: "Transport", request: ModelRequest, model: str, started: float
    ) -> Reply:
        from agents.models.transport import Outage

        body, draft = self._body(request, model), Draft()
        try:
            async for event in transport.events(
                body, {"x-mergewright-agent": request.agent.header}
            ):
                draft.add(event)
        except asyncio.CancelledError:
            if draft.started and request.abandoned:
                request.abandoned(self._charge(body, draft))
            raise
        except (Outage, ModelError):
            if not draft.started:
                raise
        except (KeyError, TypeError, AttributeError):
            pass  # A malformed event ends the stream like any other cut.
        if not draft.started:
            raise Outage("Its answer was not a stream of a message.")
        content, stop_reason = draft.finish()
        if stop_reason is None:
            self._breakers[model].failed(started)
        else:
            self._breakers[model].succeeded()
        return Reply(content=content, stop_reason=stop_reason, charge=self._charge(body, draft))

    def _body(self, request: ModelRequest, model: str) -> Block:
        body = {
            "model": model,
            "max_tokens": request.max_tokens,
            "stream": True,
            "system": request.system,
            "messages": request.messages,
        }
        if request.tools:
            body["tools"] = request.tools
        if self._options.effort:
            body["output_config"] = {"effort": self._options.effort}
        # A lone question is never asked again, and writing to the cache costs extra.
        if len(request.messages) > 1 or len(request.messages[0]["content"]) > 1:
            body["system"] = _marked(request.system, -1)
            body["messages"] = _with_breakpoints(request.messages)
        return body

    def _charge(self, body: Block, draft: Draft) -> Charge:
        counted = any(count for name, count in draft.usage.items() if name.endswith("input_tokens"))
        # A cut reply never reports its output. That is no sign of a service that hides its usage.
        guess = {"output_tokens": estimate_tokens(draft.received)} if counted else {}
        return charge_for(
            body["model"],
            draft.usage if draft.usage.get("output_tokens") else draft.usage | guess,
            sent=0 if counted else len(to_json(body)),
            received=draft.received,
            prices=self._options.prices,
        )


def _with_breakpoints(messages: list[Message]) -> list[Message]:
    """Mark what a run's agents share, the end, and where the last request ended.

    The API looks back only 20 blocks from a mark, which a reply with many calls would outrun.
    """
    marked = list(messages)
    for index, position in ((0, 0), (len(messages) - 3, -1), (len(messages) - 1, -1)):
        if index >= 0:
            marked[index] = marked[index] | {"content": _marked(marked[index]["content"], position)}
    return marked


def _marked(blocks: list[Block], position: int) -> list[Block]:
    marked = list(blocks)
    marked[position] = marked[position] | {"cache_control": {"type": "ephemeral"}}
    return marked
