"""A local Messages API, as strict as the real one, whose replies come from a function."""

import itertools
import json
import re
import sys
import threading
import time
import traceback
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from tests.servers.chat import as_messages, chat_error, chat_stream
from tests.servers.frames import aws_frame, sse_frame
from tests.servers.prefixes import Prefixes, tokens_in
from tests.servers.rules import Invalid, blocks_of, check_parameters, require
from tests.servers.turns import (
    OVERLOADED,
    Failure,
    cut,
    error,
    events,
    refusal,
    say,
    stopped,
    together,
    too_long,
    use,
    with_usage,
)

__all__ = ["Call", "MessagesServer"]
__all__ += [
    "cut",
    "error",
    "refusal",
    "say",
    "stopped",
    "together",
    "too_long",
    "use",
    "with_usage",
]

CHAT = "/v1/chat/completions"
WITHOUT_EFFORT = ("claude-haiku-4-5",)
BEDROCK = re.compile(r"/model/(.+)/invoke-with-response-stream")
VERTEX = re.compile(r".*/publishers/anthropic/models/(.+):streamRawPredict")


@dataclass
class Call:
    run: str
    contract: str
    role: str
    hop: int
    path: str
    headers: dict
    """With names in lower case."""
    body: dict
    """In the shape of the Messages API. A request to Chat Completions is whole under `chat`."""
    arrived: float
    """By the monotonic clock, before the server did any work on it."""
    usage: dict | None = None
    """What the reply reported, once there is one."""

    @property
    def model(self):
        return self.body["model"]

    @property
    def step(self):
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def text(self):
        contents = (message["content"] for message in self.body["messages"])
        return "\n".join(map(_text, (self.body.get("system"), *contents)))

    @property
    def notices(self):
        """The blocks of text in the last message."""
        blocks = blocks_of(self.body["messages"][-1]["content"])
        return [block["text"] for block in blocks if block["type"] == "text"]

    @property
    def last(self):
        return _text(next(m for m in self.body["messages"][::-1] if m["role"] == "user")["content"])


def _text(content):
    parts = (b.get("text") or _text(b.get("content")) for b in blocks_of(content))
    return "\n".join(part for part in parts if part)


class MessagesServer:
    """`key`, if given, is the only one accepted. `thinking` opens replies with a signed block."""

    def __init__(self, respond, latency=0.0, *, key=None, thinking=True):
        self.respond, self.latency, self.key, self.thinking = respond, latency, key, thinking
        self.calls, self.violations, self.exchanges = [], [], []
        self.skipped = 0.0
        """Seconds by which the cache's clock is ahead."""
        self._caches, self._latest, self._ids = defaultdict(dict), {}, itertools.count(1)
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.api = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def admit(self, headers):
        """The failure that these headers earn, if any."""
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        return None if key and self.key in (None, key) else error(401, message="invalid API key")

    def digest(self, headers, body):
        version = headers.get("anthropic-version") or body.get("anthropic_version")
        require(version or "chat" in body, "no version")
        check_parameters(body)
        agent = headers.get("x-mergewright-agent")
        self._latest[agent] = prefixes = Prefixes.of(body, self._latest.get(agent))
        return prefixes

    def answer(self, path, headers, body, prefixes, arrived):
        """Returns the scripted turn, and the message that it becomes unless it is a failure."""
        run, contract, role, hop = headers.get("x-mergewright-agent", "-/-/-/0").split("/")
        call = Call(run, contract, role, int(hop), path, headers, body, arrived)
        self.calls.append(call)
        time.sleep(self.latency)
        if "effort" in body.get("output_config", {}) and call.model.startswith(WITHOUT_EFFORT):
            return error(400, message="This model does not support the effort parameter."), None
        try:
            turn = self.respond(call)
            if isinstance(turn, Failure):
                return turn, None
            content = [self._named(block) for block in turn.blocks]
        except Exception:
            self.violations.append(f"The script failed: {traceback.format_exc()}")
            return error(400, message=self.violations[-1]), None
        if self.thinking and content and path != CHAT:
            content.insert(
                0, {"type": "thinking", "thinking": "", "signature": prefixes.digests[-1]}
            )
        usage = prefixes.usage(self._caches[call.model], arrived + self.skipped)
        usage["output_tokens"] = tokens_in(content)
        call.usage = usage if turn.usage is None else turn.usage
        message = {"id": f"msg_{next(self._ids)}", "type": "message", "role": "assistant"}
        message |= {"model": call.model, "content": content}
        message |= {"stop_reason": turn.stop_reason, "stop_sequence": None}
        message["stop_details"] = turn.stop_details
        return turn, message | ({"usage": call.usage} if call.usage else {})

    def _named(self, block):
        return block | {"id": f"toolu_{next(self._ids)}"} if block["type"] == "tool_use" else block


