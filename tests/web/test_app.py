"""The dashboard over HTTP: who gets in, what its buttons do, and what Prometheus reads."""

import asyncio
import re
from contextlib import AsyncExitStack

import httpx2
import pytest
from fastapi import APIRouter
from prometheus_client.parser import text_string_to_metric_families

from orchestrator import api
from orchestrator.bot.inbox import Inbox
from orchestrator.config.settings import load_settings
from orchestrator.records.run import Progress, Question, Spend
from orchestrator.runtime.runtime import Runtime
from orchestrator.store.store import Store
from orchestrator.web.access import Access
from orchestrator.web.app import build_app
from orchestrator.web.listing import ASKS
from orchestrator.web.server import listen
from orchestrator.web.webhook import webhook_router
from tests.insight.records import made_up, store_all
from tests.repos import CALC, CALC_FIX, QUICK_CHECK

PAGES = ("/", "/runs/aaaa", "/stats", "/metrics")


@pytest.fixture
async def dashboard(home):
    """Starts one with these runs and no worker, and gives a client and the token's header."""
    async with AsyncExitStack() as stack:

        async def start(*runs):
            await asyncio.to_thread(store_all, home, runs)
            settings, enter = load_settings(), stack.enter_async_context
            runtime = await enter(Runtime.open(settings))
            listener = stack.enter_context(listen("127.0.0.1", 0))
            access, router = Access.for_listener(settings, listener), APIRouter()
            if secret := settings.forge.webhook_secret:
                router = webhook_router(Inbox(runtime.store.memos, "o/r"), secret)
            app = build_app(runtime, access, router, "No key.")
            client = httpx2.AsyncClient(
                transport=httpx2.ASGITransport(app), base_url=access.link.partition("?")[0]
            )
            return await enter(client), {"Authorization": f"Bearer {access.token}"}

        yield start


async def statuses(client, headers=None):
    return {(await client.get(path, headers=headers)).status_code for path in PAGES}


async def stored(name):
    with Store(load_settings()) as store:
        return await store.runs.get(name), await store.is_live(name)


async def test_only_a_local_visitor_reads_without_the_token(dashboard):
    client, token = await dashboard(made_up("aaaa0001", "escalated"))
    assert await statuses(client) == {200}
    local = (await client.get("/")).text
    assert 'method="post"' not in local
    assert token["Authorization"].split()[1] not in local
    for stranger in (
        {"Host": "rebound.invalid"},
        {"Host": "localhost.rebound.invalid"},
        {"X-Forwarded-For": "203.0.113.9"},
        {"Forwarded": "for=203.0.113.9"},
    ):
        assert await statuses(client, stranger) == {401}
        assert await statuses(client, stranger | {"Authorization": "Bearer wrong"}) == {401}
        assert await statuses(client, stranger | token) == {200}


@pytest.mark.slow
async def test_a_verify_and_a_merge_each_have_a_page_and_break_no_other(dashboard, repo):
    token = "ghp_" + "a8Kd93LmQ0zXv71BnT5yRw2EcU6iOp4HsJfG"
    broken = CALC["calc.py"].replace("x / 2", f"x / 3  # <b>{token}")
    repo.branch("good", CALC_FIX)
    repo.branch("bad", {"calc.py": broken})
    flags = {"repo": repo.path, "check": QUICK_CHECK, "no_sandbox": True}
    verified = await api.verify("bad", no_review=True, **flags)
    merged = await api.merge(["good", "bad"], **flags)
    client, allowed = await dashboard(made_up("aaaa0001", "done"))

    for name, words in ((verified.id, "x / 3  # &lt;b&gt;"), (merged.id, "test_double_three")):
        page = (await client.get(f"/runs/{name}")).text
        assert (words in page, "adds a credential" in page, token in page) == (True, True, False)
        assert (await client.post(f"/runs/{name}/cancel", headers=allowed)).status_code == 404
    assert await statuses(client) == {200}
    for query, wanted in (("state=verdicts", [merged, verified]), (f"q={verified.id}", [verified])):
        listed = re.findall(r'id="ruling-(\w+)"', (await client.get(f"/?{query}")).text)
        assert listed == [each.id for each in wanted]


