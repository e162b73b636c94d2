"""A branch that cannot move says why, and leaves the user's files as they were."""

import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest

from tests.repos import CALC
from tests.worktrees.test_branches import prepare
from worktrees.errors import SetupError
from worktrees.git.branches import Branches
from worktrees.git.mirror import Mirror

ON_A_SMALL_DISK = """
import asyncio, pathlib, sys
from tests.repos import CALC, Repo
from worktrees.git.branches import Branches
from worktrees.errors import SetupError
from worktrees.git.mirror import Mirror

async def main(disk, home):
    repo = Repo(disk / "repo", CALC)
    repo.write({"test_calc.py": "mine"})
    mirror = await Mirror.open(str(repo.path), home)
    base = await mirror.resolve(None)
    tree = await mirror.replace(base, {"a/new": b"new", "calc.py": b"x" * 2_000_000})
    try:
        await Branches(mirror).advance("main", await mirror.commit(tree, [base], "Big"), base)
    except SetupError as error:
        print(error)
    print(repo.git("status", "--short"))

asyncio.run(main(*map(pathlib.Path, sys.argv[1:])))
"""


@pytest.mark.needs("bwrap")
def test_a_disk_that_fills_leaves_the_checkout_as_it_was(tmp_path, home, pytestconfig):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", disk]
    command = [*mount, sys.executable, "-c", ON_A_SMALL_DISK, disk, home]
    said = subprocess.check_output(command, text=True, cwd=pytestconfig.rootpath)
    assert said.endswith("\nM test_calc.py\n")
    assert "Your files are as they were" in said
    assert "disk" in said
    assert "stash" not in said


@pytest.fixture
def host_filters(monkeypatch):
    """A filter that fails stands for a write that does, so here the host's git may run it."""
    monkeypatch.setattr("worktrees.git.branches.standing_in", lambda git, *_: nullcontext(git))


async def half_written(repo, home, smudge):
    """The error of a fast-forward in which git writes each `z` file through this command."""
    repo.commit({"z": "old\n", "folder/file": "file", "plain": "plain"})
    repo.write({".git/info/attributes": "z filter=odd", "test_calc.py": "mine"})
    for key, value in {"smudge": smudge, "clean": "cat", "required": "true"}.items():
        repo.git("config", f"filter.odd.{key}", value)
    mirror = await Mirror.open(str(repo.path), home)
    base = await mirror.resolve(None)
    files = {"calc.py": b"new", "a/.env": b"new", "z": b"new", "folder": b"", "plain/file": b""}
    tree = await mirror.replace(base, files | {"folder/file": None, "plain": None})
    with pytest.raises(SetupError) as refusal:
        await Branches(mirror).advance("main", await mirror.commit(tree, [base], "New"), base)
    assert repo.git("rev-parse", "main") == base
    return refusal.value


async def test_a_half_written_checkout_is_restored(repo, home, host_filters):
    assert "Your files are as they were" in (await half_written(repo, home, "grep old")).cause
    assert repo.git("status", "--short", "--ignored") == "M test_calc.py"
    assert not (repo.path / "a").exists()


async def test_what_cannot_be_restored_is_named_with_a_command_that_works(repo, home, host_filters):
    error = await half_written(repo, home, "false")
    assert "missing or cut short: z." in error.cause
    repo.git("config", "filter.odd.smudge", "cat")
    subprocess.run(error.remedy.split("`")[1], shell=True, check=True)
    assert repo.git("status", "--short") == "M test_calc.py"


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock"])
async def test_a_stale_lock_is_named(repo, home, lock, monkeypatch):
    monkeypatch.setattr("worktrees.git.branches.LOCK_PATIENCE", 0, raising=False)
    branches, base, new = await prepare(repo.path, home)
    repo.write({f".git/{lock}": ""})
    for attempt in (branches.check_advanceable, lambda name: branches.advance(name, new, base)):
        with pytest.raises(SetupError, match=f"{lock}.*delete that file"):
            await attempt("main")
    assert (repo.path / "calc.py").read_text() == CALC["calc.py"]


async def test_a_demand_for_signatures_is_named(repo, home):
    branches, base, new = await prepare(repo.path, home)
    repo.git("config", "merge.verifySignatures", "true")
    await branches.check_advanceable("main")  # The user's own commits may well be signed.
    with pytest.raises(SetupError, match=r"merge\.verifySignatures"):
        await branches.advance("main", new, base)


async def test_a_folder_that_goes_during_the_work_is_named(repo, home, tmp_path):
    branches, base, new = await prepare(repo.path, home)
    repo.path.rename(tmp_path / "moved")
    with pytest.raises(SetupError, match="Move it back"):
        await branches.advance("main", new, base)
    (tmp_path / "moved").rename(repo.path)
    shutil.rmtree(home)
    with pytest.raises(SetupError, match="state folder"):
        await branches.create("fix", new)
    branches, base, new = await prepare(repo.path, home)
    assert await branches.create("fix", new)


async def test_a_linked_worktree_that_was_moved_gets_its_files(repo, home, tmp_path):
    repo.git("worktree", "add", "-b", "topic", "../linked")
    moved = (tmp_path / "linked").rename(tmp_path / "moved")
    branches, base, new = await prepare(moved, home)
    assert await branches.advance("topic", new, base)
    assert (moved / "calc.py").read_text() == "new"
