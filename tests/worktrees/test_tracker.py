"""Attributes that convert a file make no change of one whose bytes nobody changed."""

import pytest

OLDER_THAN_ITS_ATTRIBUTE = {
    "text": b"a\r\nb\r\n",
    "text eol=lf": b"a\r\nb\r\n",
    "eol=crlf": b"a\r\nb\n",
    "ident": b"$Id: 1234 $\n",
    "working-tree-encoding=UTF-16": "é\n".encode("utf-16"),
    "working-tree-encoding=UTF-32": b"\xe9\n",
}
NO_SANDBOX = {"enabled": False}


def add_attributes(repo, text):
    repo.write({".gitattributes": text})
    blob = repo.git("hash-object", "-w", ".gitattributes")
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},.gitattributes")
    tree = repo.git("write-tree")
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-pHEAD", "-mAttributes", tree))


async def changed(pool, worktree):
    return [each.path for each in await pool.mirror.changes(pool.base, await worktree.snapshot())]


@pytest.mark.parametrize(("attribute", "content"), OLDER_THAN_ITS_ATTRIBUTE.items())
async def test_only_changed_bytes_are_a_change(repo, open_pool, sh, attribute, content):
    repo.commit({"docs/old.txt": content})
    add_attributes(repo, f"*.txt {attribute}\n")
    pool = await open_pool(repo, sandbox=NO_SANDBOX)
    async with pool.lease(pool.base) as worktree:
        assert await changed(pool, worktree) == []
        await sh(worktree, "touch -d tomorrow docs/old.txt; echo >> calc.py")
        assert await changed(pool, worktree) == ["calc.py"]
        await sh(worktree, f"mv docs {worktree.scratch}")
        assert await changed(pool, worktree) == ["calc.py", "docs/old.txt"]
        await sh(worktree, f"cp -r {worktree.scratch}/docs .")
        assert await changed(pool, worktree) == ["calc.py"]
        await sh(worktree, "chmod +x docs/old.txt")
        tree = await worktree.snapshot()
    assert (await pool.mirror.entries(tree))["docs/old.txt"].mode == "100755"
    assert await pool.mirror.read(tree, "docs/old.txt") == content


async def test_an_edit_is_converted_and_can_be_undone_in_a_later_lease(repo, open_pool, sh):
    repo.commit({"old.txt": b"a\r\n"})
    add_attributes(repo, "*.txt text\n")
    pool = await open_pool(repo, sandbox=NO_SANDBOX)
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, r"printf 'b\r\n' > old.txt")
        tree = await worktree.snapshot()
    assert await pool.mirror.read(tree, "old.txt") == b"b\n"
    async with pool.lease(pool.base, tree) as worktree:
        await sh(worktree, "git checkout HEAD old.txt")
        assert await changed(pool, worktree) == []
        await sh(worktree, "echo a > old.txt")
        assert await changed(pool, worktree) == ["old.txt"]


@pytest.mark.parametrize(
    ("content", "before", "after"), [(b"a\r\n", "", "*.txt text"), (b"a\n", "*.txt eol=crlf", "")]
)
async def test_new_attributes_rewrite_no_other_file(repo, open_pool, sh, content, before, after):
    repo.commit({"old.txt": content})
    add_attributes(repo, before)
    pool = await open_pool(repo, sandbox=NO_SANDBOX)
    async with pool.lease(pool.base) as worktree:
        await sh(worktree, f"echo '{after}' > .gitattributes; touch -d tomorrow old.txt")
        assert await changed(pool, worktree) == [".gitattributes"]


@pytest.mark.parametrize("snapshot", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        r"printf 'a\r\nb\r\n' > docs/old.txt",
        r"printf 'c\r\n' | tee docs/old.txt docs/new.txt",
        r"printf 'a\nb\r\n' > docs/old.bat",
        "mkfifo pipe docs/pipe",
        "rm docs/old.txt; mkfifo docs/old.txt",
        """python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("docs/socket")'""",
    ],
)
async def test_a_recycled_worktree_equals_a_fresh_one(repo, open_pool, sh, command, snapshot):
    repo.commit({"docs/old.txt": b"a\nb\n", "docs/old.bat": b"a\nb\n"})
    add_attributes(repo, "*.txt text\n*.bat text eol=crlf\n")
    pool = await open_pool(repo, sandbox=NO_SANDBOX)
    async with pool.lease(pool.base) as used:
        await sh(used, command)
        tree = await used.snapshot() if snapshot else None
    async with pool.lease(pool.base, tree) as recycled, pool.lease(pool.base, tree) as fresh:
        assert recycled.slot == used.slot
        assert dict(recycled.files.walk()) == dict(fresh.files.walk())
        for name in fresh.files.entries("docs"):
            assert recycled.files.read(f"docs/{name}", 99) == fresh.files.read(f"docs/{name}", 99)
