"""Which files of a change are inert, given the rest of the project."""

import pytest

from orchestrator.gate.reading.inertness import Inertness, find_inert
from orchestrator.gate.reading.patch import load
from tests.repos import Repo
from worktrees.git.mirror import Mirror
from worktrees.project import Project

FUNCTION = "def total(x):\n    return x\n"
DOCUMENTED = 'def total(x):\n    """Gives x."""\n    return x\n'
TYPED = "def total(x: int):\n    return x\n"
PRIVATE = "import os\n\ndef _spare():\n    return os.sep\n\n"
POETRY = '[tool.poetry]\nversion = "1.0"\n[tool.poetry.dependencies]\na = { version = "2.0" }\n'
GO = "package a\n\nfunc Sum() {}\n"
LAYOUT, UNUSED_NAME, MOVED, DOCS, STRICTER_CHECKS = Inertness


async def inert(folder, before, after):
    mirror = await Mirror.open(str(Repo(folder / "repo", before).path), folder / "home")
    base = await mirror.resolve("main")
    data = {path: text.encode() if isinstance(text, str) else text for path, text in after.items()}
    tip = await mirror.commit(await mirror.replace(base, data), [base], "Change")
    return await find_inert(mirror, await load(mirror, Project(), base, tip))


async def test_each_file_is_judged_by_itself(tmp_path):
    changes = {
        "documented.py": (FUNCTION, DOCUMENTED, LAYOUT),
        "typed.py": (FUNCTION, TYPED, LAYOUT),
        "windows.py": (FUNCTION, "\ufeff" + FUNCTION.replace("\n", "\r\n"), LAYOUT),
        "jsdoc.js": ("/** Old. */\nf();\n", "/** @returns {A} new */\nf();\n", LAYOUT),
        "tidied.py": (PRIVATE + FUNCTION, FUNCTION, UNUSED_NAME),
        "tidied.go": (GO + "func leftover() {}\n", GO, UNUSED_NAME),
        "README.md": ("Old", "New", DOCS),
        "pyproject.toml": (POETRY, POETRY.replace("1.0", "1.1"), DOCS),
        "other/pyproject.toml": (POETRY, POETRY.replace("2.0", "2.1"), None),
        "tsconfig.json": ("{}", '{"compilerOptions": {"noImplicitAny": true}}', STRICTER_CHECKS),
        "public.py": (FUNCTION + "def spare(): ...\n", FUNCTION, None),
        "started.go": (GO + "func init() {}\n", GO, None),
        "effect.py": ("_started = start()\n", "", None),
        "lookup.py": ("def _on_a(): ...\nglobals()['_on_' + x]\n", "globals()['_on_' + x]\n", None),
        "broken.py": ("def f(:\n", "# Why.\ndef f(:\n", None),
        "unknown.kt": ("fun f() {}\n", "// Why.\nfun f() {}\n", None),
        "script.py": ("#!/bin/python\nx\n", "#!/bin/python\r\nx\r\n", None),
        "latin.py": (b"x = '\xe9'\n", b"x = '\xe8'\n", None),
    }
    before, after = ({path: row[n] for path, row in changes.items()} for n in (0, 1))
    expected = {path: row[2] for path, row in changes.items() if row[2]}
    assert await inert(tmp_path, before, after) == expected


@pytest.mark.parametrize(
    ("old", "new", "user"),
    [
        (FUNCTION, DOCUMENTED, "from m import total\nshow(total.__doc__)\n"),
        (FUNCTION, TYPED, "from m import total\nhints = get_type_hints(total)\n"),
        (PRIVATE + FUNCTION, FUNCTION, "from m import _spare\n"),
    ],
    ids=["docstring", "annotation", "private name"],
)
async def test_a_user_in_another_file_counts(tmp_path, old, new, user):
    assert await inert(tmp_path, {"m.py": old, "user.py": user}, {"m.py": new}) == {}


async def test_a_new_go_file_is_inert_if_it_only_describes_its_package(tmp_path):
    head = "// Package m adds.\npackage m\n"
    new = {
        "a/doc.go": head,
        "b/doc.go": f'{head}\nimport _ "net/http/pprof"\n',
        "c/doc.go": f"//go:debug panicnil=1\n{head}",
    }
    assert list(await inert(tmp_path, {"go.mod": "module m\n"}, new)) == ["a/doc.go"]


async def test_a_move_is_inert_only_if_nothing_can_load_the_file(tmp_path):
    moves = {
        "scripts/backfill.py": "tools/backfill.py",
        "a/sum.go": "a/adding.go",
        "a/sums.go": "a/sums_windows.go",
        "a/more.go": "b/more.go",
        "scripts/imported.py": "tools/imported.py",
        "hooks/audit.py": "tools/audit.py",
        "pages/about.js": "pages/team.js",
    }
    texts = {
        path: f"{GO}// {n}\n" if ".go" in path else f"x = {n}\n" for n, path in enumerate(moves)
    }
    others = {"m.py": "import imported\nload_all('hooks')\n", "README.md": "Run backfill.py."}
    after = dict.fromkeys(moves) | {new: texts[old] for old, new in moves.items()}
    found = await inert(tmp_path, texts | others, after)
    assert found == {"tools/backfill.py": MOVED, "a/adding.go": MOVED}
