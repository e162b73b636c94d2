import asyncio
import fcntl
import sys
from pathlib import Path

import pytest

# Every descendant inherits the lock, so it is free only once all of them are gone.
FAMILY = "exec 7>>alive; flock 7; env -i setsid sleep 100 & (sleep 100 &); touch started"
HOLDER = """
import asyncio, pathlib, sys
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool, Project, SandboxOptions
async def main(source, home, enabled, command):
    mirror = await Mirror.open(source, pathlib.Path(home))
    base = await mirror.resolve(None)
    pool = await Pool.open(mirror, base, Project(), SandboxOptions(enabled=enabled))
    async with pool.lease(base) as worktree:
        print(worktree.path, flush=True)
        await worktree.run(command, timeout=100)
asyncio.run(main(*sys.argv[1:]))
"""
pytestmark = pytest.mark.needs("flock", "setsid")


def all_gone(folder):
    with (folder / "alive").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


async def test_no_descendant_outlives_an_exit_a_timeout_or_a_cancel(repo, open_pool, either):
    pool = await open_pool(repo, sandbox=either)
    async with pool.lease(pool.base) as worktree:
        done = await worktree.run(f"{FAMILY}; exit 3", timeout=50)
        assert (done.exit_code, done.timed_out, all_gone(worktree.path)) == (3, False, True)
        done = await worktree.run(f"trap '' TERM; {FAMILY}; sleep 100", timeout=0.5)
        assert done.timed_out
        assert done.exit_code
        assert all_gone(worktree.path)
        (worktree.path / "started").unlink(missing_ok=True)
        task = asyncio.create_task(worktree.run(f"{FAMILY}; sleep 100", timeout=50))
        await until((worktree.path / "started").exists)
        assert not all_gone(worktree.path)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert all_gone(worktree.path)


async def test_a_killed_holder_leaves_no_process_and_its_worktree_is_adopted(
    repo, home, open_pool, either
):
    args = (repo.path, home, str(either["enabled"]), f"{FAMILY}; sleep 100")
    holder = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HOLDER, *args, stdout=-1, cwd=Path(__file__).parents[2]
    )
    try:
        path = Path((await holder.stdout.readline()).decode().strip())
        await until((path / "started").exists)
        pool = await open_pool(repo, sandbox=either)
        async with pool.lease(pool.base) as worktree:
            assert worktree.path != path
    finally:
        holder.kill()
        await holder.wait()
    await until(lambda: all_gone(path))
    async with pool.lease(pool.base) as worktree:
        assert worktree.path == path
        assert not (path / "started").exists()


async def test_input_and_output_of_any_size_and_kind(repo, open_pool, either, sh):
    pool = await open_pool(repo, sandbox=either)
    async with pool.lease(pool.base) as worktree:
        flood = "echo first; yes | head -c 20000000; echo last >&2"
        done = await worktree.run(flood, timeout=50, limit=100)
        assert done.output.startswith("first\ny\n")
        assert done.output.endswith("y\nlast\n")
        assert (done.dropped, len(done.output) < 150) == (20_000_011 - 100, True)
        assert await sh(worktree, "wc -c", stdin=b"x" * 300_000) == "300000"
        assert await sh(worktree, f"wc -c <<END\n{'x' * 300_000}\nEND") == "300001"
        assert await sh(worktree, r"sleep 0 & wait; printf '\xff'$A", env={"A": "a"}) == "\ufffda"
        assert (await worktree.run("echo \0", timeout=5)).exit_code == 2
        assert (await worktree.run("kill -INT $$", timeout=5)).exit_code == 130


async def test_a_cancel_during_start_up_leaves_nothing(repo, open_pool, either):
    pool = await open_pool(repo, sandbox=either)
    async with pool.lease(pool.base) as worktree:
        (worktree.path / "alive").touch()
        for delay in (0, 0.002, 0.008, 0.016):
            task = asyncio.create_task(worktree.run(f"{FAMILY}; sleep 100", timeout=50))
            await asyncio.sleep(delay)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()
            assert all_gone(worktree.path)
