"""A real Gitea on loopback, with SQLite and no network."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import requests

NOBODY = 65534
PASSWORD = "only-for-tests"
CONFIG = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$50
[api]
MAX_RESPONSE_ITEMS = 10
DEFAULT_PAGING_NUM = 10
[oauth2]
ENABLED = false
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[log]
LEVEL = Warn
"""


class GiteaServer:
    """`tokens` holds one for each of owner, robot and stranger."""

    kind = "gitea"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.api_url = f"{self.url}/api/v1"
        config = self.folder / "app.ini"
        config.write_text(CONFIG.format(folder=self.folder, port=port))
        thrifty = {"GOMAXPROCS": "1", "GOGC": "800"}
        self._spawn = {
            "cwd": self.folder,
            "env": {"PATH": os.environ["PATH"], "HOME": str(self.folder), "USER": "git"} | thrifty,
            "stdout": (self.folder / "log").open("w"),
            "stderr": subprocess.STDOUT,
        }
        if os.geteuid() == 0:  # Gitea does not run as root.
            self._spawn |= {"user": NOBODY, "group": NOBODY}
            for path in (self.folder, config):
                os.chown(path, NOBODY, NOBODY)
        # A copy, since that user may not be let into the folder where it is installed.
        self._command = [shutil.copy(shutil.which("gitea"), self.folder), "--config", str(config)]
        self._process = subprocess.Popen([*self._command, "web"], **self._spawn)
        try:
            self._wait()
            self._add_people()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        self._spawn["stdout"].close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _wait(self):
        give_up = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < give_up:
            with suppress(requests.RequestException):
                if requests.get(f"{self.api_url}/version", timeout=5).ok:
                    return
            time.sleep(0.1)
        raise RuntimeError(f"Gitea did not start:\n{(self.folder / 'log').read_text()}")

    def _add_people(self):
        create = "admin user create --admin --username admin --email admin@example.invalid"
        command = [*self._command, *create.split(), "--password", PASSWORD]
        subprocess.run(command, check=True, **self._spawn)
        self.tokens = {}
        for login in ("owner", "robot", "stranger"):
            account = {"username": login, "email": f"{login}@example.invalid", "password": PASSWORD}
            self._post("admin", "/admin/users", account | {"must_change_password": False})
            self.tokens[login] = self.token(login, "write:repository", "write:issue", "write:user")

    def token(self, login, *scopes):
        fields = {"name": os.urandom(4).hex(), "scopes": scopes}
        return self._post(login, f"/users/{login}/tokens", fields)["sha1"]

    def _post(self, login, path, fields):
        return self.call(login, "POST", path, fields).json()

    def call(self, login, verb, path, fields):
        url, auth = self.api_url + path, (login, PASSWORD)
        reply = requests.request(verb, url, json=fields, auth=auth, timeout=30)
        assert reply.ok, reply.text
        return reply

    def create(self, name):
        """An empty public repository of owner's, which robot may write to."""
        self._post("owner", "/user/repos", {"name": name, "default_branch": "main"})
        self.call(
            "owner", "PUT", f"/repos/owner/{name}/collaborators/robot", {"permission": "write"}
        )

    def fork(self, name):
        self._post("stranger", f"/repos/owner/{name}/forks", {})
