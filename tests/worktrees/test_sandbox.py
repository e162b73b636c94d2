import asyncio
import os
import shutil
import sys
import tempfile

import pytest

from worktrees.errors import SetupError

bubblewrap = pytest.mark.needs("bwrap")


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def put_on_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


async def test_commands_inherit_only_named_variables(repo, open_pool, either, sh, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hidden-key")
    monkeypatch.setenv("DATABASE", "shown")
    pool = await open_pool(repo, sandbox=either | {"variables": ["DATABASE"]})
    async with pool.lease(pool.base) as worktree:
        assert "hidden-key" not in await sh(worktree, "env; cat /proc/$PPID/environ")
        assert await sh(worktree, "echo $DATABASE $MERGEWRIGHT_SLOT") == "shown 0"


@bubblewrap
async def test_no_command_sees_the_key_or_the_users_untracked_files(
    repo, open_pool, home, tmp_path, sh, monkeypatch
):
    user = tmp_path / "user"
    for name in (".ssh/id", ".cargo/credentials.toml", ".local/share/keyring", "notes"):
        program(user / name, "echo SECRET")
    for name in ("bin/mine", ".cargo/bin/crate", ".local/pipx/tool/bin/tool"):
        program(user / name, "echo tool")
    (user / ".local/bin").mkdir()
    (user / ".local/bin/tool").symlink_to(user / ".local/pipx/tool/bin/tool")
    program(home / "config.toml", "SECRET")
    repo.write({"stashed": "SECRET"})
    repo.git("stash", "--include-untracked")
    repo.write({".env": "SECRET", "scripts/draft": "SECRET"})
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "SECRET")
    folders = [user / name for name in (".", "bin", ".cargo/bin", ".local/bin")]
    put_on_path(monkeypatch, *folders, tmp_path, repo.path, repo.path / "scripts", home)
    pool = await open_pool(repo, check=f"cat {user}/.ssh {home}/config.toml")
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, "pwd; mine; crate; tool") == f"{repo.path}\ntool\ntool\ntool"
        search = (
            f"grep -r SECRET {tmp_path} /run; cat /proc/*/environ;"
            "git cat-file --batch-all-objects --batch"
        )
        assert "SECRET" not in await sh(worktree, search)
        refused = "! test -e /etc/shadow && ! touch ~/bin/x && ! touch /run/mergewright/objects/x"
        await sh(worktree, f"{refused} && ! rm .git && test $(id -u) != 0")


async def test_an_empty_entry_in_a_search_path_does_not_name_the_worktree(
    repo, open_pool, either, sh, monkeypatch
):
    """`export PATH=$UNSET:$PATH` leaves one, and it stands for the current folder."""
    program(repo.path / "git", "exit 1")
    repo.commit({"libc.so.6": "not a library"})
    monkeypatch.setenv("PATH", os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", "") + os.pathsep)
    monkeypatch.chdir(repo.path.parent)
    pool = await open_pool(f"file://{repo.path}", sandbox=either)
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, "touch new")
        assert "new" in await pool.mirror.files(await worktree.snapshot())


@bubblewrap
async def test_toolchains_are_found_wherever_they_live(repo, open_pool, tmp_path, sh, monkeypatch):
    user, nvm = tmp_path / "user", tmp_path / "user/.nvm/versions/node/v20"
    program(nvm / "lib/node_modules/npm/cli", "echo nvm")
    (nvm / "bin").mkdir()
    (nvm / "bin/npm").symlink_to("../lib/node_modules/npm/cli")
    program(user / "envs/a/bin/tool", "echo home")
    program(tmp_path / "beside/bin/tool", "echo beside")
    program(repo.path / ".direnv/py/bin/tool", "echo ignored")
    program(tmp_path / "real/bin/python", "echo linked")
    program(tmp_path / "real/bin/script", f"{tmp_path}/real/bin/python")
    (tmp_path / "real/pyvenv.cfg").touch()
    (repo.path / ".venv").symlink_to(tmp_path / "real")
    repo.commit({".gitignore": ".venv\n.direnv/\n"})
    monkeypatch.setenv("HOME", str(user))
    put_on_path(monkeypatch, nvm / "bin")
    check = "npm; $HOME/envs/a/bin/tool; ../beside/bin/tool; .direnv/py/bin/tool; script"
    pool = await open_pool(repo, check=check)
    async with pool.lease(pool.base) as worktree:
        assert (await sh(worktree, check)).split() == ["nvm", "home", "beside", "ignored", "linked"]


