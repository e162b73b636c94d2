import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.bot.operator import Operator
from tests.forge.hosted import gitea, gitea_server, github, github_server, hosted
from tests.forge.quick import quick, quick_with
from tests.scenarios.conftest import play
from tests.scenarios.harness import Cli

__all__ = [
    "gitea",
    "gitea_server",
    "github",
    "github_server",
    "hosted",
    "play",
    "quick",
    "quick_with",
]


@pytest.fixture
def on(monkeypatch, capsys, tmp_path, play):
    """Call it with a hosted repository, to run Mergewright in a clone of that."""
    cli = Cli(capsys)
    yield lambda hosted: Operator(hosted, cli, monkeypatch, tmp_path)
    cli.end_all()


@pytest.fixture
def listener():
    """Hears notifications, at an apprise URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.url = [], f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
