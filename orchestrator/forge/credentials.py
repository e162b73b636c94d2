"""A credential gives the `Authorization` header of each request to a forge."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Protocol


class Credential(Protocol):
    @property
    def token_type(self) -> str:
        """The header's scheme, such as `Bearer`."""

    @property
    def token(self) -> str: ...


@dataclass(frozen=True)
class FixedToken:
    token: str = field(repr=False)
    token_type: str = "token"


class ExpiringToken(ABC):
    """A credential whose `token` is good only just after `renew`."""

    @abstractmethod
    async def renew(self) -> None:
        """Fetch a new token, unless the one in hand has time left."""


async def current_token(credential: Credential) -> str:
    if isinstance(credential, ExpiringToken):
        await credential.renew()
    return credential.token
