"""The transport sends requests to a forge one at a time, and never repeats one that failed."""

import asyncio
import json
import os
import ssl
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2

from orchestrator.forge.attachments import Attachments
from orchestrator.forge.credentials import Credential, current_token
from worktrees.errors import MachineError

TIMEOUT_SECONDS = 15
MAX_REDIRECTS = 10
DOWNLOAD_SECONDS = 60
KEPT_BYTES = 2**21
HttpReply = tuple[int, dict[str, Any], str]
"""The status, the headers by lower-case name, and the text. Status 0 stands for no answer."""


class ForgeTransport:
    def __init__(
        self, url: str, credential: Credential, headers: dict[str, str], write_gap: float | None
    ) -> None:
        self._url = url
        self._credential = credential
        self._headers = headers
        self._write_gap = write_gap or 0.0
        self._next_write = 0.0
        self._turn = asyncio.Lock()  # GitHub asks for serial calls.

    async def send(self, verb: str, path: str, query: Mapping[str, Any], body: Any) -> HttpReply:
        """`path` is one below the API's URL, or a whole URL on the same server."""
        address = self._url.rstrip("/") + path if path.startswith("/") else path
        async with self._turn:
            if verb != "GET":
                await asyncio.sleep(self._next_write - time.monotonic())
            try:
                # A password in the URL would take the place of our credential.
                url = httpx2.URL(address).copy_with(userinfo=b"")
                return await self._follow(verb, url.copy_merge_params(query), body)
            except (httpx2.RequestError, httpx2.InvalidURL, OSError) as error:
                return 0, {}, type(error).__name__
            finally:
                if verb != "GET":
                    self._next_write = time.monotonic() + self._write_gap

    async def attachment(self, link: str, limit: int) -> bytes:
        async with self._turn, self._client() as client:
            return await Attachments(self._url, self._credential).download(client, link, limit)

    async def end_of(self, link: str) -> HttpReply:
        """The link carries its own signature, so our credential stays behind."""
        if not link.startswith(("https://", f"{self._url.partition('://')[0]}://")):
            return 0, {}, "It redirects to an address that is not HTTPS."
        kept = bytearray()
        try:
            async with (
                asyncio.timeout(DOWNLOAD_SECONDS),
                self._client() as client,
                client.stream("GET", link) as reply,
            ):
                async for part in reply.aiter_bytes():
                    kept += part
                    del kept[:-KEPT_BYTES]
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            return 0, {}, type(error).__name__
        return reply.status_code, {}, kept.decode(errors="replace")

    async def _follow(self, verb: str, url: httpx2.URL, body: Any) -> HttpReply:
        """A renamed repository answers 301. The client's own redirects would turn POST into GET."""
        token = await current_token(self._credential)
        headers = self._headers | {"Authorization": f"{self._credential.token_type} {token}"}
        content = None
        if body is not None:
            # Escaped to ASCII, since text from git may hold surrogates that UTF-8 cannot carry.
            content, headers["Content-Type"] = json.dumps(body), "application/json"
        async with self._client() as client:
            for _ in range(MAX_REDIRECTS):
                reply = await client.request(verb, url, headers=headers, content=content)
                if reply.status_code != 301 or reply.next_request is None:
                    return reply.status_code, dict(reply.headers), reply.text
                moved = reply.next_request.url
                if (moved.scheme, moved.netloc) != (url.scheme, url.netloc):
                    return 301, {}, f"It redirects to {moved.scheme}://{moved.netloc.decode()}."
                url = moved
        return 301, {}, "It redirects without end."

    def _client(self) -> httpx2.AsyncClient:
        """Each request has its own, since a forge is never closed and may outlive an event loop."""
        try:
            return httpx2.AsyncClient(verify=self._certificates, timeout=TIMEOUT_SECONDS)
        except (ImportError, ValueError):
            raise MachineError(
                "The proxy that the environment names cannot be used for the forge.",
                "Give HTTPS_PROXY, HTTP_PROXY and ALL_PROXY an http:// or https:// URL, or none.",
            ) from None

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """The client itself reads only SSL_CERT_FILE and SSL_CERT_DIR."""
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
        if not bundle or self._url.startswith("http://"):
            return httpx2.create_ssl_context()
        if Path(bundle).is_dir():
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