@bubblewrap
async def test_only_named_ports_and_sockets_are_reachable(repo, open_pool, sh):
    async def greet(reader, writer):
        writer.write(b"hello " + await reader.readline())
        writer.close()

    with tempfile.TemporaryDirectory() as folder:
        servers = [await asyncio.start_server(greet, "127.0.0.1", 0) for _ in range(2)]
        named, other = (server.sockets[0].getsockname()[1] for server in servers)
        servers.append(await asyncio.start_unix_server(greet, path := f"{folder}/s"))
        call = "exec 3<>/dev/tcp/127.0.0.1/{} && echo you >&3 && cat <&3".format
        unix = f"{sys.executable} -Sc 'import socket as s; s.socket(s.AF_UNIX).connect(\"{path}\")'"
        pool = await open_pool(
            repo, check=sys.executable, sandbox={"ports": [named], "sockets": [path]}
        )
        async with pool.lease(pool.base) as worktree:
            assert await sh(worktree, f"{unix} && {call(named)}") == "hello you"
            assert "refused" in (await worktree.run(call(other), timeout=20)).output
            assert await sh(worktree, call(other), ports=[other]) == "hello you"
        for server in servers:
            server.close()


async def test_a_broken_sandbox_says_how_to_get_one(repo, open_pool, tmp_path, monkeypatch):
    program(tmp_path / "bin/bwrap", "echo 'bwrap: setting up uid map: Permission denied'; exit 1")
    put_on_path(monkeypatch, tmp_path / "bin")
    with pytest.raises(SetupError, match=r"uid map.*apt install bubblewrap.*--no-sandbox"):
        await open_pool(repo)
    for wrapper in ("no-such-wrapper", "false"):
        with pytest.raises(SetupError, match="--no-sandbox"):
            await open_pool(repo, sandbox={"wrapper": [wrapper]})


@bubblewrap
async def test_without_overlays_dependencies_are_read_only(
    repo, open_pool, tmp_path, sh, monkeypatch
):
    refuse = 'case "$*" in *--tmp-overlay*|*lowerdir=*) echo "Unknown option"; exit 1;; esac'
    program(tmp_path / "bin/bwrap", f'{refuse}; exec {shutil.which("bwrap")} "$@"')
    put_on_path(monkeypatch, tmp_path / "bin")
    repo.write({"node_modules/dep": "dep"})
    pool = await open_pool(repo)
    assert "read-only" in pool.warnings[0]
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, "! touch node_modules/x 2>&- && cat node_modules/dep") == "dep"


async def test_a_wrapper_is_told_where_and_what(repo, open_pool, sh):
    wrapper = ["env", "WHERE={worktree} {network}", "SEEN_{variable}=1"]
    pool = await open_pool(repo, sandbox={"wrapper": wrapper})
    async with pool.lease(pool.base) as worktree:
        assert not pool.mounted
        assert await sh(worktree, "echo $WHERE $SEEN_TERM") == f"{worktree.path} none 1"
        for name in ("env", "tool"):
            program(worktree.path / "node_modules/.bin" / name, f"echo the project has {name}")
        assert await sh(worktree, "tool") == "the project has tool"


@bubblewrap
async def test_only_the_base_warms_compiler_caches(repo, open_pool, sh):
    pool = await open_pool(repo)
    edited = await pool.mirror.replace(pool.base, {"calc.py": b""})
    write = "mkdir -p $GOCACHE; touch $GOCACHE/{}".format
    for name, tree, keep in (("agent", None, False), ("edit", edited, True), ("base", None, True)):
        async with pool.lease(pool.base, tree, keep_caches=keep) as worktree:
            await sh(worktree, write(name))
    for _ in range(2):
        async with pool.lease(pool.base) as worktree:
            assert await sh(worktree, f"ls $GOCACHE; {write('poison')}") == "base"
