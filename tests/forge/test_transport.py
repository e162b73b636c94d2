"""Requests to a forge keep their order, their pace and their server."""

import asyncio
import json
import ssl
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from orchestrator.forge.api import ForgeApi
from orchestrator.forge.credentials import FixedToken
from orchestrator.forge.errors import ForgeDown, Refused
from orchestrator.forge.github_app import InstallationToken
from worktrees.errors import SetupError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append((self.command, self.path, self.headers["Authorization"], body))
        start = time.monotonic()
        time.sleep(0.01)
        self.server.spans.append((start, time.monotonic()))
        moved = self.server.moved.get(self.path)
        self.send_response(301 if moved else 200)
        self.send_header("Location", moved or "")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "requests_ca_bundle"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def start(tls=None):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.heard, server.spans, server.moved, server.answer = [], [], {}, "ok"
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


def api(url, **more):
    return ForgeApi(url, FixedToken("ours"), patience=0, **more)


async def test_requests_go_one_at_a_time_and_writes_keep_their_gap(serve):
    server = serve()
    forge = api(server.url, write_gap=0.1)
    await asyncio.gather(*(forge.send(verb, "/a") for verb in ("POST", "GET", "GET", "POST")))

    moments = [moment for span in server.spans for moment in span]
    assert len(moments) == 8 and moments == sorted(moments)
    assert server.spans[3][0] - server.spans[0][1] >= 0.1


async def test_a_write_follows_a_move_on_the_same_server_and_no_other(serve):
    server, other = serve(), serve()
    server.moved = {"/old": f"{server.url}/new?x=1", "/away": other.url, "/loop": "/loop"}
    assert await api(server.url).send("POST", "/old", "caf\udce9") == "ok"
    assert server.heard[-1] == ("POST", "/new?x=1", "token ours", rb'"caf\udce9"')

    for path in ("/away", "/loop"):
        with pytest.raises(Refused, match=r"301: It redirects.*API_URL"):
            await api(server.url).get(path)
    assert other.heard == []


async def test_any_object_with_a_token_signs_in_whatever_the_url_holds(serve):
    server, theirs = serve(), SimpleNamespace(token_type="Bearer", token="theirs")
    await ForgeApi(server.url.replace("//", "//user:password@"), theirs, 0).get("/a", q="b c")
    assert server.heard == [("GET", "/a?q=b+c", "Bearer theirs", b"")]


async def test_the_environment_names_the_proxy(serve, monkeypatch):
    server, proxy = serve(), serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    await api(server.url).get("/a")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    await api(server.url).get("/b")
    assert [each[1] for each in proxy.heard + server.heard] == [f"{server.url}/a", "/b"]

    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http", "ftp"))
    with pytest.raises(SetupError, match="HTTP_PROXY"):
        await api(server.url).get("/c")


def self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=forge")
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(secret + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
async def test_the_environment_names_the_certificates(serve, monkeypatch, tmp_path, variable):
    monkeypatch.delenv("CURL_CA_BUNDLE", raising=False)
    server = serve(self_signed(tmp_path / "forge.pem"))
    with pytest.raises(ForgeDown):
        await api(server.url).get("/a")
    monkeypatch.setenv(variable, str(tmp_path / "forge.pem"))
    assert await api(server.url).get("/a") == "ok"


@pytest.mark.parametrize(("seconds_left", "fetched"), [(3600, 1), (10, 2)])
async def test_an_apps_token_is_kept_until_just_before_it_expires(serve, seconds_left, fetched):
    app, server = serve(), serve()
    expiry = datetime.now(UTC) + timedelta(seconds=seconds_left)
    app.answer = {"token": "fresh", "expires_at": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}
    forge = ForgeApi(server.url, InstallationToken(api(app.url), 7), patience=0)
    await asyncio.gather(forge.get("/a"), forge.get("/b"))

    assert [each[1] for each in app.heard] == ["/app/installations/7/access_tokens"] * fetched
    assert [each[2] for each in server.heard] == ["token fresh"] * 2
