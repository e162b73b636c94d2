"""These settings say which forge to use, and with which credentials."""

import os
import re
from typing import Literal

from pydantic import BaseModel, Field, SecretStr

from worktrees.errors import MachineError


def _github_token() -> SecretStr | None:
    token = os.environ.get("GITHUB_TOKEN")
    return SecretStr(token) if token else None


class ForgeOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[forge]` table of the operator's settings."""

    kind: Literal["github", "gitea"] = Field("github", description="Which API the forge speaks.")
    api_url: str | None = Field(
        None,
        description="The API's root, such as `https://HOST/api/v3` (GitHub Enterprise) or "
        "`https://HOST/api/v1` (Gitea). Not needed for github.com.",
    )
    token: SecretStr | None = Field(
        default_factory=_github_token, description="An access token. Unset: `GITHUB_TOKEN`."
    )
    repository: str | None = Field(None, description="`owner/name`. Unset: taken from `origin`.")
    app_id: int | None = Field(None, description="Act as this GitHub App, in place of a token.")
    app_key: SecretStr | None = Field(None, description="The App's private key, as PEM text.")
    webhook_secret: SecretStr | None = Field(
        None, description="Signs webhooks. Without it `serve` refuses them and only polls."
    )
    patience: float = Field(
        300, ge=0, description="Seconds for which one request waits out an outage or a rate limit."
    )

    def access_token(self) -> str:
        token = self.token.get_secret_value().strip() if self.token else ""
        if not re.fullmatch(r"[!-~]+", token):
            raise MachineError(
                "The forge's token holds a space or a character that no token has."
                if token
                else "There is no token for the forge.",
                "Set MERGEWRIGHT_FORGE__TOKEN or GITHUB_TOKEN.",
            )
        return token
