import asyncio
import base64
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from worktrees.errors import SetupError
from worktrees.git.branches import Branches
from worktrees.git.mirror import Mirror

TOKEN = base64.b64encode(b"me:s3cret").decode()


async def prepare(source, home, count=1):
    mirror = await Mirror.open(str(source), home)
    base = await mirror.resolve(None)
    tree = await mirror.replace(base, {"calc.py": b"new"})
    commits = [await mirror.commit(tree, [base], f"Change {n}") for n in range(count)]
    return Branches(mirror), base, *commits


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


async def test_the_checkout_gains_a_branch_and_nothing_else(repo, home):
    hook = repo.path / ".git/hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {repo.path}/hook-ran\n")
    hook.chmod(0o755)
    before = contents(repo.path)
    branches, base, new = await prepare(repo.path, home)
    assert [await branches.create("fix", c) for c in (new, new, base)] == [True, True, False]
    changed = {name for name, _ in contents(repo.path).items() - before.items()}
    assert {name for name in changed if not name.startswith(".git/objects/")} == {
        ".git/refs/heads/fix",
        ".git/logs/refs/heads/fix",
    }
    for name in ("--force", "a..b", "HEAD", ""):
        with pytest.raises(SetupError, match="not a valid branch"):
            await branches.create(name, new)


@pytest.mark.parametrize("scheme", ["", "file://"])
async def test_one_of_several_racers_advances_a_branch(repo, home, scheme):
    repo.git("branch", "target")
    branches, base, *racers = await prepare(f"{scheme}{repo.path}", home, 4)
    won = await asyncio.gather(*(branches.advance("target", new, base) for new in racers))
    assert sum(won) == 1
    winner = racers[won.index(True)]
    assert await branches.tip("target") == winner
    assert await branches.advance("target", winner, base)
    with pytest.raises(SetupError, match="would lose"):
        await branches.advance("target", base, winner)


async def test_a_checked_out_branch_advances_only_if_nothing_is_lost(repo, home):
    branches, base, new = await prepare(repo.path, home)
    repo.git("config", "branch.main.mergeOptions", "--squash")
    repo.write({"calc.py": "mine", "test_calc.py": "also mine"})
    with pytest.raises(SetupError, match="safely"):
        await branches.advance("main", new, base)
    assert (repo.git("rev-parse", "main"), (repo.path / "calc.py").read_text()) == (base, "mine")
    repo.git("checkout", "calc.py")
    assert await branches.advance("main", new, base)
    assert (repo.git("rev-parse", "main"), repo.git("status", "-s")) == (new, "M test_calc.py")


async def test_a_missing_or_rebasing_branch_is_refused(repo, home):
    repo.commit({"a": "a"})
    branches, *_ = await prepare(repo.path, home)
    with pytest.raises(SetupError, match="no branch"):
        await branches.check_advanceable("nope")
    repo.git("-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD~1")
    with pytest.raises(SetupError, match="rebase"):
        await branches.check_advanceable("main")


@pytest.fixture
def private_url(repo):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == f"Basic {TOKEN}":
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            return self.wfile.write(f"Refused {self.headers['Authorization']}".encode())

    repo.git("update-server-info")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=repo.path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/.git"
        server.shutdown()


async def test_credentials_work_and_are_kept_nowhere(private_url, home, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    for header in (None, "Authorization: Bearer wrong-token"):
        with pytest.raises(SetupError, match="Cannot read") as refusal:
            await Mirror.open(private_url, home, auth_header=header)
        assert "wrong-token" not in str(refusal.value)
    await Mirror.open(private_url, home, auth_header=f"Authorization: Basic {TOKEN}")
    mirror = await Mirror.open(private_url.replace("//", "//me:s3cret@"), home)
    assert mirror.source == await mirror.origin_url() == private_url
    stored = b"".join(contents(tmp_path).values())
    assert TOKEN.encode() not in stored
    assert b"s3cret" not in stored


async def test_the_users_own_credential_helper_and_ssh_are_used(
    private_url, repo, home, tmp_path, monkeypatch
):
    config = tmp_path / "gitconfig"
    config.write_text('[credential]\nhelper = "!echo username=me; echo password=s3cret; :"\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    monkeypatch.setenv("GIT_SSH_COMMAND", """sh -c 'eval "$2"' ssh""")  # Runs it here instead.
    for url in (private_url, f"git@example.invalid:{repo.path}"):
        mirror = await Mirror.open(url, home)
        assert await mirror.resolve(None) == repo.git("rev-parse", "HEAD")
