"""Tools that once failed in the sandbox, for want of a path, a store or somewhere to write."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.repos import Repo
from worktrees.checks.run import run_check
from worktrees.errors import MachineError

pytestmark = pytest.mark.needs("bwrap")


def program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def without_overlays(tmp_path, monkeypatch):
    """A bubblewrap that knows the options of 0.8 and 0.9. .ci/run also uses a real one."""
    refuse = 'case "$*" in *--tmp-overlay*) echo "Unknown option"; exit 1;; esac'
    program(tmp_path / "old/bwrap", f'{refuse}; exec {shutil.which("bwrap")} "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path / 'old'}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    "command",
    [
        "../env/bin/tool",
        "{top}/aside/deep/../../env/bin/tool",
        "{top}/link/../../env/bin/tool",
        "cd api && ../../env/bin/tool",
    ],
)
async def test_a_program_is_found_by_a_path_with_dots(tmp_path, open_pool, sh, command):
    repo = Repo(tmp_path / "repo", {"api/a": ""})
    program(tmp_path / "env/bin/tool", "echo found")
    program(tmp_path / "aside/deep/private", "")
    (tmp_path / "link").symlink_to("aside/deep")
    pool = await open_pool(repo, check=(command := command.format(top=tmp_path)))
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, command) == "found"
        await sh(worktree, f"test ! -e {tmp_path}/aside/deep/private")


async def test_a_bubblewrap_that_is_too_old_is_named(repo, open_pool, tmp_path, monkeypatch):
    program(tmp_path / "old/bwrap", '[ "$1" = --version ] && echo bubblewrap 0.6.1')
    monkeypatch.setenv("PATH", f"{tmp_path / 'old'}:{os.environ['PATH']}")
    with pytest.raises(MachineError, match=r"0\.6\.1 is too old.*conda-forge"):
        await open_pool(repo)


async def test_an_old_bubblewrap_discards_writes_too(repo, open_pool, sh, without_overlays):
    repo.write({"node_modules/dep": "dep"})
    pool = await open_pool(repo)
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, "echo 2 >> node_modules/dep; cat node_modules/dep") == "dep2"
        assert await sh(worktree, "cat node_modules/dep") == "dep"
        assert await sh(worktree, "grep CapEff /proc/self/status") == f"CapEff:\t{0:016}"
    assert (pool.warnings, (repo.path / "node_modules/dep").read_text()) == ([], "dep")


@pytest.mark.needs("vitest")
async def test_vitest_loads_an_esm_configuration(tmp_path, open_pool, without_overlays):
    files = {
        ".gitignore": "node_modules/\n",
        "package.json": '{"type": "module"}',
        "vitest.config.js": "export default { test: { globals: true } };",
        "a.test.js": 'it("runs", () => {});',
    }
    (repo := Repo(tmp_path / "repo", files)).write({"node_modules/dep": ""})
    pool = await open_pool(repo, check="vitest run")
    async with pool.lease(pool.base) as worktree:
        report = await run_check(worktree, pool.project, timeout=100)
    assert (list(report.cases), report.complete) == (["a.test.js::runs"], True), report.output


async def test_stores_outlive_setup_and_settings_beside_them_do_not(repo, open_pool, sh):
    stores = ".gradle/caches .gradle/wrapper .m2/wrapper .yarn/berry .cache/yarn"
    stores += " .local/share/pnpm/store .bun/install/cache .local/share/gem/ruby"
    fill = f"cd; for s in {stores}; do mkdir -p $s; echo x > $s/kept; done"
    pool = await open_pool(repo, setup=f"{fill}; touch .gradle/gradle.properties")
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, f"cd; for s in {stores}; do cat $s/kept && touch $s/lock || exit; done")
        await sh(worktree, "test ! -e ~/.gradle/gradle.properties")


@pytest.mark.needs("pnpm")
async def test_pnpm_runs_though_another_version_is_pinned(tmp_path, open_pool, sh):
    manifest = {"packageManager": "pnpm@9.1.0", "scripts": {"test": "echo tested"}}
    pool = await open_pool(Repo(tmp_path / "repo", {"package.json": json.dumps(manifest)}))
    async with pool.lease(pool.base) as worktree:
        assert (await sh(worktree, "pnpm test")).endswith("\ntested")
        store = await sh(worktree, "pnpm store path")
    assert Path(store).is_relative_to(Path.home() / ".local/share/pnpm/store")
