"""The webhook route checks and stores each delivery, and the bot handles it in the background."""

import asyncio
import hashlib
import hmac
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import SecretStr, ValidationError

from orchestrator.bot.bot import Bot
from orchestrator.bot.forges import Forges
from orchestrator.bot.inbox import Inbox
from orchestrator.bot.service import Service
from orchestrator.bot.starter import Starter, remote_of
from orchestrator.bot.webhook_events import Payload
from orchestrator.concurrency import running
from orchestrator.forge.errors import ForgeDown
from orchestrator.forge.locate import locate
from orchestrator.runtime.runtime import Runtime
from orchestrator.store.database import StoreError
from orchestrator.supervision import vital
from worktrees.errors import SetupError

log = logging.getLogger(__name__)

MAX_BYTES = 2 * 2**20
START_SECONDS = 5


@asynccontextmanager
async def serving_bot(
    runtime: Runtime, forges: Forges, repo: str = ".", check: str | None = None
) -> AsyncIterator[APIRouter]:
    """Run the bot, and give the router of `POST /webhook`. With no forge set, both are idle.

    `runtime` must have been opened with `forges.publisher`.
    """
    options = runtime.settings.forge
    try:
        if not options.app_id:
            options.access_token()
        _, name = locate(options, await remote_of(runtime, repo))
    except SetupError as error:
        if options.api_url or options.repository or options.webhook_secret or options.app_id:
            raise
        log.warning("The bot is off. %s", error)
        name = None
    if name is None:
        yield APIRouter()
        return
    inbox = Inbox(runtime.store.memos, name)

    async def work() -> None:
        await Service(Bot(await opening), inbox).run()

    async with running([_open(runtime, forges, repo, check)]) as (opening,):
        # Wrong settings are named at once. An outage must not keep deliveries from being stored.
        if (await asyncio.wait([opening], timeout=START_SECONDS))[0]:
            opening.result()
        async with vital("bot", work):
            yield webhook_router(inbox, options.webhook_secret)


async def _open(runtime: Runtime, forges: Forges, repo: str, check: str | None) -> Starter:
    while True:
        try:
            return await Starter.open(runtime, forges, repo, check)
        except ForgeDown as outage:
            log.warning("%s", outage)
            await asyncio.sleep(START_SECONDS)


def webhook_router(inbox: Inbox, secret: SecretStr | None) -> APIRouter:
    router = APIRouter()

    @router.post("/webhook", include_in_schema=False)
    async def receive(request: Request) -> Response:
        body = await _read(request)
        if not _signed(body, request.headers.get("x-hub-signature-256", ""), secret):
            raise HTTPException(401, "The signature does not match the webhook secret.")
        try:
            hint = Payload.model_validate_json(body).hint(inbox.repository)
        except ValidationError:
            raise HTTPException(400, "The body is not a forge's event in JSON.") from None
        delivery = hashlib.sha256(request.headers.get("x-github-delivery", "").encode() or body)
        try:
            stored = hint and await inbox.add(delivery.hexdigest(), hint)
        except StoreError:
            raise HTTPException(503, "The delivery could not be stored.") from None
        return Response(status_code=202 if stored else 200)

    return router


async def _read(request: Request) -> bytes:
    too_large = HTTPException(413, f"The body is larger than {MAX_BYTES} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise too_large
    return bytes(body)


def _signed(body: bytes, signature: str, secret: SecretStr | None) -> bool:
    key = secret.get_secret_value().strip() if secret else ""
    expected = "sha256=" + hmac.new(key.encode(), body, "sha256").hexdigest()
    return bool(key) and hmac.compare_digest(expected.encode(), signature.encode())
