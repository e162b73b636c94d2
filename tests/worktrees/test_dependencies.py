import asyncio
import os
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

from worktrees.errors import SetupError

# A build backend that needs no download, and installs as editable installs do: with a .pth file.
BACKEND = """
import os, zipfile
def build_editable(folder, *args, **kwargs):
    name, info = "pkg-2-py3-none-any.whl", "pkg-2.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("pkg.pth", os.path.abspath("src"))
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: pkg\\nVersion: 2\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
build_wheel = build_editable
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
INSTALL = "mkdir node_modules; echo $RANDOM$RANDOM $TOKEN >node_modules/dep; echo made >built"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_ignored_dependencies_are_there_and_never_committed(repo, open_pool, either, sh):
    repo.commit({".gitignore": "node_modules/\n.env*\nlocal/\n", "web/app/index.js": "app"})
    repo.write({".env": "env ", ".env.prod": "", "local/a": "a ", "local/b": ""})
    repo.write({"node_modules/dep/run": "#!/bin/sh\necho ran", "web/node_modules/x/y": "nested "})
    (repo.path / "node_modules/dep/run").chmod(0o755)
    (repo.path / "node_modules/.bin").mkdir()
    (repo.path / "node_modules/.bin/run").symlink_to("../dep/run")
    (repo.path / "node_modules/app").symlink_to("../web/app")
    pool = await open_pool(repo, sandbox=either, ignored_files=[".env", "local/a", "local/../../x"])
    async with pool.lease(pool.base) as worktree:
        assert (
            await sh(worktree, "cat .env local/a web/node_modules/x/y; run") == "env a nested ran"
        )
        await sh(worktree, "! test -e .env.prod && ! test -e local/b")
        await sh(worktree, "rm .gitignore; echo edited | tee .env node_modules/app/index.js")
        await worktree.run("touch node_modules/new", timeout=20)
        changes = await pool.mirror.changes(pool.base, await worktree.snapshot())
    assert [change.path for change in changes] == [".gitignore", "web/app/index.js"]
    assert (repo.git("status", "-s"), (repo.path / ".env").read_text()) == ("", "env ")
    assert not (repo.path / "node_modules/new").exists()


async def test_an_editable_install_runs_the_worktree_and_pip_changes_nothing(
    repo, open_pool, either, sh
):
    source = "from pkg._version import V\nprint('base', V)"
    files = {"src/pkg/__init__.py": source, "backend.py": BACKEND, "pyproject.toml": PYPROJECT}
    repo.commit(files | {".gitignore": ".venv/\n_version.py\n"})
    repo.write({"src/pkg/_version.py": "V = 1"})
    venv.create(repo.path / ".venv", symlinks=True)
    packages = next(repo.path.glob(".venv/lib/*/site-packages"))
    (packages / "old.pth").write_text(str(repo.path / "src"))
    before = contents(packages)
    pool = await open_pool(repo, sandbox=either)
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, "sed -i s/base/broken/ src/pkg/__init__.py")
        assert await sh(worktree, "python -c 'import pkg'") == "broken 1"
        ours = Path(find_spec("pip").origin).parents[1]
        install = "python -m pip install --no-index --no-build-isolation -e ."
        done = await worktree.run(
            install, timeout=60, env={"PYTHONPATH": str(ours)}, readable=[ours]
        )
        assert ("Read-only" if pool.warnings else "Successfully installed pkg-2") in done.output
    assert contents(packages) == before


@pytest.mark.needs("bwrap")
async def test_an_environment_that_the_check_names_is_readable(repo, open_pool, tmp_path, sh):
    venv.create(tmp_path / "envs/one", symlinks=True)
    check = f"{tmp_path}/envs/one/bin/python -c 'import sys, json; print(sys.version)'"
    pool = await open_pool(repo, check=check)
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, check) == sys.version


async def test_setup_is_cached_by_lock_files_and_cannot_be_spoilt(repo, open_pool, either, sh):
    async def installed():
        pool = await open_pool(repo, sandbox=either, setup=INSTALL)
        async with pool.lease(pool.base) as worktree:
            found = await sh(worktree, "cat node_modules/dep built")
            await worktree.run("echo spoilt | tee built node_modules/dep", timeout=20)
            assert await worktree.snapshot() == await pool.mirror.tree_of(pool.base)
            return found

    first = await installed()
    repo.commit({"calc.py": ""})
    assert await installed() == first
    repo.commit({"web/yarn.lock": "new"})
    assert await installed() != first


@pytest.mark.needs("bwrap")
async def test_only_trusted_setup_has_credentials_and_only_setup_the_network(
    repo, open_pool, sh, monkeypatch
):
    monkeypatch.setenv("TOKEN", "registry-token")
    async with await asyncio.start_server(lambda _, out: out.close(), "127.0.0.1", 0) as server:
        call = f": </dev/tcp/127.0.0.1/{server.sockets[0].getsockname()[1]}"
        stores = "echo $TOKEN >~/.npmrc; mkdir -p ~/go/pkg/mod; touch ~/go/pkg/mod/module"
        settings = {"setup": f"set -e; {call}; {stores}; {INSTALL}"}
        settings["sandbox"] = {"setup_variables": ["TOKEN"]}
        for trusted in (True, False):
            pool = await open_pool(repo, trusted=trusted, **settings)
            async with pool.lease(pool.base) as worktree:
                assert (
                    os.environ["TOKEN"] in await sh(worktree, "cat node_modules/dep")
                ) == trusted
                assert await sh(worktree, "echo $TOKEN; cat ~/.npmrc 2>&-; ls ~/go/*/*") == "module"
                assert (await worktree.run(call, timeout=20)).exit_code


async def test_a_failed_setup_shows_its_output_and_is_not_cached(repo, open_pool, either):
    for _ in range(2):
        with pytest.raises(SetupError, match="exited 4:\nno such package"):
            await open_pool(repo, sandbox=either, setup="echo no such package; exit 4")
