"""The proxy relays an outside worker's model requests from loopback. It alone holds the key."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

import h11

from agents.models.model import AgentId
from agents.outcome import Stop, StopReason
from agents.outside.apis import FREE_PATH, ModelApi, forbidden_feature, variables
from agents.outside.exchange import Exchange, RefusalError, RequestHead
from agents.outside.meter import ProxyMeter

if TYPE_CHECKING:
    import httpx2

_SENT_ON = ("accept", "anthropic-version", "anthropic-beta", "openai-beta", "user-agent")
_SENT_BACK = ("content-type", "retry-after", "retry-after-ms", "x-should-retry", "request-id")
_KEY_REFUSED = (401, 402, 403)
_BROKEN_CONNECTION = (ConnectionError, h11.ProtocolError)


class Proxy:
    def __init__(self, apis: Sequence[ModelApi], agent: AgentId, meter: ProxyMeter) -> None:
        self._apis = apis
        self._agent = agent
        self._meter = meter
        self._key = f"mergewright-{secrets.token_hex(16)}"
        self._client: httpx2.AsyncClient | None = None
        # One request at a time, so that a worker is never more than one reply past its budget.
        self._turn = asyncio.Lock()
        self._handlers: set[asyncio.Task[None]] = set()
        self._charges: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[int]:
        """Yields the port. On leaving, every reply has been charged, even an unfinished one."""
        server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            server.close()
            for handler in self._handlers:
                handler.cancel()
            await asyncio.gather(*self._handlers, return_exceptions=True)
            await asyncio.gather(*self._charges)
            if self._client:
                await self._client.aclose()

    def environment(self, url: str) -> dict[str, str]:
        pairs = (variables(api, url, self._key) for api in self._apis)
        return {name: value for pair in pairs for name, value in pair.items()}

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        handler = _start(self._handle(Exchange(reader, writer)), self._handlers)
        handler.add_done_callback(lambda _: writer.close())

    async def _handle(self, exchange: Exchange) -> None:
        try:
            await self._answer(exchange)
        except RefusalError as refusal:
            with suppress(*_BROKEN_CONNECTION):
                await exchange.refuse(refusal)
        except _BROKEN_CONNECTION:
            pass
        except Exception as error:
            # A worker that went on now might spend without being counted.
            detail = f"The metering proxy failed: {type(error).__name__}: {error}"
            self._meter.end(Stop(reason=StopReason.MODEL_ERROR, detail=detail))

    async def _answer(self, exchange: Exchange) -> None:
        head = await exchange.head()
        async with self._turn:
            body = await exchange.body()
            api = self._route(head)
            model = _model_of(body)
            if not await self._meter.allows():
                raise RefusalError(402, "This worker has been stopped.")
            await self._relay(exchange, api, head, body, model)

    def _route(self, head: RequestHead) -> ModelApi:
        bearer = head.headers.get("authorization", "").removeprefix("Bearer ")
        offered = (bearer, head.headers.get("x-api-key", ""))
        if not any(secrets.compare_digest(key, self._key) for key in offered):
            raise RefusalError(401, "Use the key in this worker's environment.")
        for api in self._apis:
            if head.method == "POST" and head.path in api.paths:
                return api
        raise RefusalError(404, "Only requests to a model are forwarded.")

    async def _relay(
        self, exchange: Exchange, api: ModelApi, head: RequestHead, body: bytes, model: str
    ) -> None:
        client = self._client = self._client or await asyncio.to_thread(_new_client)
        import httpx2

        url = api.url + head.path + (f"?{head.query}" if head.query else "")
        headers = {name: head.headers[name] for name in _SENT_ON if name in head.headers}
        headers["content-type"] = "application/json"
        headers["authorization"] = f"Bearer {api.key}"
        headers["x-mergewright-agent"] = self._agent.header
        billed, reply = head.path != FREE_PATH, bytearray()
        try:
            async with client.stream("POST", url, headers=headers, content=body) as response:
                billed &= response.is_success
                await self._begin(exchange, api, response)
                async for chunk in response.aiter_bytes():
                    reply += chunk
                    await exchange.write(chunk)
            await exchange.finish()
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.UnsupportedProtocol) as error:
            billed = False
            raise RefusalError(502, f"The {api.name} API cannot be reached: {error}") from None
        except httpx2.HTTPError:
            # The worker sees the same broken connection, and retries in its own way.
            raise ConnectionResetError from None
        finally:
            if billed:
                record = self._meter.record(api, model, len(body), bytes(reply))
                await asyncio.shield(_start(record, self._charges))

    async def _begin(self, exchange: Exchange, api: ModelApi, response: "httpx2.Response") -> None:
        if response.status_code in _KEY_REFUSED:
            # The body is not passed on, as it may quote the key.
            detail = (
                f"The {api.name} API answered {response.status_code}. Check {api.key_variable}."
            )
            self._meter.end(Stop(reason=StopReason.SETUP, detail=detail))
            raise RefusalError(response.status_code, detail)
        self._meter.tally.retries += not response.is_success
        headers = {name: response.headers[name] for name in _SENT_BACK if name in response.headers}
        await exchange.begin(response.status_code, headers)


def _model_of(body: bytes) -> str:
    try:
        request = json.loads(body, object_pairs_hook=_unambiguous)
        model, forbidden = str(request["model"]), forbidden_feature(request)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise RefusalError(400, "The body must be uncompressed JSON that names a model.") from None
    if forbidden:
        raise RefusalError(400, f"Outside workers may not use: {forbidden}.")
    return model


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two values for one key, the provider might read the one that was not checked."""
    if len(found := dict(pairs)) < len(pairs):
        raise RefusalError(400, "An object in the body has the same key twice.")
    return found


def _new_client() -> "httpx2.AsyncClient":
    import httpx2

    # A slow reply is ended by the worker's deadline.
    return httpx2.AsyncClient(timeout=httpx2.Timeout(None, connect=10))


def _start(work: Coroutine[Any, Any, None], tasks: set[asyncio.Task[None]]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