class _Http(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        # Clients hang up whenever a test kills them or a deadline passes.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        model = re.fullmatch(r"/v1/models/([^/]+)", urlsplit(self.path).path)
        if failure := self.server.api.admit(self._headers()) or (not model and error(404)):
            return self._fail(failure)
        facts = {"type": "model", "id": model[1], "display_name": model[1], "lifecycle": "active"}
        limits = {"max_input_tokens": 1_000_000, "max_tokens": 128_000}
        return self._json(200, facts | limits | {"created_at": "2026-01-01T00:00:00Z"})

    def do_POST(self):
        arrived = time.monotonic()
        api, headers, path = self.server.api, self._headers(), unquote(urlsplit(self.path).path)
        length = int(headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        if path == "/v1/oauth/token":
            api.exchanges.append(json.loads(raw))
            return self._json(
                200, {"access_token": api.key, "token_type": "Bearer", "expires_in": 3600}
            )
        cloud = BEDROCK.fullmatch(path) or VERTEX.fullmatch(path)
        known = cloud or path in (CHAT, "/v1/messages", "/v1/messages/count_tokens")
        if failure := api.admit(headers) or (not known and error(404)):
            return self._fail(failure)
        try:
            body = json.loads(raw) | ({"model": cloud[1], "stream": True} if cloud else {})
            body = as_messages(body) | {"chat": body} if path == CHAT else body
            prefixes = api.digest(headers, body)
            if path.endswith("count_tokens"):
                return self._json(200, {"input_tokens": prefixes.tokens[-1]})
            require(0 < body["max_tokens"] <= 128_000, "max_tokens: out of range")
        except (Invalid, LookupError, TypeError, ValueError) as problem:
            api.violations.append(str(problem) if isinstance(problem, Invalid) else repr(problem))
            return self._fail(error(400, message=api.violations[-1]))
        turn, message = api.answer(path, headers, body, prefixes, arrived)
        if message is None:
            return self._fail(turn)
        return self._reply(path, body, turn, message)

    def _reply(self, path, body, turn, message):
        kind, frame = ("text/event-stream", sse_frame)
        if BEDROCK.fullmatch(path):
            kind, frame = ("application/vnd.amazon.eventstream", aws_frame)
        if path == CHAT:
            payload = chat_stream(body["chat"], message, turn, OVERLOADED)
        elif body.get("stream"):
            payload = b"".join(map(frame, events(message, turn.cut)))
        else:
            return self._json(200, message, reset=bool(turn.cut))
        self._send(200, {"content-type": kind}, payload, turn.cut in ("reset", "stall"))
        return turn.cut == "stall" and self.rfile.read(1)

    def _headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def _fail(self, failure):
        wait = {} if failure.retry_after is None else {"retry-after": failure.retry_after}
        if self.path == CHAT:
            self._json(failure.status, chat_error(failure), wait | {"x-request-id": "req_local"})
        else:
            self._json(failure.status, failure.body, wait | {"request-id": "req_local"})

    def _json(self, status, value, headers=(), reset=False):
        headers = {"content-type": "application/json", **dict(headers)}
        self._send(status, headers, json.dumps(value).encode(), reset)

    def _send(self, status, headers, payload, reset):
        self.send_response(status)
        # Promising one byte more than is sent, and hanging up, is how a lost connection looks.
        for name, value in (headers | {"content-length": len(payload) + reset}).items():
            self.send_header(name, str(value))
        self.close_connection |= reset
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(payload)
