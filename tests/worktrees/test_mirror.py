import asyncio
import shutil

import pytest

from tests.repos import CALC, Repo
from worktrees.errors import SetupError
from worktrees.git.merge import merge
from worktrees.git.mirror import Mirror

ODD = ["-rf", "a b\tc\nd", "é😀", ":(top)*", 'q"\\', "caf\udce9"]


async def test_refs_mean_what_they_mean_to_the_user(repo, home, monkeypatch):
    first = repo.git("rev-parse", "HEAD")
    repo.git("tag", "-a", "v1", "-m", "v1")
    repo.git("update-ref", "refs/remotes/origin/x", first)
    second = repo.commit({"sub/a": "a"})
    monkeypatch.setenv("GIT_DIR", "/nowhere")
    mirrors = await asyncio.gather(*(Mirror.open(str(repo.path / "sub"), home) for _ in range(4)))
    mirror = mirrors[0]
    assert mirror.checkout == repo.path
    assert await mirror.resolve(None) == second
    for ref in ("HEAD~1", "v1", "origin/x", first[:8]):
        assert await mirror.resolve(ref) == first
    for ref in ("nope", "--all", "--output=x", "", "^HEAD", "v1..HEAD", "HEAD:calc.py", "a\0"):
        with pytest.raises(SetupError, match="Unknown ref"):
            await mirror.resolve(ref)
    assert await mirror.default_branch() == "main"
    assert not await mirror.has_uncommitted()
    repo.write({"calc.py": ""})
    assert await mirror.has_uncommitted()


async def test_a_url_gives_its_default_branch_and_pull_requests(repo, home):
    first = repo.git("rev-parse", "HEAD")
    pull = repo.branch("topic", {"a": "a"})
    repo.git("update-ref", "refs/pull/7/head", pull)
    repo.git("branch", "-D", "topic")
    mirror = await Mirror.open(f"file://{repo.path}", home)
    assert (mirror.checkout, await mirror.default_branch()) == (None, "main")
    assert await mirror.resolve("refs/pull/7/head") == pull
    later = repo.commit({"b": "b"})
    assert [await mirror.resolve(ref) for ref in (None, "origin/main~1")] == [later, first]
    with pytest.raises(SetupError, match="Unknown ref"):
        await mirror.resolve("--upload-pack=false")


async def test_unusable_sources_say_why(repo, home, tmp_path):
    (tmp_path / "plain").mkdir()
    empty = Repo(tmp_path / "empty")
    repo.git("clone", ".", "../caf\udce9", "--quiet")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", f"file://{repo.path}", "../partial")
    for source, cause in {
        tmp_path / "plain": "not a git repository",
        tmp_path / "missing": "not a git repository",
        "~no-such-user": "not a git repository",
        tmp_path / "caf\udce9": "not UTF-8",
        empty.path: "no commits",
        f"file://{empty.path}": "no commits",
        f"file://{tmp_path}/missing": "Cannot read",
        tmp_path / "partial": "partial clone",
    }.items():
        with pytest.raises(SetupError, match=cause):
            await Mirror.open(str(source), home)


async def test_bare_linked_and_shallow_sources(repo, home, tmp_path):
    first = repo.git("rev-parse", "HEAD")
    second = repo.commit({"a": "a"})
    repo.git("clone", "--bare", ".", "../bare")
    repo.git("worktree", "add", "--detach", "../linked", first)
    repo.git("clone", "--depth=1", f"file://{repo.path}", "../shallow")
    for name, head in (("bare", second), ("linked", first), ("shallow", second)):
        mirror = await Mirror.open(str(tmp_path / name), home)
        assert await mirror.resolve(None) == head
        assert await mirror.read(head, "calc.py") == CALC["calc.py"].encode()
    repo.git("-C", "../shallow", "fetch", "--unshallow")
    assert await mirror.is_ancestor(await mirror.resolve("HEAD~1"), second)


async def test_odd_names_survive_reading_comparing_and_editing(repo, home):
    old = repo.git("rev-parse", "HEAD")
    moved = {"calc.py": None, "moved.py": CALC["calc.py"], "data": b"\0\1"}
    new = repo.commit(dict.fromkeys(ODD, "x\n") | moved)
    mirror = await Mirror.open(str(repo.path), home)
    assert await mirror.read_many(new, ["no\nne", *ODD]) == dict.fromkeys(ODD, b"x\n")
    changes = {change.path: change for change in await mirror.changes(old, new)}
    assert changes.keys() == {*ODD, "moved.py", "data"}
    assert (changes["moved.py"].old_path, changes["-rf"].added) == ("calc.py", 1)
    assert changes["data"].binary
    assert (await mirror.diff(old, new, [":(top)*"])).count("diff --git") == 1
    assert await mirror.overlay(old, new, [*ODD, *moved]) == await mirror.tree_of(new)
    tree = await mirror.replace(old, {"calc.py/x": b"1", ".gitignore": None})
    assert await mirror.files(tree) == ["calc.py/x", "test_calc.py"]


async def test_work_travels_between_machines_and_pins_keep_it(repo, home, tmp_path):
    here, there = [await Mirror.open(str(repo.path), h) for h in (home, tmp_path / "other")]
    base = await here.resolve(None)
    tree = await here.replace(base, {"new": b"new"})
    data = await here.pack(tree, [base])
    assert int.from_bytes(data[8:12]) == 2  # The blob and the tree.
    await there.unpack(data)
    made = [await mirror.commit(tree, [base], "-m", when=5) for mirror in (here, there)]
    assert made[0] == made[1]
    await asyncio.gather(there.pin("run/1", tree), there.pin("run2/1", base))
    await there.git("prune", "--expire=now")
    assert await there.read(tree, "new") == b"new"
    await there.unpin("run")
    pins = await there.git("for-each-ref", "--format=%(refname)", "refs/mergewright")
    assert pins == "refs/mergewright/run2/1"


