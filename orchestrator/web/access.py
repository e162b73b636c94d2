"""`Access` decides who may read the dashboard, and who may act on it."""

import hmac
import secrets
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from fastapi import HTTPException, Request
from filelock import FileLock

from orchestrator.config.settings import Settings

_LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")


@dataclass(frozen=True)
class Access:
    token: str
    address: str
    port: int
    private: bool
    """Whether only this machine is meant to reach the port."""

    @classmethod
    def for_listener(cls, settings: Settings, listener: socket.socket) -> "Access":
        host, port = listener.getsockname()[:2]
        bound = ip_address(host)
        # A webhook means a tunnel or a proxy, and what comes through one can pass for local.
        private = bound.is_loopback and not settings.forge.webhook_secret
        address = "localhost" if bound.is_unspecified else f"[{host}]" if ":" in host else host
        return cls(_stored_token(settings.home / "dashboard-token"), address, port, private)

    @property
    def link(self) -> str:
        return f"http://{self.address}:{self.port}/?token={self.token}"

    @property
    def cookie(self) -> str:
        """A browser does not keep ports apart, so the name does."""
        return f"mergewright-{self.port}"

    def is_token(self, offered: str | None) -> bool:
        return hmac.compare_digest((offered or "").encode(errors="replace"), self.token.encode())

    def holds_token(self, request: Request) -> bool:
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        offers = (request.query_params.get("token"), request.cookies.get(self.cookie), bearer)
        return any(map(self.is_token, offers))

    async def admit(self, request: Request) -> None:
        reading = request.method in ("GET", "HEAD")
        if not reading and _cross_site(request):
            raise HTTPException(403, "Another site sent this request, so nothing was done.")
        if not (self.holds_token(request) or (reading and self._is_local(request))):
            raise HTTPException(
                401,
                "This needs the token. Open the link that `mergewright serve` printed.",
                {"WWW-Authenticate": "Bearer"},
            )

    def _is_local(self, request: Request) -> bool:
        """Host is checked because any site can point a name of its own at loopback."""
        host = request.headers.get("host", "").lower().removesuffix(f":{self.port}")
        proxied = any(name.startswith(_PROXY_HEADERS) for name in request.headers)
        return self.private and host in (self.address, *_LOCAL_NAMES) and not proxied


def _cross_site(request: Request) -> bool:
    """The browser's Sec-Fetch-Site header comes first, since a proxy may have rewritten Host."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _stored_token(path: Path) -> str:
    """It outlives the process, so that bookmarks and scrapers survive a restart."""
    with FileLock(f"{path}.lock"):
        path.touch(mode=0o600)
        if not (token := path.read_text(encoding="utf-8-sig", errors="replace").strip()):
            path.write_text(token := secrets.token_urlsafe(24))
    return token
