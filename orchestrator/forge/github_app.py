"""A GitHub App signs in with its private key, and trades that for short-lived tokens."""

import asyncio
import time
from dataclasses import dataclass, field
from datetime import datetime

import jwt

from orchestrator.config.forge import ForgeOptions
from orchestrator.forge.api import ForgeApi
from orchestrator.forge.credentials import Credential, ExpiringToken
from orchestrator.forge.rest.client import find_repository
from worktrees.errors import MachineError

CLOCK_DRIFT_SECONDS = 60
JWT_SECONDS = 300
RENEWAL_MARGIN_SECONDS = 600
"""Git is handed a token once, and may need it for a long fetch or push."""


@dataclass(frozen=True)
class AppKey:
    """Proves that we are the App. It is good only for asking about installations."""

    app_id: str
    pem: str = field(repr=False)
    token_type: str = "Bearer"

    @property
    def token(self) -> str:
        now = int(time.time())
        claims = {"iss": self.app_id, "iat": now - CLOCK_DRIFT_SECONDS, "exp": now + JWT_SECONDS}
        return jwt.encode(claims, self.pem, algorithm="RS256")


class InstallationToken(ExpiringToken):
    token_type = "token"

    def __init__(self, app: ForgeApi, installation: int) -> None:
        self.token = ""
        self._app = app
        self._path = f"/app/installations/{installation}/access_tokens"
        self._expires = 0.0
        self._renewing = asyncio.Lock()

    async def renew(self) -> None:
        async with self._renewing:
            if time.time() > self._expires - RENEWAL_MARGIN_SECONDS:
                granted = await self._app.send("POST", self._path, {})
                self.token = granted["token"]
                self._expires = datetime.fromisoformat(granted["expires_at"]).timestamp()


async def sign_in_as_app(options: ForgeOptions, url: str, name: str) -> tuple[Credential, str]:
    """The App's credential for one repository, and the login under which it acts."""
    key = AppKey(str(options.app_id), options.app_key.get_secret_value() if options.app_key else "")
    try:
        _ = key.token
    except Exception:  # PyJWT and cryptography each have several ways to say it.
        raise MachineError(
            "The GitHub App's private key is missing or cannot be read.",
            "Put the text of its PEM file in MERGEWRIGHT_FORGE__APP_KEY.",
        ) from None
    app = ForgeApi(url, key, options.patience)
    installation = await find_repository(app, name, "/installation")
    return InstallationToken(app, installation["id"]), f"{installation['app_slug']}[bot]"
