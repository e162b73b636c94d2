"""An untrusted pool's commands get nothing that the settings open up."""

import asyncio
import sys
import tempfile

import pytest

from worktrees.checks.run import run_check

bubblewrap = pytest.mark.needs("bwrap")


async def test_no_command_gets_ignored_files_or_variables(repo, open_pool, either, monkeypatch):
    repo.commit({".gitignore": ".env\nlocal/\n"})
    repo.write({".env": "dummy-file", "local/key": "dummy-folder"})
    monkeypatch.setenv("DATABASE", "dummy-variable")
    for trusted in (True, False, True):  # They take turns in one slot, over one store of set-ups.
        pool = await open_pool(
            repo,
            trusted=trusted,
            sandbox=either | {"variables": ["DATABASE"]},
            ignored_files=[".env", "local/"],
            setup="echo setup-$DATABASE >built",
            check="cat .env local/key built; echo check-$DATABASE",
        )
        async with pool.lease(pool.base) as worktree:
            output = (await run_check(worktree, pool.project, timeout=60)).output
        values = ("dummy-file", "dummy-folder", "setup-dummy", "check-dummy")
        assert [value in output for value in values] == [trusted] * 4
        assert ("without ignored_files, sandbox.variables" in str(pool.warnings)) != trusted


@bubblewrap
@pytest.mark.parametrize("readable", [False, True], ids=["alone", "in a readable folder"])
async def test_only_a_port_of_our_own_is_reachable(repo, open_pool, readable):
    def hang_up(_, writer):
        writer.write(b"reached")
        writer.close()

    with tempfile.TemporaryDirectory() as folder:
        servers = [await asyncio.start_server(hang_up, "127.0.0.1", 0) for _ in range(2)]
        named, ours = (server.sockets[0].getsockname()[1] for server in servers)
        servers.append(await asyncio.start_unix_server(hang_up, path := f"{folder}/s"))
        unix = f"{sys.executable} -Sc 'import socket as s; s.socket(s.AF_UNIX).connect(\"{path}\")'"
        calls = [unix, *(f"cat </dev/tcp/127.0.0.1/{port}" for port in (named, ours))]
        options = {"ports": [named], "sockets": [path], "readable": [folder] * readable}
        for trusted in (True, False):
            pool = await open_pool(repo, trusted=trusted, check=sys.executable, sandbox=options)
            async with pool.lease(pool.base) as worktree:
                done = [await worktree.run(call, timeout=20, ports=[ours]) for call in calls]
            assert [each.exit_code == 0 for each in done] == [trusted, trusted, True]
        for server in servers:
            server.close()


@bubblewrap
async def test_compiler_caches_do_not_pass_between_trusted_and_untrusted(repo, open_pool, sh):
    for trusted, found in ((False, ""), (True, ""), (False, "False"), (True, "True")):
        pool = await open_pool(repo, trusted=trusted)
        async with pool.lease(pool.base, keep_caches=True) as worktree:
            command = f"mkdir -p $GOCACHE; ls $GOCACHE; touch $GOCACHE/{trusted}"
            assert await sh(worktree, command) == found
