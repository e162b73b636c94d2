import re

import pytest

from agents.knowledge.gathering import Knowledge
from agents.tools.replacing import replace_text
from agents.tools.tool import ToolError
from skills.loader import Skill
from tests.agents.rig import CONTRACT, FINISH, script
from tests.servers.messages import together, use


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (
            b"a = 1\n" + b"\n" * 7 + b"# \x99\n",
            "a = 1",
            "a = 2",
            b"a = 2\n" + b"\n" * 7 + b"# \x99\n",
        ),
        (b"a\r\nb\r\nc\r\n", "a\nb\n", "a\nB\n", b"a\r\nB\r\nc\r\n"),
        (b"a\r\nb\r\nc", "c", "c\nd", b"a\r\nb\r\nc\r\nd"),
        (b"a\nb\n", "a\r\nb", "A\r\nb", b"A\nb\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nC\nd\n", b"a\r\nb\nC\r\nd\n"),
        (b"\xef\xbb\xbfa\n", "a", "\u00e9", b"\xef\xbb\xbf\xc3\xa9\n"),
        (b"f(.*)\n", "(.*)", r"(\1)", b"f(\\1)\n"),
    ],
    ids=["cp1252", "CRLF", "no last newline", "CRLF edit", "mixed", "BOM", "pattern characters"],
)
def test_an_edit_leaves_every_other_byte_alone(before, old, new, after):
    assert replace_text(before, old, new, everywhere=False)[0] == after


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("def double(x):\n\treturn x * x", "", "52\t    return x * x"),
        ("return x*x", "", "52\t    return x * x"),
        ("pass", "", "lines 1, 2, 3"),
        ("x * x", "\u00e9", "not UTF-8"),
    ],
)
def test_an_edit_that_cannot_be_made_says_what_to_do(old, new, said):
    content = b"pass\n" * 50 + b"def double(x):\n    return x * x\n# \x99\n"
    with pytest.raises(ToolError, match=re.escape(said)):
        replace_text(content, old, new, everywhere=False)


@pytest.mark.needs("bwrap")
async def test_file_tools_take_the_paths_that_commands_see_and_keep_to_the_scope(rig, repo):
    rig.sandboxed = True
    repo.commit({"calc.py": b"\xef\xbb\xbfdef double(x):\r\n    return x * x\r\n"})
    turn = together(
        use("view", path=str(repo.path / "calc.py")),
        use("edit", path=str(repo.path / "calc.py"), old_text="x * x\n", new_text="x * 2\n"),
        use("edit", path="tests/new/test_it.py", new_text="x = 1\n"),
        use("edit", path="$SCRATCH/try.txt", new_text="scratch text"),
        use("bash", command="cat $SCRATCH/try.txt; ln -s ../test_calc.py tests/alias.py"),
        use("edit", path="test_calc.py", old_text="== 4", new_text="== 5"),
        use("edit", path="tests/alias.py", old_text="== 4", new_text="== 5"),
        use("edit", path="calc.py", new_text="clobbered"),
        FINISH,
    )
    terms = CONTRACT.model_copy(update={"scope": ("calc.py", "tests/")})
    outcome = await rig.work(script(turn), terms)

    assert [result.failed for result in rig.results] == [*[False] * 5, *[True] * 4, False]
    assert rig.results[0].output == "1\tdef double(x):\n2\t    return x * x"
    assert rig.results[4].output == "scratch text"
    assert "outside your scope" in rig.results[6].output
    pool = await rig.pool()
    changed = [change.path for change in await pool.mirror.changes(pool.base, outcome.tree)]
    assert changed == ["calc.py", "tests/alias.py", "tests/new/test_it.py"]
    fixed = b"\xef\xbb\xbfdef double(x):\r\n    return x * 2\r\n"
    assert await pool.mirror.read(outcome.tree, "calc.py") == fixed
    assert b"x * x" in (repo.path / "calc.py").read_bytes()


async def test_file_tools_stay_inside_and_never_hang(rig, tmp_path):
    secret = tmp_path / "private" / "secret"
    secret.parent.mkdir()
    secret.write_text("hidden words")
    links = f"ln -s {secret} link; ln -s {secret.parent} folder; ln -s {tmp_path}/new dangling"
    odd = "ln -s loop loop; ln -s .git meta; mkfifo pipe; printf 'a\\0b' > binary"
    paths = ["link", "folder/secret", "dangling", "../" * 20 + str(secret), str(secret)]
    paths += ["loop", "meta", ".git", "sub/.GIT/config", "pipe", "binary", "a\0b", "x" * 5000]
    probes = [use("view", path=path) for path in paths]
    probes += [use("edit", path=path, new_text="overwritten") for path in paths]
    await rig.work(script(use("bash", command=f"{links}; {odd}"), together(*probes)))

    assert [result.failed for result in rig.results[1:-1]] == [True] * len(probes)
    assert "hidden words" not in rig.calls[-1].text
    assert secret.read_text() == "hidden words" and not (tmp_path / "new").exists()


async def test_twenty_megabytes_are_clipped_and_kept_as_an_artifact(rig):
    def respond(call):
        if call.step == 0:
            return use("bash", command="seq 2700000; exit 3")
        name = re.search(r"on artifact (\w+)", call.text)[1]
        pages = use("artifact", id=name, find="\n77777\n"), use("artifact", id=name, offset=48888)
        return together(*pages, use("artifact", id="../../state")) if call.step == 1 else FINISH

    await rig.work(respond)
    shown, found, page, escape, _ = rig.results
    assert len(shown.output) < 20_000
    assert shown.output.startswith("1\n2\n") and "2700000\n" in shown.output
    assert shown.output.endswith("[exit status 3]")
    assert found.output.startswith("offset ") and page.output.startswith("10000\n10001\n")
    assert escape.refusal == "arguments"
    assert [path.stat().st_size < 3_000_000 for path in rig.last.artifacts.iterdir()] == [True]


async def test_a_skill_is_listed_up_front_and_loaded_on_demand(rig):
    skill = Skill(name="flaky", description="For flakes.", body="Rerun.", files={"a.sh": "loop"})
    loads = [use("skill", name="flaky", file=file) for file in ("", "a.sh", "../b")]
    await rig.work(script(together(*loads)), knowledge=Knowledge(skills=(skill,)))

    assert "For flakes." in rig.calls[0].text and "Rerun." not in rig.calls[0].text
    body, bundled, missing, _ = rig.results
    assert body.output.startswith("Rerun.") and bundled.output == "loop" and missing.failed
