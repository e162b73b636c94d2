import asyncio
import json

import httpx2
import pytest
from fastapi import FastAPI

from benchmarks.webhooks import measure
from orchestrator.api.opening import open_runtime
from orchestrator.web.webhook import MAX_BYTES, serving_bot
from tests.bot.operator import SECRET, signed


@pytest.fixture
async def post(github, on):
    """Delivers to a bot in this process, which does not poll."""
    on(github).set(forge__webhook_secret=SECRET, bot__poll_seconds=0, forge__patience=0)
    async with open_runtime() as (runtime, forges), serving_bot(runtime, forges) as router:
        app = FastAPI()
        app.include_router(router)
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app)) as client:

            async def send(body, delivery="1", secret=SECRET):
                headers = signed(body, delivery, secret) if secret else {}
                reply = await client.post("http://bot/webhook", content=body, headers=headers)
                return reply.status_code

            yield send


def ordered(github):
    number = github.issue()
    github.comment(number, "@mergewright help")
    event = {"repository": {"full_name": f"owner/{github.name}"}, "issue": {"number": number}}
    return number, json.dumps(event).encode()


async def answered(github, number):
    async with asyncio.timeout(120):
        while len(github.repository.issue(number).timeline) < 2:
            await asyncio.sleep(0.05)


async def test_bad_deliveries_are_refused_and_start_nothing(github, post):
    ignored, body = ordered(github)

    assert await post(body, secret="wrong") == 401
    assert await post(body, secret=None) == 401
    assert await post(body + b" " * MAX_BYTES) == 413
    for malformed in (body[:-1], b"", b"[]", b"\xff", b"[" * 100_000, b'{"issue": 1}'):
        assert await post(malformed) == 400
    assert await post(body.replace(b"owner/", b"other/")) == 200
    assert await post(b'{"zen": "A ping."}') == 200

    number, good = ordered(github)
    assert [await post(good), await post(good)] == [202, 200]
    await answered(github, number)
    assert github.said(ignored) == []


async def test_a_delivery_outlasts_an_outage(github, post):
    number, body = ordered(github)
    github.server.fail("GET .*/timeline")
    github.server.fail("POST .*/comments", after=True)

    assert await post(body) == 202

    await answered(github, number)
    assert len(github.said(number)) == 1


def test_each_acknowledged_delivery_is_handled_once_across_a_kill(github, home):
    figures = measure(github, home, 30)

    assert len(figures.answers) >= 12
    assert set(figures.answers) == {1}
