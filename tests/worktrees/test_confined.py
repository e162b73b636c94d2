"""Whatever commands leave in a lease, the host reads and changes nothing outside it."""

import asyncio
import random
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from agents.tools.edit import edit_tool
from agents.tools.tool import ToolError
from agents.tools.view import VIEW
from worktrees.checks.run import run_check
from worktrees.project import Project

bubblewrap = pytest.mark.needs("bwrap")
EDIT = edit_tool(["**"])
SECRET = '<testsuite><testcase name="HOST-ONLY"/></testsuite>'


@pytest.fixture
def outside(tmp_path):
    """A host folder with the names that the tools and readers look for."""
    root = tmp_path / "outside"
    for folder in (root, root / "a", root / "reports", root / "HOST-ONLY"):
        folder.mkdir()
        for name in ("note.txt", "junit.xml", "pytest.xml", "pytest.1.jsonl", "new.xml"):
            (folder / name).write_text(SECRET)

    def state():
        # A folder's time also shows a file that was made and removed again.
        paths = [root, *root.rglob("*")]
        return {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in paths}

    before = state()
    yield root
    assert state() == before


async def call(tool, worktree, **arguments):
    async def lease():
        return worktree

    try:
        return await tool.call(arguments, SimpleNamespace(open=lease))
    except ToolError as error:
        return f"refused: {error}"


async def probe(worktree, path):
    return [
        await call(VIEW, worktree, path=path),
        await call(EDIT, worktree, path=path, old_text="testcase", new_text="changed"),
        await call(EDIT, worktree, path=path, new_text="made"),
    ]


def replace_scratch(worktree, target):
    return f"rmdir {worktree.scratch_inside} && ln -s {target} {worktree.scratch_inside}"


@bubblewrap
async def test_a_scratch_folder_that_became_a_link_leads_the_tools_nowhere(
    repo, open_pool, sh, outside
):
    pool = await open_pool(repo)
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, replace_scratch(worktree, outside))
        for path in ("$SCRATCH/note.txt", "$SCRATCH/new/file", "$SCRATCH"):
            assert all("leads outside" in said for said in await probe(worktree, path))


@bubblewrap
async def test_a_check_works_in_the_lease_whatever_became_of_scratch(repo, open_pool, sh, outside):
    pool = await open_pool(repo)
    check = """echo '<testsuite><testcase name="ours"/></testsuite>' >$MERGEWRIGHT_JUNIT"""
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, replace_scratch(worktree, outside))
        report = await run_check(worktree, Project(check=check), timeout=60)
    assert (list(report.cases), report.complete) == (["ours"], True)


@bubblewrap
async def test_links_that_stay_inside_work_as_they_do_for_commands(repo, open_pool, sh):
    pool = await open_pool(repo)
    async with pool.lease(pool.base) as worktree:
        await sh(
            worktree,
            "mkdir -p a/b; echo one >a/file; chmod +x a/file; ln -s a/b deep; ln -s $PWD/a whole;"
            f"ln -s $PWD/a/file {worktree.scratch_inside}/back; rm -f calc.py; ln -s a/new calc.py",
        )
        for path in ("deep/../file", "whole/file", "$SCRATCH/back"):
            assert await call(VIEW, worktree, path=path) == "1\tone"
        await call(EDIT, worktree, path="whole/file", old_text="one", new_text="2")
        await call(EDIT, worktree, path="calc.py", new_text="made")
        assert await sh(worktree, "test -x a/file && test -L calc.py && cat a/*e*") == "2\nmade"
        narrow = edit_tool(["docs/"])
        assert "scope" in await call(narrow, worktree, path="$SCRATCH/back", new_text="x")


@pytest.mark.slow
async def test_a_path_that_changes_while_the_tools_work_stays_inside(repo, open_pool, outside):
    pool = await open_pool(repo, sandbox={"enabled": False})
    over, interval = threading.Event(), sys.getswitchinterval()
    async with pool.lease(pool.base) as worktree:
        here, folder, link = (worktree.path / name for name in ("here", "folder", "link"))
        folder.mkdir()
        link.symlink_to(outside)

        def swap():
            while not over.is_set():
                for each in (folder, link):
                    with suppress(OSError):
                        each.rename(here)
                    with suppress(OSError):
                        here.rename(each)

        swapping = asyncio.create_task(asyncio.to_thread(swap))
        sys.setswitchinterval(1e-5)
        try:
            said = [await call(VIEW, worktree, path="here/note.txt") for _ in range(1500)]
            said += [text for _ in range(200) for text in await probe(worktree, "here/note.txt")]
        finally:
            sys.setswitchinterval(interval)
            over.set()
            await swapping
    assert not [text for text in said if "HOST-ONLY" in text]


