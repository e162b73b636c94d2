import sys

import pytest

from worktrees.checks.run import run_check
from worktrees.project import Project

HOLD = f"{sys.executable} -c 'import time; held = b\"x\" * (80 << 20); time.sleep(50)'"


@pytest.mark.parametrize(
    ("setting", "value", "command"),
    [
        ("memory_mb", 120, f"{HOLD} & {HOLD}; wait"),
        ("processes", 10, "for _ in {1..30}; do sleep 50 & done; wait"),
        ("file_mb", 1, "head -c 2000000 /dev/zero > big"),
    ],
    ids=["memory", "processes", "file"],
)
async def test_a_check_over_a_limit_is_stopped_and_told_which(
    repo, open_pool, either, setting, value, command
):
    pool = await open_pool(repo, sandbox=either | {setting: value}, check=command)
    async with pool.lease(pool.base) as worktree:
        report = await run_check(worktree, Project(check=command), timeout=40)
    assert (report.complete, report.timed_out) == (False, False)
    assert f"sandbox.{setting}" in report.problem
    assert f"sandbox.{setting}" in report.output


@pytest.mark.needs("bwrap")
async def test_files_in_folders_that_are_held_in_memory_count(repo, open_pool):
    repo.write({".gitignore": "node_modules\n", "node_modules/a/index.js": ""})
    command = "for at in /tmp ~ /dev/shm node_modules; do head -c 25M /dev/zero > $at/big; done"
    pool = await open_pool(repo, sandbox={"memory_mb": 100}, check=command)
    async with pool.lease(pool.base) as worktree:
        done = await worktree.run(f"{command}; sleep 20", timeout=40)
    assert "sandbox.memory_mb" in done.exceeded


async def test_a_command_that_ends_gracefully_at_a_limit_has_still_failed(repo, open_pool):
    pool = await open_pool(repo, sandbox={"enabled": False, "processes": 1})
    command = "trap 'exit 0' TERM; for _ in {1..9}; do sleep 50 & done; wait"
    async with pool.lease(pool.base) as worktree:
        done = await worktree.run(command, timeout=40)
    assert (bool(done.exit_code), "sandbox.processes" in done.output) == (True, True)


async def test_a_file_limit_that_a_program_survives_is_named(repo, open_pool, either):
    command = f"""{sys.executable} -c 'open("big", "wb").write(bytes(3 << 20))'"""
    pool = await open_pool(repo, sandbox=either | {"file_mb": 1}, check=command)
    async with pool.lease(pool.base) as worktree:
        done = await worktree.run(command, timeout=40)
    assert (done.exit_code, "sandbox.file_mb" in done.output) == (1, True)


@pytest.mark.needs("bwrap")
async def test_address_space_that_is_only_reserved_does_not_count(repo, open_pool, sh):
    reserve = "import mmap, time; held = mmap.mmap(-1, 2 << 30); time.sleep(0.7); print(1)"
    command = f"{sys.executable} -c '{reserve}'"
    pool = await open_pool(repo, sandbox={"memory_mb": 100}, check=command)
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, command) == "1"
