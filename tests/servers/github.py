"""A stateful GitHub on loopback, with real git. Its REST traffic is held to GitHub's description.

Every repository is private. GraphQL is answered for our own queries, and is not checked.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from base64 import b64decode
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.servers import github_checks, github_rules
from tests.servers.github_routes import ROUTES
from tests.servers.github_spec import Operation, shape
from tests.servers.github_state import ACTIONS, APP, APPS, RefusalError, Repository

APP_TOKENS = "/app/installations/{installation_id}/access_tokens"
PATTERNS = {
    (verb, template): re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template))
    for verb, template in [("GET", "/user"), ("POST", APP_TOKENS), *ROUTES]
}


@dataclass
class Call:
    login: str
    url: str
    query: dict
    body: dict | None
    repositories: dict
    page_limit: int
    headers: dict = field(default_factory=dict)

    def page(self, items, show):
        size = min(int(self.query.get("per_page", 30)), self.page_limit)
        number = int(self.query.get("page", 1))
        if number * size < len(items):
            following = urlencode(self.query | {"page": number + 1})
            self.headers["Link"] = f'<{self.url}?{following}>; rel="next"'
        return [show(item) for item in items[(number - 1) * size : number * size]]


@dataclass
class Fault:
    pattern: str
    status: int
    times: float
    after: bool
    headers: dict


class GitHubServer:
    """`requests` lists what was asked, and `violations` what broke the description."""

    kind = "github"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="github-"))
        self.tokens = {
            who: f"ghp_{os.urandom(12).hex()}" for who in ("owner", "robot", "stranger", *APPS)
        }
        self.repositories, self.requests, self.violations, self.faults = {}, [], [], []
        self.page_limit = 100
        self.app_key = None
        self.app_token_seconds = 3600
        self.expiries = {}
        """When each token that the App was given stops working."""
        self.lock = threading.Lock()
        self._http = Http(("127.0.0.1", 0), Handler)
        self._http.github = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.api_url = f"{self.url}/api/v3"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def create(self, name, owner="owner"):
        name = f"{owner}/{name}"
        self.repositories[name] = Repository(name, self.folder / f"{name}.git", self.url)
        self.repositories[name].writers |= {"robot", *APPS}

    def fork(self, name):
        self.create(name, "stranger")

    def new_app_key(self):
        """The App's private key, as PEM text."""
        key = rsa.generate_private_key(65537, 2048)
        self.app_key = key.public_key()
        return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()

    def fail(self, pattern, status=503, *, times=1, after=False, headers=None):
        """Fail requests that match `VERB path`: before acting on them, or `after`."""
        self.faults.append(Fault(pattern, status, times, after, headers or {}))

    def answer(self, verb, target, headers, data):
        self.requests.append(f"{verb} {target}")
        matching = (f for f in self.faults if f.times and re.search(f.pattern, self.requests[-1]))
        fault = next(matching, None)
        try:
            if not fault or fault.after:
                sides = {"api": self._api, "storage": self._storage}
                side = sides.get(target.split("/")[1], self._git)
                reply = side(verb, urlsplit(target), headers, data)
            if fault:
                fault.times -= 1
                raise RefusalError(fault.status, "Injected fault", fault.headers)
        except RefusalError as refusal:
            return refusal.status, refusal.headers, json.dumps(refusal.body).encode()
        except Exception:
            self.violations.append(traceback.format_exc())
            return 400, {}, b"{}"
        return reply

    def _login(self, headers):
        scheme, _, secret = headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            secret = b64decode(secret).decode().partition(":")[2]
        if secret.count(".") == 2 and self.app_key:
            jwt.decode(secret, self.app_key, algorithms=["RS256"])
            return "the app itself"
        if self.expiries.get(secret, 0) > time.time():
            return APP
        for login, token in self.tokens.items():
            if token == secret:
                return login
        raise RefusalError(401, "Bad credentials", {"WWW-Authenticate": 'Basic realm="GitHub"'})

    def _repository(self, name):
        if name not in self.repositories:
            raise RefusalError(404, "Not Found")
        return self.repositories[name]

    def _api(self, verb, target, headers, data):
        query, body = dict(parse_qsl(target.query)), json.loads(data) if data else None
        url = self.url + target.path
        call = Call(self._login(headers), url, query, body, self.repositories, self.page_limit)
        if target.path == "/api/graphql":
            return 200, {}, json.dumps(self._graphql(call)).encode()
        assert headers["X-GitHub-Api-Version"], "the API version is not pinned"
        template, found = next(
            (template, found)
            for (method, template), pattern in PATTERNS.items()
            if method == verb and (found := pattern.fullmatch(target.path.removeprefix("/api/v3")))
        )
        operation = Operation(verb, template)
        assert not (errors := operation.request_errors(query, body)), (operation.name, errors)
        parameters = {name: unquote(value) for name, value in found.groupdict().items()}
        status, reply = self._operate(verb, template, call, parameters)
        assert not (errors := operation.reply_errors(status, reply)), (operation.name, errors)
        return status, call.headers, b"" if reply is None else json.dumps(reply).encode()

    def _operate(self, verb, template, call, parameters):
        if (call.login == "the app itself") != ("/installation" in template):
            raise RefusalError(401, "Bad credentials")
        if template == APP_TOKENS:
            token = f"ghs_{os.urandom(30).hex()}"
            self.expiries[token] = time.time() + self.app_token_seconds
            expiry = datetime.fromtimestamp(self.expiries[token], UTC).isoformat(timespec="seconds")
            return 201, shape("installation-token", token=token, expires_at=expiry)
        if template == "/user":
            if call.login in APPS:
                raise RefusalError(403, "Resource not accessible by integration")
            return 200, shape("public-user", login=call.login, user_view_type="public")
        repo = self._repository(f"{parameters.pop('owner')}/{parameters.pop('repo')}")
        if call.login == ACTIONS and verb != "GET" and not repo.actions_may_write:
            raise RefusalError(403, "Resource not accessible by integration")
        handler, status = ROUTES[verb, template]
        return status, handler(repo, call, **parameters)

    def _graphql(self, call):
        query, given = call.body["query"], call.body["variables"]
        if "viewer" in query:
            return {"data": {"viewer": {"login": call.login}}}
        if query.startswith("mutation"):
            name, number = given["id"].split("#")
            repo, errors = self._repository(name), []
            if "enqueuePullRequest" in query:
                errors = github_rules.enqueue(repo, repo.issue(number), given["head"], call.login)
            elif "dequeuePullRequest" in query:
                del repo.merge_groups[int(number)]
            else:
                repo.issue(number).draft = False
            listed = [{"type": "UNPROCESSABLE", "message": each} for each in errors]
            return {"data": {}} | ({"errors": listed} if listed else {})
        repo = self._repository(f"{given['owner']}/{given['name']}")
        issue = repo.issue(given["number"])
        if "pushAllowances" in query:
            return github_rules.push_list(repo, call.login)
        if "mergeStateStatus" in query:
            return {"data": {"repository": github_rules.state(repo, issue)}}
        edit = issue.edit or {"lastEditedAt": None, "editor": None}
        return {"data": {"repository": {"issue": edit}}}

    def _storage(self, verb, target, headers, data):
        assert "Authorization" not in headers, "the token was sent to the storage of logs"
        name, _, job = target.path.removeprefix("/storage/").rpartition("/")
        return 200, {}, github_checks.find(self._repository(name), job)["log"].encode()

    def _git(self, verb, target, headers, data):
        login = self._login(headers)
        owner, name, rest = target.path[1:].split("/", 2)
        repo = self._repository(f"{owner}/{name.removesuffix('.git')}")
        if "git-receive-pack" in target.geturl() and login not in repo.writers:
            raise RefusalError(403, "Write access to repository not granted.")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(repo.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "REMOTE_USER": login,
            "REQUEST_METHOD": verb,
            "PATH_INFO": f"/{rest}",
            "QUERY_STRING": target.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        hooks = "hooks"
        if login == ACTIONS or (login == APP and "workflows" not in repo.app_permissions):
            hooks = "app-hooks"
        if repo.rules and login not in repo.bypassers and b" refs/heads/main" in data[:200]:
            hooks = "rule-hooks"
        command = ["git", "-c", f"core.hooksPath={hooks}", "http-backend"]
        done = subprocess.run(command, input=data, env=variables, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        sent = dict(line.split(": ", 1) for line in head.decode().splitlines())
        if rest == "git-receive-pack":
            self._repository(f"owner/{repo.name.split('/')[1]}").follow_branches()
            repo.emit("push", login)
        return int(sent.pop("Status", "200")[:3]), sent, content


class Http(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # Tests kill clients.
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionResetError
        github = self.server.github
        with github.lock:
            status, headers, content = github.answer(self.command, self.path, self.headers, data)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = serve

    def log_message(self, *args):
        pass
