"""The real `serve`, in real Chromium."""

import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.insight.records import made_up, store_all
from tests.scenarios.harness import FIX, ISSUE, ended
from tests.web.browser import aside, browser_page, serve

pytestmark = pytest.mark.needs("chromium")
SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


@contextmanager
def other_site(html):
    """On another port of the same host, so the browser does send it the dashboard's cookie."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_run_is_approved_by_keyboard_and_watched_to_its_end(cli, play, repo):
    play["worker"] = [FIX[0], play.held(FIX[1])]
    name = cli.fix("--detach", "--approve-plan").json["id"]
    process, link = serve(cli)

    with browser_page() as page:
        page.goto(link)
        expect(page.locator("#asks")).to_contain_text("Approve this plan?")
        assert "token" not in page.url
        page.get_by_label("Your reason").focus()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#done")).to_contain_text(f"Approved “{ISSUE}”")
        expect(page.locator(f"#run-{name} .badge")).to_have_text("running")

        page.locator("#list").get_by_role("link", name=ISSUE).click()
        page.get_by_text("fix worker, hop 1").click()
        expect(page.locator("#contract-fix")).to_contain_text("Hop 1 of 3: running")
        play.release.set()

        expect(page.locator("#head .badge")).to_have_text("done")
        expect(page.locator("#tests tbody .badge")).to_have_text(["failed", "passed"])
        expect(page.locator("#diff .added").first).to_contain_text("return x * 2")
        expect(page.locator("#timeline .lane")).to_have_text(["Planner", "fix", "Gate", "Verifier"])
        # The conversation that was opened has stayed open, and has gained its last step.
        expect(page.locator(".step > summary", has_text="squared its").first).to_be_visible()

    assert len(repo.branches()) == 2
    process.send_signal(signal.SIGTERM)
    assert ended(process).status == 0


def test_with_nothing_set_up_pages_work_on_a_phone_and_resist_others(cli, home, monkeypatch):
    store_all(home, [made_up("aaaa0001", "escalated", issue=f"{SCRIPT}\n{'w' * 300}")])
    monkeypatch.chdir(home.parent)
    process, link = serve(cli)
    root, requests = link.partition("?")[0], []

    with browser_page(viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        page.on("request", lambda request: requests.append(request.url))
        for address in (link, f"{root}stats", f"{root}runs/aaaa"):
            page.goto(address)
            assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [
                None,
                360,
            ]
        expect(page.locator("h1")).to_have_text(SCRIPT)
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
        assert all(address.startswith(root) for address in requests)

        form = f'<form method="post" action="{root}runs/aaaa0001/cancel"><button>Win</button>'
        with other_site(form) as address:
            page.goto(address)
            with page.expect_response("**/cancel") as reply:
                page.get_by_role("button").click()
            assert reply.value.status == 403
            expect(page.locator("main")).to_contain_text("Another site sent this request")

        page.goto(root)
        expect(page.locator("#no-worker")).to_contain_text("No API key was found")
        answer = page.locator("#ask-aaaa0001-1").get_by_label("Your answer")
        answer.fill("Half typed")
        newer = made_up("bbbb0002", "escalated", issue=SCRIPT + "!")
        aside(store_all, home, [newer])
        page.get_by_role("button", name="Show").click()
        expect(page.locator("#asks h3")).to_have_text([SCRIPT, SCRIPT + "!"])
        expect(answer).to_have_value("Half typed")
        assert page.evaluate("window.ran") is None

        process.send_signal(signal.SIGINT)
        expect(page.get_by_role("alert")).to_contain_text("does not answer")

    result = ended(process)
    assert (result.status, "Traceback" in result.err) == (130, False)
    assert "The worker is off" in result.err
    assert "The bot is off" in result.err
