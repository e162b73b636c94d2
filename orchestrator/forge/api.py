"""`ForgeApi` sends requests one at a time, pages lists, and waits out outages and rate limits."""

import asyncio
import itertools
import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from orchestrator.forge.credentials import Credential
from orchestrator.forge.errors import ForgeDown, OutOfRequests, Refused
from orchestrator.forge.transport import ForgeTransport, HttpReply

log = logging.getLogger(__name__)

API_VERSION = "2022-11-28"
HEADERS = {"User-Agent": "mergewright", "X-GitHub-Api-Version": API_VERSION}
FIRST_CONTACT_SECONDS = 10
"""An address that has never answered is more likely wrong than down."""
Landed = Callable[[], Awaitable[Any]]


class ForgeApi:
    def __init__(
        self, url: str, auth: Credential, patience: float, write_gap: float | None = None
    ) -> None:
        self.url = url
        self.patience = patience
        self._answered = False
        self._sent = 0
        self._ration: int | None = None
        self._transport = ForgeTransport(url, auth, HEADERS, write_gap)

    @contextmanager
    def rationed(self, total: int) -> Iterator[None]:
        self._ration = total
        try:
            yield
        finally:
            self._ration, self._sent = None, 0

    async def get(self, path: str, **query: Any) -> Any:
        return await self.send("GET", path, query=query)

    async def attachment(self, link: str, limit: int) -> bytes:
        return await self._transport.attachment(link, limit)

    async def end_of(self, path: str) -> str:
        """The end of a text that the API keeps elsewhere, and redirects to."""
        status, headers, text = await self._once("GET", path, None, None)
        if status == 302:
            status, headers, text = await self._transport.end_of(headers.get("location", ""))
        if status != 200:
            raise Refused(f"GET {path}", status, headers, text)
        return text

    async def pages(self, path: str, query: Mapping[str, Any], key: str | None = None) -> list[Any]:
        """Every item of a list. `key` names the list where it is wrapped in an object."""
        items: list[Any] = []
        for page in itertools.count(1):
            _, headers, text = await self.request("GET", path, {**query, "page": page})
            data = self._parse(text)
            found = (data.get(key) if key else data) or []
            items += found
            # Some of Gitea's lists give a count and no link.
            short = found and len(items) < int(headers.get("x-total-count", 0))
            if not short and 'rel="next"' not in headers.get("link", ""):
                break
        return items

    async def send(
        self, verb: str, path: str, body: Any = None, query: Mapping[str, Any] | None = None
    ) -> Any:
        """A request that does no harm when it is sent twice."""
        return self._parse((await self.request(verb, path, query, body))[2])

    async def create(self, path: str, body: Any, landed: Landed, verb: str = "POST") -> Any:
        """A write that must happen once. After a failure, `landed` looks for its result first."""
        return self._parse((await self.request(verb, path, None, body, landed))[2])

    async def request(
        self,
        verb: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        landed: Landed | None = None,
    ) -> HttpReply:
        start, backoff = time.monotonic(), 0.25
        while True:
            reply = status, headers, text = await self._once(verb, path, query, body)
            self._answered |= bool(status)
            if 200 <= status < 300:
                return reply
            wait = backoff if status == 0 or status >= 500 else _rate_limit_wait(reply)
            if wait is None:
                raise Refused(f"{verb} {path}", status, headers, text)
            problem = f"HTTP {status}" if status else text
            waited = time.monotonic() + wait - start
            if waited > self.patience or (waited > FIRST_CONTACT_SECONDS and not self._answered):
                raise ForgeDown(self.url, problem)
            log.warning(
                "The forge is not ready (%s). Trying again in %g s.", problem, round(wait, 1)
            )
            await asyncio.sleep(wait)
            backoff = min(backoff * 2, 30)
            if landed and (found := await landed()):
                return 200, {}, json.dumps(found)

    async def _once(self, verb: str, path: str, query: Any, body: Any) -> HttpReply:
        """Status 0 stands for no answer."""
        if self._ration is not None and self._sent >= self._ration:
            raise OutOfRequests
        self._sent += 1
        return await self._transport.send(verb, path, query or {}, body)

    def _parse(self, text: str) -> Any:
        try:
            return json.loads(text or "null")
        except ValueError:
            raise Refused(self.url, 200, {}, "The answer is not JSON.") from None


def _rate_limit_wait(reply: HttpReply) -> float | None:
    """How long GitHub's docs say to wait, or None if this is no rate limit."""
    status, headers, text = reply
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return max(float(headers["retry-after"]), 0.25)
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers.get("x-ratelimit-reset", 0)) - time.time(), 0) + 1
    return 60 if status == 429 or "rate limit" in text.lower() else None
