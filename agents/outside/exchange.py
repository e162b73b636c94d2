"""An exchange reads one HTTP request and writes its response, and then the connection closes."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass

import h11

MAX_BODY_BYTES = 32_000_000
_KINDS = {401: "authentication_error", 404: "not_found_error", 502: "api_error"}


class RefusalError(Exception):
    """A request that is answered by the proxy itself."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class RequestHead:
    method: str
    path: str
    query: str
    headers: dict[str, str]
    """With names in lower case."""


class Exchange:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._http = h11.Connection(h11.SERVER)

    async def head(self) -> RequestHead:
        request = await self._next()
        if not isinstance(request, h11.Request):
            raise ConnectionResetError
        path, _, query = request.target.decode().partition("?")
        headers = {
            name.decode(): value.decode("ascii", "ignore") for name, value in request.headers
        }
        return RequestHead(request.method.decode(), path, query, headers)

    async def body(self) -> bytes:
        if self._http.they_are_waiting_for_100_continue:
            await self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while isinstance(event := await self._next(), h11.Data):
            body += event.data
            if len(body) > MAX_BODY_BYTES:
                raise RefusalError(413, f"A request may hold {MAX_BODY_BYTES:,} bytes.")
        return bytes(body)

    async def begin(self, status: int, headers: Mapping[str, str]) -> None:
        fields = [*headers.items(), ("connection", "close")]
        await self._send(h11.Response(status_code=status, headers=fields))

    async def write(self, data: bytes) -> None:
        await self._send(h11.Data(data=data))

    async def finish(self) -> None:
        await self._send(h11.EndOfMessage())

    async def refuse(self, refusal: RefusalError) -> None:
        """Answers in the shape that the clients of both APIs can show."""
        kind = _KINDS.get(refusal.status, "invalid_request_error")
        error = {"type": "error", "error": {"type": kind, "message": f"Mergewright: {refusal}"}}
        await self.begin(refusal.status, {"content-type": "application/json"})
        await self.write(json.dumps(error).encode())
        await self.finish()

    async def _next(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(65536))
        return event

    async def _send(self, event: h11.Event) -> None:
        self._writer.write(self._http.send(event) or b"")
        await self._writer.drain()