async def test_with_a_webhook_nobody_passes_for_local(dashboard, monkeypatch):
    monkeypatch.setenv("MERGEWRIGHT_FORGE__WEBHOOK_SECRET", "shared with the forge")
    client, token = await dashboard(made_up("aaaa0001", issue="Private title"))
    assert await statuses(client) == {401}
    assert "Private title" not in (await client.get("/", headers={"Accept": "text/html"})).text
    assert "signature" in (await client.post("/webhook")).text
    assert (await client.get("/healthz")).status_code == 200
    assert (await client.get("/", params={"token": "é"})).status_code == 401

    await client.get("/", params={"token": token["Authorization"].split()[1]})
    assert await statuses(client) == {200}


def test_the_token_is_private_and_lasts_and_guards_every_other_address(home):
    class Everywhere:
        def getsockname(self):
            return "0.0.0.0", 80

    home.mkdir()
    access = Access.for_listener(load_settings(), Everywhere())
    assert not access.private
    assert (home / "dashboard-token").stat().st_mode & 0o077 == 0
    assert Access.for_listener(load_settings(), Everywhere()).token == access.token


async def test_a_refused_action_changes_nothing(dashboard):
    client, token = await dashboard(run := made_up("aaaa0001", "escalated"))
    for path, headers, form, status in [
        ("aaaa/cancel", {}, {}, 401),
        ("aaaa/cancel", token | {"Origin": "https://other.invalid"}, {}, 403),
        ("aaaa/cancel", token | {"Origin": "null"}, {}, 403),
        ("aaaa/cancel", token | {"Sec-Fetch-Site": "same-site"}, {}, 403),
        ("aaaa/delete", token, {}, 400),
        ("ffff/cancel", token, {}, 404),
        ("aaaa/answer", token, {"text": " \r\n"}, 400),
        ("aaaa/answer", token, {"text": "x" * 100_001}, 409),
        ("aaaa/answer", token, {"text": "x" * 2_000_000}, 413),
        ("aaaa/approve", token, {"asked": "0"}, 409),
    ]:
        reply = await client.post(f"/runs/{path}", headers=headers, data=form)
        assert reply.status_code == status, (path, reply.text)
    assert (await client.get("/runs/aaaa/cancel", headers=token)).status_code == 405
    assert await stored(run.id) == (run, False)


async def test_each_action_leaves_the_run_for_any_worker(dashboard):
    plan = Question(kind="plan", text="The plan.")
    client, token = await dashboard(
        made_up("aaaa0001", "escalated"), made_up("bbbb0002", "escalated", question=plan)
    )

    async def act(name, verb, **form):
        reply = await client.post(f"/runs/{name}/{verb}", headers=token, data=form)
        run, held = await stored(name)
        assert (reply.status_code, held) == (303, False)
        return run

    run = await act("aaaa0001", "answer", text="Round up.\r\nAlways é.", asked="1")
    assert (run.state, run.amendments[0].text) == ("running", "Round up.\nAlways é.")
    again = await client.post("/runs/aaaa/approve", headers=token)
    assert (again.status_code, "waits for nobody" in again.text) == (409, True)
    assert (await act("bbbb0002", "cancel")).state == "cancelled"
    assert (await act("bbbb0002", "resume")).state == "running"


async def test_rejecting_without_a_reason_ends_the_run(dashboard):
    client, token = await dashboard(made_up("aaaa0001", "escalated"))
    await client.post("/runs/aaaa/reject", headers=token)
    assert (await stored("aaaa0001"))[0].reason == "Rejected by the user."


async def test_the_list_is_paged_and_an_old_question_stays_on_top(dashboard):
    runs = [made_up(f"{n:08}", "done" if n else "escalated", created=n + 1) for n in range(30)]
    client, _ = await dashboard(*runs)
    first = (await client.get("/")).text
    older = re.search(r'href="([^"]+)">Older', first)[1].replace("&amp;", "&")

    listed = re.findall(r'id="run-(\d+)"', first + (await client.get(older)).text)

    assert listed == [run.id for run in reversed(runs)]
    assert first.index('id="ask-00000000') < first.index('id="run-')
    assert (await client.get("/?state=escalated")).text.count('id="run-') == 1
    for path in ("/?state=odd", "/?before=soon", "/stats?days=0"):
        assert (await client.get(path)).status_code == 400


async def test_pages_hold_no_secret_and_are_sent_again_only_when_changed(dashboard):
    secret = "ghp_" + "aB3dE6gH9" * 4
    client, token = await dashboard(made_up("aaaa0001", "escalated", issue=secret, repo=secret))
    for path in PAGES:
        text = (await client.get(path)).text
        assert (secret in text, "[redacted]" in text) == (False, True)

    known = {"If-None-Match": (await client.get("/runs/aaaa")).headers["etag"]}
    assert (await client.get("/runs/aaaa", headers=known)).status_code == 304
    await client.post("/runs/aaaa/cancel", headers=token)
    assert (await client.get("/runs/aaaa", headers=known)).status_code == 200


