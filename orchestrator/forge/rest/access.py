"""`RestAccess` signs git in, and asks what an account may do."""

from base64 import b64encode
from urllib.parse import quote

from orchestrator.forge.api import ForgeApi
from orchestrator.forge.credentials import FixedToken
from orchestrator.forge.errors import Refused
from orchestrator.forge.locate import same_site
from orchestrator.forge.rest.client import RestClient
from worktrees.errors import SetupError

GIT_USER = "x-access-token"


class RestAccess(RestClient):
    async def git_header(self) -> str:
        return f"Authorization: Basic {await self._git_login()}"

    async def _git_login(self) -> str:
        return b64encode(f"{GIT_USER}:{await self.token()}".encode()).decode()

    async def check_push(self) -> None:
        # `permissions` describe a person's account, and say nothing true of an App.
        barred = self.permissions.get("push") is False and not self.me.endswith("[bot]")
        if barred or await self._git_refuses():
            raise SetupError(
                f"{self.me} may not push to {self.repository.name}.",
                "Give the account write access, and the token the scope `contents: write` "
                "(`repo` for a classic token, `write:repository` on Gitea).",
            )

    async def _git_refuses(self) -> bool:
        """Only git knows what this one token may do."""
        url = self.repository.clone_url
        if not same_site(self.api.url, url):
            return False
        git = ForgeApi(url, FixedToken(await self._git_login(), "Basic"), self.api.patience)
        try:
            await git.request("GET", "/info/refs", {"service": "git-receive-pack"})
        except Refused as refusal:
            return refusal.status in (401, 403)
        return False

    async def check_open_pull(self) -> None:
        """A token that may push may also open a pull request, unless the forge says more."""

    async def can_write(self, login: str) -> bool:
        return await self.permission(login) in ("write", "maintain", "admin", "owner")

    async def permission(self, login: str) -> str:
        try:
            answer = await self.api.get(f"{self.root}/collaborators/{quote(login)}/permission")
        except Refused as refusal:
            if refusal.status == 404:
                return "none"
            raise
        return str(answer["permission"])