async def test_the_file_tools_read_up_to_ten_megabytes(repo, open_pool, sh):
    pool = await open_pool(repo, sandbox={"enabled": False})
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, "head -c 10000000 /dev/zero | tr '\\0' x >full; truncate -s 1G over")
        assert (await call(VIEW, worktree, path="full")).startswith("1\txxx")
        assert "over 10,000,000 bytes" in await call(VIEW, worktree, path="over")
        assert "full\nover" in await call(VIEW, worktree, path=".")


@bubblewrap
async def test_a_long_command_may_remove_its_own_script(repo, open_pool, sh):
    pool = await open_pool(repo)
    async with pool.lease(pool.base) as worktree:
        command = f"rm $BASH_SOURCE; mkdir $BASH_SOURCE; echo done #{'x' * 200_000}"
        assert await sh(worktree, command) == "done"


@bubblewrap
async def test_git_on_the_host_never_waits_on_a_fifo(repo, open_pool, sh):
    repo.commit({"src/a": "a"})
    pool = await open_pool(repo)
    plant = "echo b >src/a; mkfifo src/.gitignore src/.gitattributes"
    async with asyncio.timeout(60):
        async with pool.lease(pool.base) as worktree:
            await sh(worktree, f"{plant}; git init -q n; rm n/.git/HEAD; mkfifo n/.git/HEAD")
            assert await pool.mirror.read(await worktree.snapshot(), "src/a") == b"b\n"
            await sh(worktree, f"{plant}; true")
        async with pool.lease(pool.base) as worktree:
            assert await sh(worktree, "cat src/a") == "a"


@bubblewrap
async def test_links_that_setup_or_a_compiler_leaves_are_kept_as_links(
    repo, open_pool, sh, outside
):
    names = "node_modules .venv ~/go ~/.gem"
    setup = f"for name in {names}; do ln -s {outside} $name; done; ln -s {outside}/note.txt file"
    pool = await open_pool(repo, setup=setup)
    for _ in range(2):
        async with pool.lease(pool.base, keep_caches=True) as worktree:
            look = f"for name in {names} ${{GOCACHE%/*}}; do cat $name/*; done 2>&-; cat file 2>&-"
            assert await sh(worktree, f"{look}; readlink file") == f"{outside}/note.txt"
            await sh(worktree, f"ln -s {outside} ${{GOCACHE%/*}}")


def random_command(chance, places, outside):
    place, other = chance.choice(places), chance.choice(places)
    up = "../" * 30 + str(outside)
    target = chance.choice([outside, outside, up, f"{outside}/a", f"{outside}/junit.xml", other])
    return chance.choice(
        [
            f"rm -rf {place}; ln -s {target} {place}",
            f"rm -rf {place}; ln -s {target} {place}",
            f"rm -rf {place}; mkfifo {place}",
            f"rm -rf {place}",
            f"mkdir -p {place}",
            f"mv -T {place} {other}",
            f"test -p {place} || echo testcase >{place}",
        ]
    )


@bubblewrap
@pytest.mark.parametrize("seed", range(3))
async def test_random_commands_never_lead_the_host_outside(repo, open_pool, outside, seed):
    chance, pool = random.Random(seed), await open_pool(repo)
    names = ["a", "a/a", "a/note.txt", "note.txt", "new.xml", "$SCRATCH", "$SCRATCH/a"]
    reports = ["$R", "${R%/*}", "$R/junit.xml", "$R/pytest.xml", "$R/pytest.1.jsonl", "$R/go.1"]
    said = []
    for _ in range(2):  # The second lease recycles what the first left.
        async with asyncio.timeout(120), pool.lease(pool.base) as worktree:
            for _ in range(4):
                steps = [random_command(chance, names, outside) for _ in range(4)]
                steps += [random_command(chance, reports, outside) for _ in range(2)]
                start = f"SCRATCH={worktree.scratch_inside} R=$MERGEWRIGHT_REPORTS"
                check = Project(check="; ".join([start, *steps]))
                said.append((await run_check(worktree, check, timeout=20)).model_dump_json())
                for name in names:
                    said += await probe(worktree, name + chance.choice(["", "/note.txt"]))
            tree = await worktree.snapshot()
            said += [str(await pool.mirror.read(tree, f)) for f in await pool.mirror.files(tree)]
    assert not [text for text in said if "HOST-ONLY" in text]
    assert any(text.startswith("Created") for text in said)
    assert any("leads outside" in text for text in said)
