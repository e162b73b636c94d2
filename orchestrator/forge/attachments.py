"""This module downloads an issue's attachments, from the forge's own hosts and no others."""

import asyncio
import re

import httpx2

from orchestrator.forge.credentials import Credential, current_token
from worktrees.errors import InputError

DOWNLOAD_SECONDS = 30
MAX_REDIRECTS = 3
_GITHUB_STORAGE = re.compile(
    r"(private-)?user-images\.githubusercontent\.com"
    r"|github-production-user-asset-6210df\.s3\.amazonaws\.com"
)
# GitHub's, GitHub Enterprise Server's and Gitea's.
_ATTACHMENT = re.compile(
    r"/(user-attachments/assets|[\w.-]+/[\w.-]+/assets/\d+|storage/user/\d+/files"
    r"|([\w.-]+/[\w.-]+/)?attachments)/[\w-]+",
    re.ASCII,
)


class Attachments:
    def __init__(self, api_url: str, credential: Credential) -> None:
        site, is_below = re.subn(r"/api/v\d/?$", "", api_url)
        self._site = httpx2.URL(site if is_below else site.replace("://api.", "://"))
        self._credential = credential

    async def download(self, client: httpx2.AsyncClient, link: str, limit: int) -> bytes:
        """It stops a little past `limit` bytes. Raises InputError with the reason."""
        own = link.startswith(("/", "attachments/"))
        whole = f"{str(self._site).rstrip('/')}/{link.lstrip('/')}" if own else link
        try:
            async with asyncio.timeout(DOWNLOAD_SECONDS):
                return await self._follow(client, httpx2.URL(whole), limit)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            raise InputError(f"It could not be fetched ({type(error).__name__}).") from None

    async def _follow(self, client: httpx2.AsyncClient, url: httpx2.URL, limit: int) -> bytes:
        if self._is_on_site(url):
            url = url.copy_with(query=None)  # An issue's author chose it, and the token goes too.
        for _ in range(MAX_REDIRECTS + 1):
            headers = {"User-Agent": "mergewright", "Accept-Encoding": "identity"}
            if self._is_on_site(url):
                token = await current_token(self._credential)
                headers["Authorization"] = f"{self._credential.token_type} {token}"
            elif not self._is_in_storage(url):
                raise InputError("Only the forge's own attachments are fetched.")
            async with client.stream("GET", url, headers=headers) as reply:
                if reply.next_request:
                    url = reply.next_request.url
                    continue
                if reply.status_code != 200:
                    raise InputError(f"The forge answered with HTTP {reply.status_code}.")
                content = bytearray()
                async for part in reply.aiter_raw():
                    content += part
                    if len(content) > limit:
                        break
                return bytes(content)
        raise InputError("It redirects too often.")

    def _is_on_site(self, url: httpx2.URL) -> bool:
        site, prefix = self._site, self._site.path.rstrip("/")
        path = url.raw_path.decode().partition("?")[0]
        return (
            (url.scheme, url.netloc, url.userinfo) == (site.scheme, site.netloc, b"")
            and path.startswith(prefix)
            and bool(_ATTACHMENT.fullmatch(path.removeprefix(prefix)))
        )

    def _is_in_storage(self, url: httpx2.URL) -> bool:
        """github.com keeps attachments on other hosts, whose links carry their own signature."""
        plain = (url.scheme, url.port, url.userinfo) == ("https", None, b"")
        on_github = self._site.host == "github.com"
        return plain and on_github and bool(_GITHUB_STORAGE.fullmatch(url.host))
