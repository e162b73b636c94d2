import asyncio
import random
import shutil

import pytest

from tests.repos import CALC, Repo
from worktrees.errors import SetupError
from worktrees.git.remote import beside
from worktrees.pool.cleanup import prune

UNCONFINED = {"enabled": False}


@pytest.mark.slow
async def test_fifty_leases_from_a_remote_tracking_ref_stay_apart(repo, open_pool):
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    pool = await open_pool(repo, sandbox=UNCONFINED)
    base, everyone = await pool.mirror.resolve("origin/main"), asyncio.Barrier(50)

    async def work(number):
        async with pool.lease(base) as worktree:
            (worktree.path / f"file{number}").touch()
            await everyone.wait()
            changes = await pool.mirror.changes(base, await worktree.snapshot())
            assert [change.path for change in changes] == [f"file{number}"]
            return worktree.slot

    assert set(await asyncio.gather(*map(work, range(50)))) == set(range(50))
    assert repo.branches() == ["main"]


async def test_a_recycled_worktree_keeps_nothing(repo, open_pool, either, sh):
    repo.commit({"src/a": "a", "lib/b": "b"})
    pool = await open_pool(repo, sandbox=either)
    look = "find . -printf '%p %m\n' | sort; cat calc.py src/a; git stash list; git rev-parse HEAD"
    async with pool.lease(pool.base) as first:
        clean = await sh(first, look)
        await sh(
            first,
            "echo 1 >calc.py; git stash; echo 2 >calc.py; git commit -am x; touch .env; "
            f"git init src; git init new; rm -r lib; ln -s src lib; touch {first.scratch_inside}/x;"
            "echo '* eol=crlf' >.gitattributes; chmod 500 new src",
        )
    async with pool.lease(pool.base) as second:
        assert second.path == first.path
        assert await sh(second, look) == clean
        assert not list(second.scratch.iterdir())


async def test_snapshots_hold_the_work_and_restore_it(repo, open_pool, either, sh):
    repo.commit({".gitignore": None, "folder/a": "a", "pipe": "p"})
    pool = await open_pool(repo, sandbox=either)
    async with pool.lease(pool.base) as worktree:
        assert await worktree.snapshot() == await pool.mirror.tree_of(pool.base)
        await sh(
            worktree,
            "mkdir __pycache__; touch __pycache__/a.pyc ./-rf $'a\\nb' $'\\xe9'; chmod +x calc.py;"
            "rm -r folder test_calc.py pipe; ln -s /etc folder; mkfifo pipe;"
            "git init nested; touch nested/kept",
        )
        tree = await worktree.snapshot()
        expected = {"-rf", "a\nb", "\udce9", "calc.py", "folder", "nested/kept"}
        assert set(await pool.mirror.files(tree)) == expected
        await sh(worktree, "touch later; rm calc.py")
    async with pool.lease(pool.base, tree) as worktree:
        assert not (worktree.path / "later").exists()
        assert await sh(worktree, "git rev-parse HEAD") == pool.base
        assert "deleted file" in await sh(worktree, "git diff -- test_calc.py")
        assert await worktree.snapshot() == tree


async def test_edits_survive_a_stale_index_lock(repo, open_pool, either, sh):
    pool = await open_pool(repo, sandbox=either)
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, "echo edit >calc.py; touch $(git rev-parse --git-dir)/index.lock")
        (worktree.path.parent / "admin/index.lock").touch()
        assert await pool.mirror.read(await worktree.snapshot(), "calc.py") == b"edit\n"


async def test_a_half_made_worktree_is_cleared(repo, open_pool):
    pool = await open_pool(repo, sandbox=UNCONFINED)
    async with pool.lease(pool.base) as worktree:
        (worktree.path.parent / "admin/index").write_text("torn")
        shutil.rmtree(worktree.path)
    async with pool.lease(pool.base) as worktree:
        assert (worktree.path / "calc.py").read_text() == CALC["calc.py"]


async def test_git_on_the_host_runs_nothing_that_a_command_wrote(repo, open_pool, sh, tmp_path):
    pool = await open_pool(repo, sandbox=UNCONFINED)
    marker = tmp_path / "ran"
    plant = (
        f"git config filter.x.clean 'touch {marker}'; git config core.fsmonitor 'touch {marker}';"
        "echo '* filter=x' >.gitattributes; echo 1 >f"
    )
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, f"{plant}; git init n; cd n; {plant}")
        await worktree.snapshot()
        await sh(worktree, "echo 2 >n/f")
        assert await pool.mirror.read(await worktree.snapshot(), "n/f") == b"2\n"
    async with pool.lease(pool.base):
        assert not marker.exists()


