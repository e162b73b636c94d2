"""`RestClient` finds one repository, and reads its lists."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from orchestrator.forge import parse
from orchestrator.forge.api import ForgeApi
from orchestrator.forge.errors import Refused
from orchestrator.forge.locate import repository_of, same_site
from orchestrator.forge.values import (
    Comment,
    PullReview,
)
from worktrees.errors import SetupError


class RestClient(ABC):
    PAGE: ClassVar[Mapping[str, int]]
    """The query that asks for the largest page."""

    def __init__(self, api: ForgeApi, repository: Any, me: str) -> None:
        self.api = api
        self.repository = parse.repository(repository)
        self.me = me
        self.permissions = repository.get("permissions") or {}
        self.root = f"/repos/{self.repository.name}"

    @abstractmethod
    async def token(self) -> str: ...

    def rationed(self, total: int) -> AbstractContextManager[None]:
        return self.api.rationed(total)

    async def listing(self, path: str, key: str | None = None, **query: Any) -> list[Any]:
        return await self.api.pages(self.root + path, {**self.PAGE, **query}, key)

    async def optional(self, path: str, key: str | None = None, **query: Any) -> list[Any]:
        """A list that not every server of this API has."""
        try:
            return await self.listing(path, key, **query)
        except Refused as refusal:
            if refusal.status == 404:
                return []
            raise

    async def attachment(self, link: str, limit: int) -> bytes:
        return await self.api.attachment(link, limit)

    def _said(self, texts: Sequence[Comment | PullReview], body: str) -> bool:
        return any(t.author.login == self.me and t.body.strip() == body.strip() for t in texts)


async def describe(api: ForgeApi, name: str, remote: str | None) -> Any:
    """The repository, with the address at which git is to reach it."""
    found = {"full_name": name} | await find_repository(api, name)
    # A forge behind a proxy may not know its own address. A remote that is on it does.
    works = remote and same_site(api.url, remote) and repository_of(remote) == name
    if remote and (works or not found.get("clone_url")):
        found["clone_url"] = remote.rstrip("/").removesuffix(".git") + ".git" if works else remote
    return found


async def find_repository(api: ForgeApi, name: str, suffix: str = "") -> Any:
    try:
        return await api.get(f"/repos/{name}{suffix}")
    except Refused as refusal:
        if refusal.status != 404:
            raise
        raise SetupError(
            f"The forge at {api.url} shows us no repository {name}.",
            "Check the name (MERGEWRIGHT_FORGE__REPOSITORY, or `origin`), the API's URL, "
            "and that the token or App has access to it.",
        ) from None
