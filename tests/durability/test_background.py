"""A background task that fails is logged and tried again, and `/healthz` says so meanwhile."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import httpx2
import pytest
from fastapi import APIRouter

from orchestrator.bot import service
from orchestrator.bot.inbox import Inbox
from orchestrator.bot.starter import Starter
from orchestrator.bot.webhook_events import Hint
from orchestrator.concurrency import running
from orchestrator.config.settings import load_settings
from orchestrator.runtime import fleet
from orchestrator.runtime.runtime import Runtime
from orchestrator.store import owners
from orchestrator.store.runs import Runs
from orchestrator.web import server, webhook
from orchestrator.web.access import Access
from orchestrator.web.app import build_app
from worktrees.errors import SetupError

TASKS = {
    "listener": (Runs, "orders"),
    "worker": (Runs, "active"),
    "bot": (Inbox, "waiting"),
    "poller": (Inbox, "forget_old"),
    "heartbeat": (owners.Owners, "_beat"),
}


class Fault:
    """Makes a method raise `error`, or hang, for as long as one of them is set."""

    def __init__(self, monkeypatch, kind, name):
        self.error, self.hangs, sound = None, False, getattr(kind, name)

        async def method(*arguments):
            while self.hangs:
                await asyncio.sleep(0.01)
            if self.error:
                raise self.error
            return await sound(*arguments)

        monkeypatch.setattr(kind, name, method)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for name in ("LOOK_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(fleet, name, 0.02)
    for name in ("DAY", "MAX_RETRY_SECONDS", "TICK_SECONDS"):
        monkeypatch.setattr(service, name, 0.02)
    monkeypatch.setattr(owners, "BEAT_SECONDS", 0.02)
    monkeypatch.setattr("orchestrator.runtime.runtime.WATCH_SECONDS", 0.02)
    monkeypatch.setenv("MERGEWRIGHT_BOT__POLL_SECONDS", "0")


class EmptyQueue(list):
    async def run(self):
        pass


async def serve(stack, *, worker=False):
    """The parts of `serve`, with a bot that only notes where it is told to look."""
    enter, looked = stack.enter_async_context, asyncio.Queue()
    runtime = await enter(Runtime.open(load_settings()))
    if worker:
        await enter(fleet.Worker(runtime).working())
    bot = SimpleNamespace(starter=SimpleNamespace(runtime=runtime), look=lambda n, _: looked.put(n))
    bot.queue, bot.merges = EmptyQueue(), False
    inbox = Inbox(runtime.store.memos, "o/r")
    await enter(running([service.Service(bot, inbox).run()]))
    app = build_app(runtime, Access("token", "localhost", 80, private=True), APIRouter(), "")
    transport = httpx2.ASGITransport(app, raise_app_exceptions=False)
    client = await enter(httpx2.AsyncClient(transport=transport, base_url="http://localhost"))
    return SimpleNamespace(client=client, inbox=inbox, looked=looked, memos=runtime.store.memos)


async def health_becomes(site, status, text):
    async with asyncio.timeout(10):
        while (answer := await site.client.get("/healthz")).text != text:
            await asyncio.sleep(0.01)
    assert answer.status_code == status


async def fails_and_recovers(name, monkeypatch, caplog):
    fault = Fault(monkeypatch, *TASKS[name])
    async with AsyncExitStack() as stack:
        site = await serve(stack, worker=name == "worker")
        for error in (KeyError("slip"), OSError("slip"), asyncio.CancelledError("slip")):
            caplog.clear()
            fault.error = error
            await health_becomes(site, 503, f"{name}: failing\n")
            fault.error = None
            await health_becomes(site, 200, "ok\n")
            assert (caplog.text.count(f"The {name} failed"), "slip" in caplog.text) == (1, True)


@pytest.mark.parametrize("name", ["listener", "worker", "bot", "poller"])
async def test_a_task_outlives_any_error(name, monkeypatch, caplog):
    await fails_and_recovers(name, monkeypatch, caplog)


@pytest.mark.needs("initdb", "pg_ctl")
async def test_the_heartbeat_outlives_any_error(url, monkeypatch, caplog):
    monkeypatch.setenv("MERGEWRIGHT_DATABASE_URL", url)
    await fails_and_recovers("heartbeat", monkeypatch, caplog)


async def test_a_task_that_hangs_is_not_healthy(monkeypatch):
    monkeypatch.setattr("orchestrator.supervision.STALL_SECONDS", 0.2)
    fault = Fault(monkeypatch, *TASKS["listener"])
    async with AsyncExitStack() as stack:
        site = await serve(stack)
        fault.hangs = True
        await health_becomes(site, 503, "listener: stalled\n")
        fault.hangs = False
        await health_becomes(site, 200, "ok\n")


async def test_a_corrupt_delivery_holds_up_no_other(caplog):
    async with AsyncExitStack() as stack:
        site = await serve(stack)
        await site.memos.put("inbox o/r", "spoilt", "{")
        await site.inbox.add("sound", Hint(thread=7))

        assert await asyncio.wait_for(site.looked.get(), 10) == 7
        assert "delivery spoilt is corrupt" in caplog.text


async def test_a_bug_in_a_page_is_named_as_ours(monkeypatch):
    monkeypatch.setattr(Runs, "latest", None)
    async with AsyncExitStack() as stack:
        answer = await (await serve(stack)).client.get("/")

    assert (answer.status_code, "Mergewright itself failed" in answer.text) == (500, True)


@pytest.mark.timeout(30)
def test_a_task_that_keeps_meeting_a_bug_stops_the_process(cli, monkeypatch):
    monkeypatch.setattr("orchestrator.supervision.GIVE_UP_SECONDS", 0.1)
    Fault(monkeypatch, *TASKS["listener"]).error = KeyError("slip")

    result = cli("serve", "--port", 0)

    assert (result.status, "The listener has failed" in result.err) == (70, True)


@pytest.mark.timeout(30)
def test_serve_stops_with_its_web_server(cli, monkeypatch):
    Fault(monkeypatch, server.uvicorn.Server, "main_loop").error = KeyError("slip")

    result = cli("serve", "--port", 0)

    assert (result.status, "The web server has failed" in result.err) == (70, True)


@pytest.mark.timeout(30)
def test_serve_stops_if_its_bot_is_refused_after_a_slow_start(cli, monkeypatch):
    async def refuse(*_):
        await asyncio.sleep(0.2)
        raise SetupError("The token was refused.")

    monkeypatch.setenv("GITHUB_TOKEN", "dummy")
    monkeypatch.setattr(webhook, "locate", lambda *_: (None, "o/r"))
    monkeypatch.setattr(webhook, "START_SECONDS", 0.01)
    monkeypatch.setattr(Starter, "open", refuse)

    result = cli("serve", "--port", 0)

    assert (result.status, "error: The token was refused." in result.err) == (2, True)