async def test_submodules_are_filled_in_or_the_cause_is_given(repo, open_pool, tmp_path, sh):
    Repo(tmp_path / "lib", {"lib.py": "VALUE = 1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "../lib", "vendor/lib")
    repo.commit({})
    for source in (repo, f"file://{repo.path}"):
        pool = await open_pool(source, sandbox=UNCONFINED)
        for _ in range(2):
            async with pool.lease(pool.base) as worktree:
                assert await sh(worktree, "cat vendor/lib/*") == "VALUE = 1"
                await sh(worktree, "echo spoilt | tee vendor/lib/lib.py vendor/lib/new")
                assert await worktree.snapshot() == await pool.mirror.tree_of(pool.base)
    repo.git("clone", ".", "../unfilled")
    with pytest.raises(SetupError, match=r"vendor/lib.*git submodule update"):
        await open_pool(tmp_path / "unfilled", sandbox=UNCONFINED)


@pytest.mark.parametrize(
    ("parent", "url", "expected"),
    [
        ("https://host/team/app.git", "../lib.git", "https://host/team/lib.git"),
        ("git@host:team/app.git", "../../other/lib", "git@host:other/lib"),
        ("git@host:/srv/app", "./lib", "git@host:/srv/app/lib"),
        ("git@host:team/app", "../../../lib", "git@host:../lib"),
        ("ssh://host/app", "../../../lib", "ssh://host/lib"),
        ("file:///srv/app", "../lib", "file:///srv/lib"),
    ],
)
def test_a_relative_submodule_stays_on_its_parents_host(parent, url, expected):
    assert beside(parent, url) == expected


async def test_lfs_files_are_pointers_with_a_warning(repo, open_pool):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    assert not (await open_pool(repo, sandbox=UNCONFINED)).mirror.warnings
    repo.commit({".gitattributes": "*.bin filter=lfs\n", "a.bin": pointer})
    pool = await open_pool(repo, sandbox=UNCONFINED)
    assert "LFS" in pool.mirror.warnings[0]
    async with pool.lease(pool.base) as worktree:
        assert (worktree.path / "a.bin").read_text() == pointer


async def test_git_works_inside_a_shallow_clone(repo, open_pool, tmp_path, either, sh):
    repo.commit({"a": "a"})
    repo.git("tag", "-a", "v2", "-m", "v2")
    repo.git("clone", "--depth=1", f"file://{repo.path}", "../shallow")
    pool = await open_pool(tmp_path / "shallow", sandbox=either)
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, "git log --format=%H; git describe") == f"{pool.base}\nv2"
        story = "echo b >a; git stash -q; cat a; git stash pop -q; cat a; git checkout -- a; cat a"
        assert await sh(worktree, story) == "ab\na"


@pytest.mark.needs("bwrap")
async def test_prune_spares_what_is_leased_or_recent(repo, open_pool, home, sh):
    pool = await open_pool(repo, setup="mkdir node_modules; echo dep >node_modules/dep")
    async with pool.lease(pool.base) as held:
        async with pool.lease(pool.base) as idle:
            assert idle.path.exists()
        assert await prune(home, 3600) == 0
        assert await prune(home, 0) > 0
        assert not idle.path.exists()
        assert await sh(held, "cat node_modules/dep") == "dep"
    await prune(home, 0)
    assert not list(home.glob("setups/*/*/tree"))
    async with pool.lease(pool.base) as worktree:
        assert await sh(worktree, "cat node_modules/dep") == "dep"


@pytest.mark.slow
async def test_any_tree_follows_any_mess_exactly(repo, open_pool, sh):
    """Recycling touches only what differs, and must still equal a checkout from nothing."""
    chance = random.Random(3)
    names = ["a", "a/b", "a/b/c", "d/e", "d/*", ":f"]
    messes = ["echo 9 >", "rm -rf", "mkdir -p", "chmod +x", "ln -sfn d"]
    look = "find . ! -name .git -printf '%p %y %m %s\n' | sort; git status --short"
    pool = await open_pool(repo, sandbox=UNCONFINED)
    for turn in range(6):
        files = {name: chance.choice([b"1\n", b"2\n"]) for name in chance.sample(names, 3)}
        files |= {".gitattributes": b"* eol=crlf\n"} if turn == 3 else {}
        tree = await pool.mirror.replace(pool.base, files)
        async with pool.lease(pool.base, tree) as recycled, pool.lease(pool.base, tree) as fresh:
            assert await sh(recycled, look) == await sh(fresh, look)
            assert await recycled.snapshot() == tree
            mess = (f"{chance.choice(messes)} '{chance.choice(names)}'" for _ in range(4))
            await recycled.run("; ".join(mess), timeout=60)
            if turn % 2:
                await recycled.snapshot()
        shutil.rmtree(fresh.path.parent)