async def test_merges_report_conflicts_and_refuse_unrelated_histories(repo, home):
    for name, files in {"a": {"x": "a"}, "b": {"x": "b"}, "c": {"y": "c"}}.items():
        repo.branch(name, files)
    mirror = await Mirror.open(str(repo.path), home)
    a, b, c = [await mirror.resolve(name) for name in "abc"]
    clean = await merge(mirror, a, c)
    assert not clean.conflicts
    assert await mirror.read_many(clean.tree, "xy") == {"x": b"a", "y": b"c"}
    assert (await merge(mirror, a, b)).conflicts == ("x",)
    with pytest.raises(SetupError, match="unrelated"):
        await merge(mirror, a, await mirror.commit(clean.tree, [], "Orphan"))


@pytest.mark.parametrize("scheme", ["", "file://"])
async def test_a_branch_wins_over_a_tag_of_its_name(repo, home, scheme):
    old = repo.git("rev-parse", "HEAD")
    repo.git("tag", "main")
    repo.git("tag", "origin/main")
    middle, new = repo.commit({"a": "a"}), repo.commit({"b": "b"})
    repo.git("update-ref", "refs/remotes/origin/main", new)
    mirror = await Mirror.open(f"{scheme}{repo.path}", home)
    meant = {None: new, "main": new, "main~1": middle, "origin/main": new, "tags/main": old}
    assert {ref: await mirror.resolve(ref) for ref in meant} == meant
    assert await mirror.default_branch() == "main"
    assert "refs/tags/main" in mirror.warnings[0]


def damage(mirror, name, how=lambda data: b""):
    path = mirror.path / "objects" / name[:2] / name[2:]
    data = path.read_bytes()
    path.unlink()
    path.write_bytes(how(data))


@pytest.mark.parametrize("scheme", ["", "file://"])
@pytest.mark.parametrize(
    "how",
    [lambda data: b"", lambda data: bytes(len(data)), lambda data: data[:-12]],
    ids=["empty", "zeroed", "cut"],
)
async def test_a_damaged_object_is_fetched_again(repo, home, open_pool, scheme, how):
    source = f"{scheme}{repo.path}"
    for name in ("HEAD", "HEAD^{tree}", "HEAD:calc.py"):
        mirror = await Mirror.open(source, home)
        damage(mirror, repo.git("rev-parse", name), how)
        pool = await open_pool(source, sandbox={"enabled": False})
        async with pool.lease(pool.base) as worktree:
            assert (worktree.path / "calc.py").read_text() == CALC["calc.py"]
        await mirror.git("fsck")
        shutil.rmtree(home / "worktrees")
        shutil.rmtree(mirror.path)


@pytest.mark.parametrize("suffix", ["pack", "idx"])
async def test_an_emptied_pack_is_fetched_again(repo, home, suffix):
    base = repo.commit({f"file{number}": str(number) for number in range(100)})
    mirror = await Mirror.open(str(repo.path), home)
    (path,) = mirror.path.glob(f"objects/pack/*.{suffix}")
    path.unlink()
    path.touch()
    assert await mirror.read(base, "file7") == b"7"
    await mirror.git("fsck")


async def test_a_deleted_object_is_fetched_again(repo, open_pool):
    pool = await open_pool(repo, sandbox={"enabled": False})
    name = repo.git("rev-parse", "HEAD:calc.py")
    (pool.mirror.path / "objects" / name[:2] / name[2:]).unlink()
    async with pool.lease(pool.base) as worktree:
        assert (worktree.path / "calc.py").read_text() == CALC["calc.py"]


async def test_a_damaged_file_is_never_read_as_absent(repo, home):
    mirror = await Mirror.open(str(repo.path), home)
    base = await mirror.resolve(None)
    damage(mirror, repo.git("rev-parse", "HEAD:calc.py"))
    reading = asyncio.ensure_future(mirror.read(base, "calc.py"))
    others = []
    while not reading.done():  # These meet the repair at each of its stages.
        others.append(asyncio.ensure_future(mirror.read(base, "calc.py")))
        await asyncio.wait([reading], timeout=0.02 * len(others))
    assert set(await asyncio.gather(reading, *others)) == {CALC["calc.py"].encode()}


async def test_damage_that_no_source_can_mend_stops_no_later_work(repo, home):
    mirror = await Mirror.open(str(repo.path), home)
    base = await mirror.resolve(None)
    lost, kept = [await mirror.commit(f"{base}^{{tree}}", [base], name) for name in "ab"]
    await mirror.pin("lost", lost)
    await mirror.pin("kept", kept)
    damage(mirror, lost)
    damage(mirror, repo.git("rev-parse", "HEAD:calc.py"))
    (mirror.path / "refs/fetched" / base).write_bytes(b"")
    later = repo.commit({"a": "a"})
    assert await mirror.resolve(None) == later
    assert await mirror.git("for-each-ref", "--format=%(objectname)", "refs/mergewright") == kept
    await mirror.git("fsck")


async def test_a_repair_waits_for_a_source_that_is_away(repo, home, tmp_path):
    mirror = await Mirror.open(f"file://{repo.path}", home)
    base = await mirror.resolve(None)
    damage(mirror, repo.git("rev-parse", "HEAD:calc.py"))
    repo.path.rename(tmp_path / "away")
    with pytest.raises(SetupError, match="Cannot read"):
        await mirror.read(base, "calc.py")
    (tmp_path / "away").rename(repo.path)
    assert await mirror.read(base, "calc.py") == CALC["calc.py"].encode()
