"""The transport alone imports the Anthropic SDK, which takes seconds: load it in a thread."""

import os
from collections.abc import AsyncIterator
from typing import Any

import anthropic
import httpx2
from pydantic_core import to_json

from agents.models.claude import messages_body
from agents.models.credentials import api_key
from agents.models.failures import ANTHROPIC, Outage, Unreachable, sort_failure
from agents.models.model import Block, Fault, ModelError, Settled

_CLOUD_LIBRARIES = ("botocore", "google.auth")


class Transport:
    variables = ANTHROPIC
    extras = frozenset({"effort", "strict", "ttl"})
    body = staticmethod(messages_body)

    def __init__(self, provider: str) -> None:
        self.answered = False
        """Whether the service has ever sent an event or an error status."""
        self._client: (
            anthropic.AsyncAnthropic
            | anthropic.AsyncAnthropicBedrock
            | anthropic.AsyncAnthropicVertex
        )
        try:
            if provider == "bedrock":
                self._client = anthropic.AsyncAnthropicBedrock(max_retries=0)
            elif provider == "vertex":
                token = os.environ.get("CLOUDSDK_AUTH_ACCESS_TOKEN")
                self._client = anthropic.AsyncAnthropicVertex(access_token=token, max_retries=0)
            else:
                self._client = anthropic.AsyncAnthropic(api_key=api_key() or None, max_retries=0)
        except Exception as error:
            raise ModelError(Fault.SETUP, f"The {provider} client cannot start: {error}") from error

    async def close(self) -> None:
        await self._client.close()

    async def events(self, body: Block, headers: dict[str, str]) -> AsyncIterator[Block]:
        """Raises Outage or ModelError, at the start or in the middle."""
        # `messages.create` walks the whole history in Python on every call. Ready bytes skip that,
        # but the cloud clients must rewrite the body, and so cannot take them.
        direct = isinstance(self._client, anthropic.AsyncAnthropic)
        try:
            stream = await self._client.post(
                "/v1/messages",
                cast_to=object,
                content=_encoded(body) if direct else None,
                body=None if direct else body,
                options={"headers": headers},
                stream=True,
                stream_cls=anthropic.AsyncStream[Any],
            )
            async with stream:
                async for event in stream:
                    self.answered = True
                    yield event
        except anthropic.APIStatusError as error:
            self.answered = True
            raise _sort(error) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            raise _sort_connection(error) from error
        except Exception as error:
            # Missing credentials come as a TypeError, a RuntimeError or a cloud library's own.
            raise ModelError(Fault.SETUP, f"The request could not be made: {error}") from error


def _encoded(body: Block) -> bytes:
    rest = to_json(body, exclude={"messages"})
    messages = [m.encoded if isinstance(m, Settled) else to_json(m) for m in body["messages"]]
    return b'%b,"messages":[%b]}' % (rest.removesuffix(b"}"), b",".join(messages))


def _sort(error: anthropic.APIStatusError) -> Outage | ModelError:
    said, headers = str(error.api_message or error.message), error.response.headers
    return sort_failure(error.status_code, said, error.error_code, headers, ANTHROPIC)


def _sort_connection(error: Exception) -> Exception:
    cause = error.__cause__
    if isinstance(cause, httpx2.UnsupportedProtocol):
        return ModelError(Fault.SETUP, f"{cause} Check ANTHROPIC_BASE_URL.")
    if type(cause).__module__.startswith(_CLOUD_LIBRARIES):
        return ModelError(Fault.SETUP, f"{cause} Check your cloud credentials.")
    return Unreachable(cause or error)