async def test_prometheus_and_the_charts_get_the_figures(dashboard):
    repo = '/a "b"\n\\c'
    client, _ = await dashboard(
        made_up("a", repo=repo, caught={"newly_red": 2}), made_up("b", "failed", repo=repo, cost=2)
    )
    families = text_string_to_metric_families((await client.get("/metrics")).text)
    samples = {
        (
            each.name.removeprefix("mergewright_"),
            *dict(sorted(each.labels.items())).values(),
        ): each.value
        for family in families
        for each in family.samples
    }
    model = "claude-sonnet-5-6"
    assert samples["cost_per_accepted_fix", model, repo] == 3
    assert samples["runs_by_state", model, repo, "failed"] == 1
    assert samples["gate_caught", "newly_red", model, repo] == 2
    assert samples["tokens_total", "cache_read", model] == 2400

    blocks = re.findall(
        r'<rect class="(\w+)".*? height="([\d.]+)%', (await client.get("/stats")).text
    )
    assert blocks == [("cost", "75.0"), ("done", "50.0"), ("failed", "50.0")]


def test_a_busy_port_is_named(cli):
    with listen("127.0.0.1", 0) as holder:
        port = holder.getsockname()[1]
        result = cli("serve", "--port", port)
    assert result.status == 2
    assert f"Port {port} is already in use" in result.err


async def test_a_form_that_is_sent_twice_acts_once_and_the_next_page_confirms_it(dashboard):
    client, token = await dashboard(made_up("aaaa0001", "escalated"))
    form = {"asked": "1", "text": "Round up."}
    sent = (client.post("/runs/aaaa/answer", headers=token, data=form) for _ in range(2))

    assert [reply.status_code for reply in await asyncio.gather(*sent)] == [303, 303]

    assert len((await stored("aaaa0001"))[0].amendments) == 1
    assert "Answered “It breaks” (aaaa0001)." in (await client.get("/")).text
    assert "Answered" not in (await client.get("/")).text
    stale = await client.post("/runs/aaaa/cancel", headers=token, data={"asked": "1"})
    assert (stale.status_code, (await stored("aaaa0001"))[0].state) == (409, "running")


async def test_a_search_takes_its_words_as_text_and_spells_out_no_secret(dashboard):
    secret = "ghp_" + "aB3dE6gH9" * 4
    runs = [
        made_up(f"{n:08}", issue=f"Share {n}% of it", repo=secret, created=n + 1) for n in range(30)
    ]
    client, _ = await dashboard(*runs, made_up("aaaa0001", "failed", issue=f"Leaks {secret}"))

    async def found(words, **more):
        page = await client.get("/", params={"q": words, **more})
        assert page.status_code == 200
        return re.findall(r'id="run-(\w+)"', page.text)

    assert await found("29% SHARE") == ["00000029"]
    assert await found("share", before=3) == ["00000001", "00000000"]
    assert await found("leaks", state="failed") == ["aaaa0001"]
    for words in ("_", "' OR 1=1 --", "\0{x}", secret[:9]):
        assert await found(words) == []
    assert 'id="older"' not in (await client.get("/", params={"q": secret[:9]})).text
    assert await found("leaks", state="done") == []
    assert (await client.get("/", params={"q": "x" * 201})).status_code == 400


async def test_questions_past_one_page_are_on_the_next(dashboard):
    runs = [made_up(f"{n:08}", "escalated", created=n + 1) for n in range(ASKS + 2)]
    client, _ = await dashboard(*runs)
    first = (await client.get("/")).text
    later = (await client.get(re.search(r'href="([^"]+)">Later', first)[1])).text
    assert re.findall(r'id="ask-(\d+)', first + later) == [run.id for run in runs]


async def test_nothing_is_confirmed_that_did_not_happen(dashboard):
    unpriced = Progress(spend=Spend(input_tokens=6_000_000, unpriced_calls=3))
    client, token = await dashboard(made_up("aaaa"), made_up("bbbb", "failed", progress=unpriced))
    headers = token | {"Accept": "application/json"}
    for verb in ("cancel", "resume"):
        reply = await client.post(f"/runs/aaaa/{verb}", headers=headers)
        assert reply.json() == {"done": "Run aaaa is done, and stays so."}
    refused = await client.post("/runs/bbbb/resume", headers=headers)
    assert (refused.status_code, "tokens for the run" in refused.text) == (409, True)
