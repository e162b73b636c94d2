"""This module sends requests through OpenAI's SDK, which is an extra. Load it in a thread."""

import os
from collections.abc import AsyncIterator
from typing import Any

import httpx2
import openai
from pydantic_core import to_json

from agents.models.chat import chat_body
from agents.models.chat_stream import Chunks
from agents.models.credentials import openai_key
from agents.models.failures import IN_A_STREAM, OPENAI, Unreachable, sort_failure
from agents.models.model import Block, Fault, ModelError


class ChatTransport:
    variables = OPENAI
    extras = frozenset({"effort", "strict", "max_tokens", "stream_options"})
    body = staticmethod(chat_body)

    def __init__(self) -> None:
        self.answered = False
        address = os.environ.get("OPENAI_BASE_URL", "").strip() or "https://api.openai.com/v1"
        try:
            # The SDK insists on a key, which a server of one's own may not want.
            key = openai_key() or "none"
            self._client = openai.AsyncOpenAI(api_key=key, base_url=address, max_retries=0)
        except Exception as error:
            message = f"The openai client cannot start: {error}. Check OPENAI_BASE_URL."
            raise ModelError(Fault.SETUP, message) from error

    async def close(self) -> None:
        await self._client.close()

    async def events(self, body: Block, headers: dict[str, str]) -> AsyncIterator[Block]:
        """Raises Outage or ModelError, at the start or in the middle."""
        chunks = Chunks(body)
        try:
            # `completions.create` would walk the whole history in Python on every call.
            stream = await self._client.post(
                "/chat/completions",
                cast_to=object,
                content=to_json(body),
                options={"headers": headers, "security": {"bearer_auth": True}},
                stream=True,
                stream_cls=openai.AsyncStream[Any],
            )
            async with stream:
                async for chunk in stream:
                    self.answered = True
                    for event in chunks.events(chunk):
                        yield event
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            if isinstance(cause := error.__cause__ or error, httpx2.UnsupportedProtocol):
                raise ModelError(Fault.SETUP, f"{cause} Check OPENAI_BASE_URL.") from error
            raise Unreachable(cause) from error
        except openai.APIError as error:
            self.answered = True
            raise _sort(error) from error
        except Exception as error:
            message = f"The answer could not be read ({error}). Check OPENAI_BASE_URL."
            raise ModelError(Fault.SETUP, message) from error


def _sort(error: openai.APIError) -> Exception:
    body = error.body
    said = str((body.get("message") if isinstance(body, dict) else body) or error.message)
    if isinstance(error, openai.APIStatusError):
        return sort_failure(error.status_code, said, error.code, error.response.headers, OPENAI)
    return sort_failure(IN_A_STREAM, said, error.code, {}, OPENAI)
