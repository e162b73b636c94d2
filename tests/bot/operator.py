"""Runs Mergewright on a hosted repository, with only the settings that it cannot do without."""

import hmac
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.repos import CALC_FIX
from tests.scenarios.harness import finish, write

SECRET = "webhook-secret"
# The worker's second change, which a review or red CI asks for.
FOLLOW_UP = [
    write(
        {
            "calc.py": CALC_FIX["calc.py"].replace("x / 2", "x // 2"),
            "test_odd.py": "from calc import half\n\n\ndef test_odd():\n    assert half(3) == 1\n",
        }
    ),
    finish("half() rounds down now."),
]


class Operator:
    def __init__(self, hosted, cli, monkeypatch, folder):
        self.hosted, self.cli, self._monkeypatch, self._folder = hosted, cli, monkeypatch, folder
        monkeypatch.chdir(hosted.clone.path)
        server = hosted.server
        self.set(forge__kind=hosted.kind, forge__api_url=server.api_url)
        self.set(forge__token=server.tokens["robot"], hunk_budget=0, lessons=False)
        self.flags = ["--check", cli.check, "--no-sandbox"]

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"MERGEWRIGHT_{name.upper()}", str(value))

    def forget(self):
        """Carry on from an empty state folder, as a CI runner does."""
        self.set(home=self._folder / f"home-{os.urandom(4).hex()}")

    def sweep(self, *arguments, status=0):
        result = self.cli("sweep", *arguments, *self.flags, "--json")
        assert result.status == status, result
        return result

    def event(self, number, **more):
        repository = {"full_name": f"owner/{self.hosted.name}"}
        return {"repository": repository, "issue": {"number": number}} | more

    def respond(self, number, *flags, status=0, **more):
        """Handle an event about a thread, on a new runner."""
        self.forget()
        path = self._folder / "event.json"
        path.write_text(json.dumps(self.event(number, **more)))
        result = self.cli("respond", path, *flags, *self.flags)
        assert result.status == status, result
        return result

    def order(self, number, text, by="owner"):
        """Mention the bot, let it respond, and give the last thing that it has said there."""
        self.hosted.comment(number, f"@mergewright {text}", by)
        self.respond(number)
        return "".join(self.hosted.said(number)[-1:])

    def serve(self, story):
        """Run `serve` in this process, which has the SDK loaded, until `story(url)` has ended."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.set(forge__webhook_secret=SECRET)

        def tell():
            try:
                self.eventually(lambda: _listens(port))
                story(f"http://127.0.0.1:{port}/webhook")
            finally:
                if self._serving:
                    os.kill(os.getpid(), signal.SIGINT)

        self._serving = True
        with ThreadPoolExecutor() as thread:
            told = thread.submit(tell)
            try:
                result = self.cli("serve", "--port", port, *self.flags)
            finally:
                self._serving = False
        print(result.err)
        assert result.status == 130
        told.result()

    def eventually(self, condition):
        give_up = time.monotonic() + 200
        while not condition():
            assert self._serving and time.monotonic() < give_up, "it never happened"
            time.sleep(0.5)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def signed(body, delivery, secret=SECRET):
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Delivery": delivery}


def deliver(url, body, delivery="1", secret=SECRET):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return requests.post(url, body, headers=signed(body, delivery, secret), timeout=60).status_code
