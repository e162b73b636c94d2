"""Commands and `setup` get what docs/security.md says that they get."""

import venv

import pytest

from worktrees.errors import SetupError
from worktrees.git.mirror import Mirror
from worktrees.pool import setup_cache
from worktrees.sandbox import sandbox

bubblewrap = pytest.mark.needs("bwrap")


@bubblewrap
async def test_tmp_and_home_last_for_one_command_and_the_system_is_read_only(repo, open_pool, sh):
    pool = await open_pool(f"file://{repo.path}")
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, "pwd; touch /tmp/mine ~/mine kept") == "/workspace"
        await sh(worktree, "! test -e /tmp/mine && ! test -e ~/mine && test -e kept")
        await sh(worktree, "test -r /etc/hosts && ! test -w /etc/hosts && ! test -w /usr/bin")


@bubblewrap
@pytest.mark.parametrize("trusted", [True, False])
async def test_packages_products_and_readable_paths_are_read_and_never_changed(
    repo, open_pool, tmp_path, sh, monkeypatch, trusted
):
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "modules"))
    products = ["fast.so", "pkg.egg-info/PKG-INFO", "Cargo.lock", "_version.py", ".venv/pip.conf"]
    repo.commit(
        {"go.mod": "", ".gitignore": "*.so\n*.egg-info/\nCargo.lock\n_version.py\n.venv/\n"}
    )
    repo.write(dict.fromkeys([*products, ".venv/pyvenv.cfg"], "x"))
    shared = [tmp_path / "modules/file", tmp_path / "sdk/file"]
    for path in shared:
        path.parent.mkdir()
        path.write_text("x")
    names = " ".join([*products, "~/go/pkg/mod/file", str(shared[1])])
    pool = await open_pool(repo, trusted=trusted, sandbox={"readable": [tmp_path / "sdk"]})
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, f"cat {names}") == "x" * 7
        await worktree.run(f"echo changed | tee {names}", timeout=20)
        assert await sh(worktree, "cat ~/go/pkg/mod/file .venv/pip.conf") == "xx"
        assert await worktree.snapshot() == await pool.mirror.tree_of(pool.base)
    assert {path.read_text() for path in (*shared, *(repo.path / n for n in products))} == {"x"}


@bubblewrap
async def test_leases_have_their_own_number_and_share_the_mirrors_objects(repo, open_pool, sh):
    pool = await open_pool(repo)
    async with pool.lease(pool.base) as one, pool.lease(pool.base) as two:
        assert [await sh(each, "echo $MERGEWRIGHT_SLOT") for each in (one, two)] == ["0", "1"]
        commit = await sh(one, "echo work >new; git add new; git commit -qm x; git rev-parse HEAD")
        assert await sh(two, f"git show {await one.snapshot()}:new") == "work"
        await sh(two, f"! git cat-file -e {commit}")


@bubblewrap
@pytest.mark.parametrize("trusted", [True, False])
async def test_setup_starts_clean_with_no_password_and_a_registry_file_only_if_trusted(
    repo, open_pool, tmp_path, sh, monkeypatch, trusted
):
    (registry := tmp_path / "pip.conf").write_text("registry")
    monkeypatch.setattr(sandbox, "_REGISTRY_FILES", (str(registry),))
    monkeypatch.delenv("SSL_CERT_DIR")  # It names this folder, which setup would then see.
    monkeypatch.setenv("PIP_INDEX_URL", "https://index.invalid")
    monkeypatch.setenv("HTTPS_PROXY", "http://user:dummy@proxy.invalid")
    venv.create(repo.path / ".venv", symlinks=True)
    repo.write({"calc.py": "edited"})
    look = f"echo $PIP_INDEX_URL $HTTPS_PROXY; ls -d .venv; grep edited calc.py; cat {registry}"
    pool = await open_pool(repo, trusted=trusted, setup=f"({look}) >seen 2>&-; true")
    async with pool.lease(pool.base) as worktree:
        seen = await sh(worktree, f"cat seen; test ! -e {registry}")
    assert seen.split() == ["https://index.invalid", *["registry"] * trusted]


async def test_setup_is_cached_by_what_decides_an_install(repo, home):
    async def key(command="sh install.sh"):
        mirror = await Mirror.open(str(repo.path), home)
        return await setup_cache.fingerprint(mirror, await mirror.resolve(None), command)

    keys = [await key("other"), await key()]
    for name in ("install.sh", "uv.lock", "pyproject.toml", "fast.c", "fast.pyx", "calc.py"):
        repo.commit({name: "[project]\ndependencies = ['new']\n"})
        keys.append(await key())
    assert len(set(keys[:-1])) == 7 and keys[-1] == keys[-2]


async def test_setup_is_ended_after_setup_seconds(repo, open_pool, either):
    with pytest.raises(SetupError, match=r"ran past 0\.1 s"):
        await open_pool(repo, sandbox=either | {"setup_seconds": 0.1}, setup="sleep 600")


async def test_without_mounts_setup_runs_once_in_each_worktree(repo, open_pool, tmp_path):
    pool = await open_pool(repo, sandbox={"enabled": False}, setup=f"pwd >>{tmp_path}/log")
    for _ in range(2):
        async with pool.lease(pool.base) as one, pool.lease(pool.base) as two:
            assert (tmp_path / "log").read_text().split() == [str(one.path), str(two.path)]


async def test_a_wrapper_is_told_the_folders_and_that_setup_needs_a_network(repo, open_pool, sh):
    wrapper = ["env", "GIVEN={network} {scratch} {objects}"]
    pool = await open_pool(repo, sandbox={"wrapper": wrapper}, setup="echo $GIVEN >seen")
    async with pool.lease(pool.base) as worktree:
        expected = f"bridge {worktree.scratch.parent} {pool.mirror.path}/objects"
        assert await sh(worktree, "cat seen") == expected
